"""The words of one set of vectors, indexed in each way that a rule asks for."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from featurekit.engines.word_vectors.speller import LETTERS, Speller

COMMON = 100_000
"""Further down a file, most words are names and misspellings, which make poor guesses."""


class Lexicon:
    """A file lists its words by falling frequency, so an earlier word is a more common one."""

    def __init__(self, words: pl.Series, corpus: pl.DataFrame, language: str) -> None:
        self._words, self._corpus, self.language = words, corpus, language
        self.rows: dict[str, int] = dict(zip(words.to_list(), range(len(words)), strict=True))

    def in_any_case(self, word: str) -> str | None:
        forms = (word, word.lower(), word.capitalize(), word.upper())
        return next((form for form in forms if form in self.rows), None)

    def first(self, guesses: Iterable[str]) -> list[str]:
        """The first guess that is a word in any case, as a list of one or none."""
        return next(([found] for guess in guesses if (found := self.in_any_case(guess))), [])

    def every(self, parts: Iterable[str]) -> list[str]:
        """All the parts, or nothing if one is no word in any case."""
        found = [self.in_any_case(part) for part in parts]
        return [] if None in found else [word for word in found if word]

    def rank(self, lowercase: str) -> int:
        """A word's place among the common ones, or COMMON if it is none of them."""
        return self.common.get(lowercase, COMMON)

    def starting_with(self, prefix: str) -> list[str]:
        """The common words that start so."""
        start, stop = (bisect_left(self._sorted, prefix + end) for end in ("", "\U0010ffff"))
        return self._sorted[start:stop]

    @cached_property
    def common(self) -> dict[str, int]:
        """The first words that are all letters, in lowercase, each with its place among them."""
        letters = self._words.filter(self._words.str.contains(LETTERS))
        common = letters.str.to_lowercase().unique(maintain_order=True).head(COMMON)
        return dict(zip(common.to_list(), range(len(common)), strict=True))

    @cached_property
    def uses(self) -> dict[str, int]:
        """How often the corpus has each lowercase word, in any case."""
        words = self._corpus.group_by(pl.col("word").str.to_lowercase())
        return dict(words.agg(pl.col("count").sum()).iter_rows())

    @cached_property
    def speller(self) -> Speller:
        return Speller(pl.Series(list(self.common), dtype=pl.String))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.common)
