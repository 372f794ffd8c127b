"""Replace whole words: by the user's map, or English contractions by what they stand for."""

import re
from collections.abc import Mapping
from functools import partial

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.text.batches import CUT, FOUND, MARKS, each_match, edit_chosen, edited
from featurekit.text.column import Text

_APOSTROPHE = "['’‘`´ʼ]"
_IRREGULAR = {
    "can't": "can not",
    "c'mon": "come on",
    "i'm": "i am",
    "let's": "let us",
    "shan't": "shall not",
    "won't": "will not",
    "y'all": "you all",
}
_ENDINGS = {"ll": "will", "re": "are", "ve": "have"}
_NEGATED = "are could dare did do does had has have is might must need ought should was were would"
_BEFORE_IS = "he here how it she that there what when where who why"
_BEFORE_WOULD = "he i it she that there they we who you"
_CONTRACTIONS = {
    **_IRREGULAR,
    **{f"{verb}n't": f"{verb} not" for verb in _NEGATED.split()},
    **{f"{word}'s": f"{word} is" for word in _BEFORE_IS.split()},
    **{f"{word}'d": f"{word} would" for word in _BEFORE_WOULD.split()},
    **{f"{word}'d": f"{word} did" for word in ("how", "what", "when", "where", "why")},
}


def expand_contractions(text: Text) -> pl.Expr:
    """Write out English contractions, with any apostrophe. `John's` and `o'clock` stay."""
    expand = partial(
        each_match, pattern=rf"\p{{Latin}}+(?:{_APOSTROPHE}\p{{Latin}}+)+", function=_expanded
    )
    return edited(text, expand, where=rf"{_APOSTROPHE}[a-zA-Z]")


def _expanded(word: str) -> str:
    head, *endings = re.split(_APOSTROPHE, word)
    expanded = head
    if known := _CONTRACTIONS.get(f"{head}'{endings[0]}".lower()):
        expanded, endings = head[0] + known[1:], endings[1:]
    if not all(ending.lower() in _ENDINGS for ending in endings):
        return word
    expanded = " ".join([expanded, *(_ENDINGS[ending.lower()] for ending in endings)])
    return expanded.upper() if word.isupper() else expanded


def replace_words(text: Text, replacements: Mapping[str, str], match_case: bool = False) -> pl.Expr:
    """Replace whole words and phrases, the longest first, in one pass.

    Unless `match_case`, a key also replaces its Capitalised and UPPER forms, in the same case.
    """
    if not isinstance(replacements, Mapping):
        kind = type(replacements).__name__
        raise FeaturekitError(f"replacements must be a dict from old to new words, not a {kind}.")
    for old, new in replacements.items():
        if not (isinstance(old, str) and isinstance(new, str) and old):
            raise FeaturekitError(f"expected a word and its replacement, but got {old!r}: {new!r}.")
    given = dict(sorted(replacements.items()))
    forms: dict[str, str] = {}
    for case in () if match_case else (str.upper, str.title, _capitalised):
        forms |= {case(old): case(new) for old, new in given.items()}
    return edited(text, partial(_replace_words, replacements=forms | given))


def _capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def _replace_words(texts: pl.Series, replacements: dict[str, str]) -> pl.Series:
    if not replacements:
        return texts
    keys = list(replacements)

    def replace(rows: pl.Series) -> pl.Series:
        old = _delimited(pl.Series(keys)).to_list()
        pairs = sorted(zip(old, replacements.values(), strict=True), key=lambda pair: -len(pair[0]))
        return _delimited(rows).str.replace_many({**dict(pairs), CUT: "", FOUND: ""}, leftmost=True)

    return edit_chosen(texts, replace, texts.str.contains_any(keys))


def _delimited(texts: pl.Series) -> pl.Series:
    """With a mark on either side of every word, a search for plain strings finds whole words."""
    return texts.str.replace_all(MARKS, "").str.replace_all(r"\w+", f"{FOUND}${{0}}{CUT}")
