"""Which words of a set of vectors stand for each word of a corpus."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import polars as pl

from featurekit.engines.word_vectors import forms, misspellings, pieces
from featurekit.engines.word_vectors.lexicon import Lexicon

Meaning: TypeAlias = str | Sequence[str]
"""A word, or several whose mean is wanted."""
Rule: TypeAlias = str | Mapping[str, Meaning] | Callable[[str], Meaning | None]
Finder: TypeAlias = Callable[[Sequence[str], Lexicon], Iterable[list[str]]]

_CASES: dict[str, Callable[[str], str]] = {
    "exact": str,
    "lower": str.lower,
    "capitalized": str.capitalize,
    "upper": str.upper,
}
_LONGEST_WORD = 60
"""Some rules take quadratic time, and a longer token is a key or an address."""


def _each(find: Callable[[str, Lexicon], list[str]]) -> Finder:
    return lambda words, lexicon: (
        find(word, lexicon) if 0 < len(word) <= _LONGEST_WORD else [] for word in words
    )


def _as(form: Callable[[str], str]) -> Finder:
    return lambda words, lexicon: ([w] if w in lexicon.rows else [] for w in map(form, words))


RULES: dict[str, Finder] = {
    **{name: _as(form) for name, form in _CASES.items()},
    "symbols": _each(forms.without_symbols),
    "name": _each(forms.by_name),
    "plural": _each(forms.singular_or_plural),
    "digits": _each(forms.rounded),
    "parts": _each(pieces.parts),
    "lemma": forms.lemmas,
    "snowball": partial(forms.same_stem, algorithm="snowball"),
    "prefix": _each(pieces.prefixed),
    "spelling": _each(misspellings.likely_slip),
    "compound": _each(pieces.compound),
    "suffix": _each(pieces.suffixed),
    "sound": misspellings.same_sound,
    "root": _each(pieces.root),
    "porter": partial(forms.same_stem, algorithm="porter"),
    "lancaster": partial(forms.same_stem, algorithm="lancaster"),
    "nearest": _each(misspellings.nearest),
}
CAREFUL = tuple(name for name in RULES if name not in ("porter", "nearest"))
"""Porter adds nothing to Snowball, and what "nearest" adds to the others is mostly wrong."""


def named(lookup: Sequence[Rule]) -> dict[str, Rule]:
    """Each rule under the name that the tables give it."""
    own = itertools.count(1)
    return {rule if isinstance(rule, str) else f"own {next(own)}": rule for rule in lookup}


def matched(
    corpus: pl.DataFrame, words: pl.Series, rules: Mapping[str, Rule], language: str
) -> pl.DataFrame:
    """Each `word` and `count`, the first `rule` that finds it, its `match` and the match's `rows`.

    Every rule starts from the word as it was written. A word that none finds has nulls.
    Guessing is slow, so it is not done for a word with a count of 0.
    """
    lexicon = Lexicon(words, corpus, language)
    everything: list[str] = corpus["word"].to_list()
    left, unused = everything, set(corpus.filter(count=0)["word"].to_list())
    names: dict[str, str] = {}
    matches: dict[str, list[str]] = {}
    for name, rule in rules.items():
        is_guess = isinstance(rule, str) and rule not in _CASES
        if asked := [word for word in left if not (is_guess and word in unused)]:
            pairs = zip(asked, _finder(rule)(asked, lexicon), strict=True)
            found = {word: match for word, match in pairs if match}
            matches |= found
            names |= dict.fromkeys(found, name)
            left = [word for word in left if word not in found]
    rows = [[lexicon.rows[part] for part in matches.get(word, ())] for word in everything]
    return corpus.with_columns(
        rule=pl.Series(map(names.get, everything), dtype=pl.String),
        match=pl.Series(
            [" + ".join(matches.get(w, ())) or None for w in everything], dtype=pl.String
        ),
        rows=pl.Series(rows, dtype=pl.List(pl.Int64)),
    )


def _finder(rule: Rule) -> Finder:
    if isinstance(rule, str):
        return RULES[rule]

    def find(word: str, lexicon: Lexicon) -> list[str]:
        meaning = rule(word) if callable(rule) else rule.get(word) or rule.get(word.lower())
        parts = [meaning] if isinstance(meaning, str) else meaning or []
        return [found for part in parts if (found := lexicon.in_any_case(part))]

    return lambda words, lexicon: (find(word, lexicon) for word in words)
