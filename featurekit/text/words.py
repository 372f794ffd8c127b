"""Change or drop words, in texts or in lists of tokens. Python sees each distinct word once."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from pathlib import Path

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.text.batches import each_match
from featurekit.text.column import Text, check_choice, column

_WORD = r"\w+(?:['’]\w+)*"
# No language has longer words, and some stemmers take quadratic time.
_LONGEST_WORD = 100
_REMEMBERED_WORDS = 2**19
_CODES = {
    "arabic": "ar",
    "danish": "da",
    "dutch": "nl",
    "english": "en",
    "finnish": "fi",
    "french": "fr",
    "german": "de",
    "hungarian": "hu",
    "italian": "it",
    "norwegian": "nb",
    "portuguese": "pt",
    "romanian": "ro",
    "russian": "ru",
    "spanish": "es",
    "swedish": "sv",
}
_NAMES = {code: name for name, code in _CODES.items()}
_FOREIGN_TO_RUSSIAN = re.compile("[a-z'^`]")
_STOP_WORDS = Path(__file__).with_name("stop_words.txt")


def map_words(text: Text, function: Callable[[str], str]) -> pl.Expr:
    """Replace each word by what `function` gives, calling it once per distinct word of a batch."""
    return _same_kind(text, partial(_map_words, function=function))


def stem(text: Text, language: str = "english", algorithm: str = "snowball") -> pl.Expr:
    """Replace each word by its stem in lower case: nltk's `snowball`, `porter` or `lancaster`."""
    language = _NAMES.get(language, language)
    check_choice(algorithm, ("snowball", "porter", "lancaster"), "algorithm")
    check_choice(language, _CODES, "language")
    if algorithm != "snowball" and language != "english":
        raise FeaturekitError(f'{algorithm} stems English only. Use "snowball" for {language}.')
    return map_words(text, partial(_stem, language, algorithm))


def lemmatize(text: Text, language: str = "english") -> pl.Expr:
    """Replace each word by its dictionary form, from simplemma. `language` may be an ISO code."""
    if language not in _CODES and language not in _NAMES:
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        check_choice(language, [*_CODES, *sorted(SUPPORTED_LANGUAGES)], "language")
    return map_words(text, partial(_lemma, _CODES.get(language, language)))


def stop_words(language: str = "english") -> list[str]:
    """The function words of English, French, German, Russian or Spanish, sorted."""
    lists = [block.split() for block in _STOP_WORDS.read_text("utf-8").split("# ")[1:]]
    known = {name: words for name, *words in lists}
    language = _NAMES.get(language, language)
    check_choice(language, known, "language")
    return sorted(set(known[language]))


def remove_stop_words(
    text: Text, words: str | Iterable[str] = "english", keep: Iterable[str] = ()
) -> pl.Expr:
    """Drop a language's stop words, or the given words, whatever their case, except `keep`."""
    listed = stop_words(words) if isinstance(words, str) else words
    kept = [keep] if isinstance(keep, str) else keep
    dropped = {_folded(word) for word in listed} - {_folded(word) for word in kept}
    return _same_kind(text, partial(_remove, dropped=frozenset(dropped)))


def _same_kind(text: Text, edit: Callable[[pl.Series], pl.Series]) -> pl.Expr:
    """Lists of tokens stay lists, and all else becomes strings."""
    words = column(text).pipe_with_dtype(_as_words)
    return words.map_batches(edit, pl.self_dtype(), is_elementwise=True)


def _as_words(words: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return words.cast(pl.List(pl.String) if dtype.is_nested() else pl.String)


def _map_words(rows: pl.Series, function: Callable[[str], str]) -> pl.Series:
    if rows.dtype == pl.String:
        return each_match(rows, _WORD, function)
    distinct = rows.explode().drop_nulls().unique()
    mapped = pl.Series([function(word) for word in distinct.to_list()], dtype=pl.String)
    return rows.list.eval(pl.element().replace(distinct, mapped))


def _remove(rows: pl.Series, dropped: frozenset[str]) -> pl.Series:
    if rows.dtype == pl.String:
        left = each_match(rows, _WORD, lambda word: "" if _folded(word) in dropped else word)
        return left.str.replace_all(" {2,}", " ").str.strip_chars(" ")
    distinct = rows.explode().drop_nulls().unique().to_list()
    found = pl.Series([word for word in distinct if _folded(word) in dropped], dtype=pl.String)
    return rows.list.filter(~pl.element().is_in(found.implode(), nulls_equal=True))


def _folded(word: str) -> str:
    return word.lower().replace("’", "'").replace("ё", "е")


def _stem(language: str, algorithm: str, word: str) -> str:
    word = word.lower()
    # nltk stems Russian by way of Latin letters, and would spell "John’s" in Cyrillic.
    foreign = _FOREIGN_TO_RUSSIAN.search(word) if language == "russian" else None
    return word if foreign or len(word) > _LONGEST_WORD else _stemmer(language, algorithm)(word)


@cache
def _stemmer(language: str, algorithm: str) -> Callable[[str], str]:
    from nltk.stem import LancasterStemmer, PorterStemmer, SnowballStemmer

    stemmers = {"porter": PorterStemmer, "lancaster": LancasterStemmer}
    stemmer = SnowballStemmer(language) if algorithm == "snowball" else stemmers[algorithm]()

    def afresh(word: str) -> str:
        """The Arabic stemmer keeps what it found in one word for the next."""
        return str(type(stemmer.stemmer)().stem(word))

    return lru_cache(maxsize=_REMEMBERED_WORDS)(afresh if language == "arabic" else stemmer.stem)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _lemma(code: str, word: str) -> str:
    import simplemma

    # simplemma would turn "isn't" into "be", and so reverse the sentence.
    if not 0 < len(word) <= _LONGEST_WORD or _folded(word).endswith("n't"):
        return word
    return simplemma.lemmatize(word, code)
