"""BM25 weights of word or character n-grams."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Real
from typing import TYPE_CHECKING

import polars as pl

from featurekit.core.step import State
from featurekit.steps.ngrams.ngram_step import VocabularyStep

if TYPE_CHECKING:
    from featurekit.engines.ngrams.matrix import Weights


class Bm25(VocabularyStep):
    """idf × tf × (k1 + 1) / (tf + k1 × (1 − b + b × length / mean length)).

    idf is ln(1 + (n − df + 0.5) / (df + 0.5)), and a row's length is its count of kept n-grams.
    """

    _: KW_ONLY
    k1: float = 1.2
    b: float = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect(
            "k1", isinstance(self.k1, Real) and 0 <= float(self.k1) < 1e9, "a number from 0"
        )
        self._expect("b", isinstance(self.b, Real) and 0 <= float(self.b) <= 1, "from 0 to 1")

    def learned(self, terms: pl.DataFrame, texts: int) -> State:
        from featurekit.engines.ngrams.weights import bm25_idf

        total = max(1, int(terms["rows" if self.binary else "count"].sum()))
        return {
            "vocabulary": terms.with_columns(idf=bm25_idf(terms["rows"].to_numpy(), texts)),
            "mean_length": total / max(1, texts),
        }

    def weights(self, state: State) -> Weights:
        from featurekit.engines.ngrams.weights import Saturating

        idf = state["vocabulary"]["idf"].to_numpy(writable=True)
        return Saturating(idf, state["mean_length"], float(self.k1), float(self.b), self.binary)
