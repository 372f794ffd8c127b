"""Token patterns that ask only what kind each character is, and so need no regex engine."""

import re
from dataclasses import dataclass
from functools import lru_cache

_CLASS = r"\\[wSd]|\[\^?(?:[^\\\[\]]|\\[^0-9])+\]"
_RUN = re.compile(
    rf"(?:\(\?u\))?(?P<edge>\\b)?(?P<first>{_CLASS})??(?P<rest>{_CLASS})"
    rf"(?:(?P<repeat>[+*])|\{{(?P<least>\d\d?),\}})(?(edge)\\b)(?:\|(?P<single>{_CLASS}))?"
)


@dataclass(frozen=True)
class WordPattern:
    """One `first` character and any `rest`, at least `shortest` in all; or else one `single`."""

    first: str
    rest: str
    shortest: int
    single: str | None = None
    keeps_marks: bool = False
    """Whether combining marks count as `rest`. Python's `re` has no class for them."""


WORDS_WITH_MARKS = WordPattern(r"\w", r"\w", 2, keeps_marks=True)


@lru_cache(maxsize=64)
def word_pattern(pattern: str) -> WordPattern | None:
    """The same pattern for the kernels, if they find exactly what `re.findall` does."""
    run = _RUN.fullmatch(pattern)
    if run is None:
        return None
    first, rest, single = run["first"] or run["rest"], run["rest"], run["single"]
    shortest = int(run["least"] or run["repeat"] == "+") + bool(run["first"])
    edges_matter = run["edge"] and (single or (first, rest) != (r"\w", r"\w"))
    takes_spaces = any(re.match(kind, " ") for kind in (first, rest, single) if kind)
    if edges_matter or takes_spaces or not shortest:
        return None
    return WordPattern(first, rest, shortest, single)
