"""Plain counts of word or character n-grams."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from featurekit.core.step import State
from featurekit.steps.ngrams.ngram_step import VocabularyStep

if TYPE_CHECKING:
    from featurekit.engines.ngrams.matrix import Weights


class Counts(VocabularyStep):
    """How often each kept n-gram occurs in a row, or with `binary` whether it does."""

    def learned(self, terms: pl.DataFrame, texts: int) -> State:
        return {"vocabulary": terms}

    def weights(self, state: State) -> Weights:
        from featurekit.engines.ngrams.weights import Plain

        return Plain(self.binary)
