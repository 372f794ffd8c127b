"""Where words stand in a list."""

from functools import cached_property

import polars as pl

_FEW = 20
"""With this many times more words than tokens, a dict that is made once beats a join each time."""


class Places:
    """Distinct words, in which a few tokens are looked up without a pass over all of them."""

    def __init__(self, words: pl.Series) -> None:
        self._words = words

    def of(self, tokens: pl.Series) -> pl.Series:
        """Each token's place among the words, or null."""
        if len(tokens) * _FEW < len(self._words):
            return pl.Series(list(map(self._by_word.get, tokens.to_list())), dtype=pl.Int32)
        places = pl.int_range(len(self._words), dtype=pl.Int32, eager=True)
        return tokens.replace_strict(self._words, places, default=None, return_dtype=pl.Int32)

    @cached_property
    def _by_word(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self._words.to_list())}
