"""Rules that look for another form of the same word. Each gives the words found, or none."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from featurekit.engines.word_vectors.lexicon import Lexicon
from featurekit.text.words import lemmatize, stem

_SINGULARS = {
    re.compile("ies$"): "y",
    re.compile("(?<!s)s$"): "",
    re.compile("(?<=[sxzho])es$"): "",
}
_PLURAL_IN_ES = ("s", "x", "z", "ch", "sh")
_BRITISH = re.compile(r"(?<=\w\w[iy])s(?=e[drs]?$|ing$|ations?$)")


def without_symbols(word: str, lexicon: Lexicon) -> list[str]:
    """Reads "clichéd" as "cliched", "e-mail" as "email". Only Latin letters lose their accents."""
    if word.isascii() and word.isalnum():
        return []
    unaccented = re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", word))
    plain = unicodedata.normalize("NFC", unaccented)
    # Between digits a symbol has meaning: 1.5 is not 15.
    bare = [] if re.search(r"\d[\W_]+\d", plain) else ["".join(filter(_is_spelling, plain))]
    return lexicon.first(guess for guess in (plain, *bare) if guess)


def by_name(word: str, lexicon: Lexicon) -> list[str]:
    """A symbol or an emoji as the words of its Unicode name: "√" is "square root"."""
    symbol = word.rstrip("\ufe0f")
    if len(symbol) != 1 or unicodedata.category(symbol)[0] != "S":
        return []
    name = re.findall(r"\w+", unicodedata.name(symbol, "").lower())
    return lexicon.every(part for part in name if part not in ("sign", "symbol", "with"))


def singular_or_plural(word: str, lexicon: Lexicon) -> list[str]:
    guesses = [old.sub(new, word) for old, new in _SINGULARS.items() if old.search(word)]
    if len(word) > 4 and not word.isupper():
        if word[-1] == "y" and word[-2] not in "aeiou":
            guesses.append(f"{word[:-1]}ies")
        if word.endswith(_PLURAL_IN_ES):
            guesses.append(f"{word}es")
        if word[-1] != "s":
            guesses.append(f"{word}s")
    return lexicon.first(g for g in guesses if g.isalpha() and (len(g) > 3 or g.isupper()))


def rounded(word: str, lexicon: Lexicon) -> list[str]:
    """A number as word2vec masks it, ####, or else a rounder one: 7198 is 7190, 7100 or 7000."""
    if not word.isdecimal():
        return []
    rounder = [word[:kept].ljust(len(word), "0") for kept in (3, 2, 1)]
    powers = ["1".ljust(digits, "0") for digits in range(min(len(word), 20), 3, -1)]
    return lexicon.first(["#" * len(word), *rounder, *powers] if len(word) > 1 else [])


def lemmas(words: Sequence[str], lexicon: Lexicon) -> Iterator[list[str]]:
    # A short word is too often a name that looks like some form: Quora is no plural of quorum.
    found = _applied(lemmatize("word", lexicon.language), words)
    return (lexicon.first([found[word.lower()]]) if len(word) > 5 else [] for word in words)


def same_stem(words: Sequence[str], lexicon: Lexicon, algorithm: str) -> Iterator[list[str]]:
    """The most alike word with the same stem. A stem itself, such as "univers", is seldom one."""
    stemmed = stem("word", lexicon.language if algorithm == "snowball" else "english", algorithm)
    american = [_BRITISH.sub("z", word.lower()) for word in words]
    stems = {w: s for w, s in _applied(stemmed, american).items() if len(s) > 4 and w.isalpha()}
    # Stemming is slow, and only a word that starts like a stem can have it.
    near = {word for found in stems.values() for word in lexicon.starting_with(found[:-1])}
    families = defaultdict(list)
    for word, found in _applied(stemmed, sorted(near, key=lexicon.rank)).items():
        families[found].append(word)
    for given, word in zip(words, american, strict=True):
        found = stems.get(word, "")
        family = families[found] if len(found) > 4 + given[:1].isupper() else []
        yield lexicon.first(sorted(family, key=partial(_shared_start, word), reverse=True))


def _shared_start(one: str, other: str) -> int:
    return max(length for length in range(len(one) + 1) if other.startswith(one[:length]))


def _applied(expression: pl.Expr, words: Sequence[str]) -> dict[str, str]:
    lowercase = [word.lower() for word in words]
    frame = pl.DataFrame({"word": lowercase}, {"word": pl.String})
    return dict(zip(lowercase, frame.select(expression).to_series().to_list(), strict=True))


def _is_spelling(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"
