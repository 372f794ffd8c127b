"""Split texts into lists of tokens."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.text.batches import CUT
from featurekit.text.characters import SYMBOL, squeeze_repeats
from featurekit.text.column import Text, check_choice, strings
from featurekit.text.patterns import Pattern, by_row, find_all

_WORD_OR_MARK = rf"[\w\p{{N}}]+|{SYMBOL}"
# What nltk is given at a time. Treebank's rules look at one space beyond a word, and the Tweet
# tokeniser takes ". . ." as one token.
_CHUNKS = {"treebank": r"\S+\s?", "tweet": r"(?:\.(?:\s+\.)+|\S)+"}
# nltk's patterns backtrack, so only a bound on their input keeps the time linear.
_LONGEST_CHUNK = 500
_TOKENS = pl.List(pl.String)


def tokens(
    text: Text, tokenizer: "Pattern | Callable[[str], Iterable[Any]] | None" = None
) -> pl.Expr:
    """A list of strings for each text: by default its words, and each punctuation mark or emoji.

    `tokenizer` is `"tweet"` or `"treebank"` for nltk's, a pattern that matches a token, or a
    function from a text to its tokens, such as a spaCy tokeniser.
    """
    if tokenizer is None:
        return strings(text).str.extract_all(_WORD_OR_MARK)
    if callable(tokenizer):
        return by_row(text, partial(_own_tokens, tokenizer), _TOKENS)
    if not (isinstance(tokenizer, str) and tokenizer.isalpha()):
        return find_all(text, tokenizer)
    check_choice(tokenizer, _CHUNKS, "tokenizer")
    chunks = strings(text).str.strip_chars_end().str.extract_all(_CHUNKS[tokenizer])
    return chunks.map_batches(partial(_split_chunks, name=tokenizer), _TOKENS, is_elementwise=True)


def _own_tokens(tokenizer: Callable[[str], Iterable[Any]], text: str) -> list[str]:
    found = tokenizer(text)
    if isinstance(found, str) or found is None:
        raise FeaturekitError(f"a tokenizer must return tokens, not a {type(found).__name__}.")
    return [str(token) for token in found]


def _split_chunks(chunks: pl.Series, name: str) -> pl.Series:
    distinct = chunks.explode().drop_nulls().unique()
    # Most chunks are a word and at most one mark, which need no nltk. But Treebank splits a few
    # words, and the Tweet tokeniser shortens repeats.
    chunk = pl.first()
    is_plain = (
        chunk.str.contains(r"^[a-zA-Zа-яА-ЯёЁ]+[?!,]?\s?$")
        & ~chunk.str.contains(r"(?i)^(?:cannot|gimme|gonna|gotta|lemme|wanna)")
        & (squeeze_repeats(chunk) == chunk)
    )
    plain, hard = distinct.to_frame().filter(is_plain), distinct.to_frame().remove(is_plain)
    split = plain.to_series().str.strip_chars_end().str.replace("[?!,]", CUT + "${0}")
    rest = pl.Series([_chunk_tokens(name, c) for c in hard.to_series().to_list()], dtype=pl.String)
    replaced = pl.element().replace(pl.concat([plain, hard]).to_series(), split.append(rest))
    return chunks.list.eval(replaced).list.join(CUT).str.extract_all(f"[^{CUT}]+")


@lru_cache(maxsize=2**18)
def _chunk_tokens(name: str, chunk: str) -> str:
    split = _nltk(name)
    found: list[str] = []
    for start in range(0, len(chunk), _LONGEST_CHUNK):
        piece = chunk[start : start + _LONGEST_CHUNK]
        # Treebank splits off a full stop only at the text's end, so an inner chunk needs a sequel.
        found += split(f" {piece}x")[:-1] if piece[-1].isspace() else split(f" {piece}")
    return CUT.join(found)


@cache
def _nltk(name: str) -> Callable[[str], list[str]]:
    from nltk.tokenize import TreebankWordTokenizer, TweetTokenizer

    tokenizer = TweetTokenizer() if name == "tweet" else TreebankWordTokenizer()
    return tokenizer.tokenize  # type: ignore[no-any-return]
