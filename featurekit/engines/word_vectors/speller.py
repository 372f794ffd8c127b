"""The nearest words of a dictionary."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

LETTERS = r"^[\p{L}\p{M}]+$"
"""Only such words are corrected or offered: one edit from 1812 or B52 is another thing."""


class Speller:
    """The dictionary is in order of preference, which settles every tie."""

    def __init__(self, dictionary: pl.Series, max_edits: int = 1) -> None:
        self._dictionary, self._max_edits = dictionary, max_edits

    def candidates(self, word: str) -> Sequence[str]:
        """The words that are the fewest edits away, best first. A swap counts as one edit."""
        from symspellpy import Verbosity

        return [found.term for found in self._index.lookup(word, Verbosity.CLOSEST)]

    @cached_property
    def _index(self) -> Any:
        from symspellpy import SymSpell

        index = SymSpell(self._max_edits)
        for place, word in enumerate(self._dictionary.to_list()):
            index.create_dictionary_entry(word, len(self._dictionary) - place)
        return index


def edits_within(one: str, other: str, most: int) -> bool:
    from symspellpy.editdistance import DamerauOsa

    return bool(DamerauOsa().distance(one, other, most) >= 0)
