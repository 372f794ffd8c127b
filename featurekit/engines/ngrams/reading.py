"""How documents become symbols: scikit-learn's analysers, without a string for each n-gram."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from featurekit.engines.ngrams.arrays import SPACE, Stream, Strings, Tokens, offsets_of, spans
from featurekit.engines.ngrams.characters import (
    NOT_LOWERED_ALONE,
    character_stream,
    padded_words,
    words_in,
)
from featurekit.engines.ngrams.patterns import WORDS_WITH_MARKS, word_pattern
from featurekit.engines.ngrams.words import Words
from featurekit.engines.threads import on_threads, thread_count

Documents: TypeAlias = "list[Any] | pl.Series"
"""Texts, or a column of token lists. A null in a column has no n-grams."""

SMALLEST_PART = 1 << 15
_ROWS_FOR_PYTHON = 1 << 12
_SIZED_ROWS = 1 << 11


class SpacedToken(Exception):
    """A token holds a space, so two different runs of tokens could spell the same n-gram."""


class NotText(TypeError):
    """A user's function gave tokens that are not strings."""


@dataclass(frozen=True)
class Reading:
    analyzer: str | Callable[[Any], Iterable[str]] = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    strip_accents: str | Callable[[str], str] | None = None
    preprocessor: Callable[[Any], Any] | None = None
    tokenizer: Callable[[Any], Iterable[str]] | None = None
    token_pattern: str | None = None
    stop_words: frozenset[str] = frozenset()
    spelled_out: bool = False
    """Make each n-gram a string and count it as one word: slow, but right for any tokens."""

    @property
    def by_words(self) -> bool:
        return self.analyzer not in ("char", "char_wb")

    @property
    def lengths(self) -> tuple[int, int]:
        """The least and the most symbols in an n-gram."""
        return (1, 1) if self.spelled_out or callable(self.analyzer) else self.ngram_range

    @property
    def calls_users_code(self) -> bool:
        hooks = self.analyzer, self.strip_accents, self.preprocessor, self.tokenizer
        return any(map(callable, hooks))

    def spelling_out(self) -> "Reading":
        return replace(self, spelled_out=True)

    def new_words(self) -> Words | None:
        if not self.by_words:
            return None
        return Words() if self.spelled_out or callable(self.analyzer) else Words(self.stop_words)

    def parts(self, documents: Documents, largest: int = 1 << 20) -> list[Documents]:
        """Runs of rows for the threads to share, with at most about `largest` characters each."""
        if len(documents) < 2:
            return [documents]
        if self.calls_users_code:
            starts = range(0, len(documents), _ROWS_FOR_PYTHON)
            return [documents[start : start + _ROWS_FOR_PYTHON] for start in starts]
        step = len(documents) // _SIZED_ROWS + 1
        offsets = offsets_of(_sizes(documents[::step]) + 1) * step
        rounds = -(-offsets[-1] // (largest * thread_count()))
        size = max(SMALLEST_PART, offsets[-1] // (rounds * thread_count()) + 1)
        return [documents[start * step : stop * step] for start, stop in spans(offsets, size)]

    def map(self, function: Callable[[Documents], Any], parts: list[Documents]) -> list[Any]:
        """A user's function may not be safe on threads, so it stays on the caller's."""
        return list(map(function, parts)) if self.calls_users_code else on_threads(function, parts)

    def stream(self, documents: Documents, words: Words | None, adding: bool) -> Stream:
        if words is None:
            read = padded_words if self.analyzer == "char_wb" else character_stream
            return read(*self._texts(documents))
        tokens = self._tokens(documents)
        if self.spelled_out:
            tokens = Tokens.of(map(self._ngrams, tokens.to_lists()))
        return words.stream(tokens, adding)

    def _tokens(self, documents: Documents) -> Tokens:
        pattern = word_pattern(self.token_pattern) if self.token_pattern else WORDS_WITH_MARKS
        if callable(self.analyzer):
            tokens = _called(self.analyzer, _listed(documents), documents)
        elif isinstance(documents, pl.Series) and documents.dtype != pl.String:
            tokens = self._ready_tokens(documents)
        elif self.tokenizer or pattern is None:
            split = self.tokenizer or re.compile(self.token_pattern or "").findall
            tokens = _called(split, self._prepared(_listed(documents)), documents)
        else:
            return words_in(*self._texts(documents), pattern)
        if self.lengths[1] > 1 and SPACE in tokens.strings.codes:
            raise SpacedToken
        return tokens

    def _ready_tokens(self, lists: pl.Series) -> Tokens:
        lists = lists.list.drop_nulls().fill_null([])
        tokens = lists.explode(empty_as_null=False)
        rows = offsets_of(lists.list.len().to_numpy())
        if not (self.lowercase or self.strip_accents or self.preprocessor):
            return Tokens(Strings.of(tokens), rows)
        distinct = tokens.unique()
        prepared = pl.Series(self._prepared(distinct.to_list()), dtype=pl.String)
        return Tokens(Strings.of(tokens.replace(distinct, prepared)), rows)

    def _texts(self, documents: Documents) -> tuple[Strings, bool]:
        """The texts, and whether the kernels are still to lower their case."""
        if self.preprocessor or self.strip_accents:
            return Strings.of(self._prepared(_listed(documents))), False
        texts = Strings.of(documents)
        if self.lowercase and any(ord(letter) in texts.codes for letter in NOT_LOWERED_ALONE):
            sigma, dotted = NOT_LOWERED_ALONE
            texts = Strings.of(
                [t.lower() if sigma in t or dotted in t else t for t in _listed(documents)]
            )
        return texts, self.lowercase

    def _prepared(self, texts: list[Any]) -> list[Any]:
        if self.preprocessor:
            return list(map(self.preprocessor, texts))
        texts = [text.lower() for text in texts] if self.lowercase else texts
        if callable(self.strip_accents):
            return list(map(self.strip_accents, texts))
        if self.strip_accents:
            bare = _without_accents(self.strip_accents)
            return [text if text.isascii() else text.translate(bare) for text in texts]
        return texts

    def _ngrams(self, tokens: list[str]) -> list[str]:
        kept = [token for token in tokens if token not in self.stop_words]
        lengths = range(self.ngram_range[0], min(self.ngram_range[1], len(kept)) + 1)
        return [" ".join(kept[i : i + n]) for n in lengths for i in range(len(kept) - n + 1)]


class _Bare(dict[int, str]):
    """Each character without its accents, for `str.translate`."""

    only_ascii = False

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code))
        kept = (
            c for c in parts if (c.isascii() if self.only_ascii else not unicodedata.combining(c))
        )
        return self.setdefault(code, "".join(kept))


@cache
def _without_accents(kind: str) -> _Bare:
    bare = _Bare()
    bare.only_ascii = kind == "ascii"
    return bare


def _called(split: Callable[[Any], Iterable[str]], texts: list[Any], source: Documents) -> Tokens:
    nulls = source.is_null() if isinstance(source, pl.Series) else [False] * len(texts)
    lists = [[] if null else list(split(text)) for text, null in zip(texts, nulls, strict=True)]
    try:
        return Tokens.of(lists)
    except TypeError as error:
        raise NotText(f"tokens must be strings ({error})") from None


def _listed(documents: Documents) -> list[Any]:
    if isinstance(documents, list):
        return documents
    return (documents.fill_null("") if documents.dtype == pl.String else documents).to_list()


def _sizes(documents: Documents) -> Any:
    if isinstance(documents, list):
        return np.fromiter(map(len, documents), np.int64, len(documents))
    sizes = documents.str.len_chars() if documents.dtype == pl.String else documents.list.len() * 6
    return sizes.fill_null(0).to_numpy()
