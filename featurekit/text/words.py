"""Change or drop words, in texts or in lists of tokens. Python sees each distinct word once."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from pathlib import Path

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.text.batches import Edit, each_match, each_text, edit_chosen, edit_matches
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
_STOP_WORDS = Path(__file__).with_name("stop_words.txt")


def map_words(text: Text, function: Callable[[str], str]) -> pl.Expr:
    """Replace each word by what `function` gives, calling it once per distinct word of a batch."""
    return _same_kind(text, partial(_edit_words, edit=partial(each_text, function=function)))


def stem(text: Text, language: str = "english", algorithm: str = "snowball") -> pl.Expr:
    """Replace each word by its lowercase stem: `snowball`, or nltk's `porter` or `lancaster`."""
    import Stemmer

    language = _NAMES.get(language, language)
    check_choice(algorithm, ("snowball", "porter", "lancaster"), "algorithm")
    check_choice(language, Stemmer.algorithms(), "language")
    if algorithm != "snowball" and language != "english":
        raise FeaturekitError(f'{algorithm} stems English only. Use "snowball" for {language}.')
    return _same_kind(text, partial(_edit_words, edit=partial(_stems, language, algorithm)))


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


def _same_kind(text: Text, edit: Edit) -> pl.Expr:
    """Lists of tokens stay lists, and all else becomes strings."""
    words = column(text).pipe_with_dtype(_as_words)
    return words.map_batches(edit, pl.self_dtype(), is_elementwise=True)


def _as_words(words: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return words.cast(pl.List(pl.String) if dtype.is_nested() else pl.String)


def _edit_words(rows: pl.Series, edit: Edit) -> pl.Series:
    if rows.dtype == pl.String:
        return edit_matches(rows, _WORD, edit)
    distinct = rows.explode().drop_nulls().unique()
    return rows.list.eval(pl.element().replace(distinct, edit(distinct)))


def _remove(rows: pl.Series, dropped: frozenset[str]) -> pl.Series:
    if rows.dtype == pl.String:
        left = each_match(rows, _WORD, lambda word: "" if _folded(word) in dropped else word)
        return left.str.replace_all(" {2,}", " ").str.strip_chars(" ")
    distinct = rows.explode().drop_nulls().unique().to_list()
    found = pl.Series([word for word in distinct if _folded(word) in dropped], dtype=pl.String)
    return rows.list.filter(~pl.element().is_in(found.implode(), nulls_equal=True))


def _folded(word: str) -> str:
    return word.lower().replace("’", "'").replace("ё", "е")


def _stems(language: str, algorithm: str, words: pl.Series) -> pl.Series:
    # The stemmers know only the straight apostrophe.
    words = words.str.to_lowercase().str.replace_all("’", "'", literal=True)
    stems: Edit = (
        partial(_snowball, language)
        if algorithm == "snowball"
        else partial(each_text, function=_nltk_stemmer(algorithm))
    )
    return edit_chosen(words, stems, words.str.len_chars() <= _LONGEST_WORD)


def _snowball(language: str, words: pl.Series) -> pl.Series:
    import Stemmer

    # A stemmer must not be shared by threads, and its cache would only slow distinct words.
    return pl.Series(Stemmer.Stemmer(language, 0).stemWords(words.to_list()), dtype=pl.String)


@cache
def _nltk_stemmer(algorithm: str) -> Callable[[str], str]:
    from nltk.stem import LancasterStemmer, PorterStemmer

    stemmer = PorterStemmer() if algorithm == "porter" else LancasterStemmer()
    return lru_cache(maxsize=_REMEMBERED_WORDS)(stemmer.stem)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _lemma(code: str, word: str) -> str:
    import simplemma

    # simplemma would turn "isn't" into "be", and so reverse the sentence.
    if not 0 < len(word) <= _LONGEST_WORD or _folded(word).endswith("n't"):
        return word
    return simplemma.lemmatize(word, code)
