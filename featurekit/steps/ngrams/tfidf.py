"""TF-IDF of word or character n-grams."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from featurekit.core.step import State
from featurekit.steps.ngrams.ngram_step import VocabularyStep

if TYPE_CHECKING:
    from featurekit.engines.ngrams.matrix import Weights


class Tfidf(VocabularyStep):
    """scikit-learn's TfidfVectorizer as a step: tf × (ln((1 + n) / (1 + df)) + 1), then the norm.

    It differs in three ways: values are float32, ties at `max_features` break alphabetically, and
    the default word pattern keeps combining marks in their word.
    """

    _: KW_ONLY
    norm: str | None = "l2"
    use_idf: bool = True
    smooth_idf: bool = True
    sublinear_tf: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect("norm", self.norm in ("l1", "l2", None), '"l1", "l2" or None')
        self._expect_flags("use_idf", "smooth_idf", "sublinear_tf")

    def learned(self, terms: pl.DataFrame, texts: int) -> State:
        from featurekit.engines.ngrams.weights import idf

        # A given term that no row has would be infinite unsmoothed, so it counts as in one row.
        row_counts = np.maximum(terms["rows"].to_numpy(), 0 if self.smooth_idf else 1)
        weights = idf(row_counts, texts, self.smooth_idf)
        return {"vocabulary": terms.with_columns(idf=weights) if self.use_idf else terms}

    def weights(self, state: State) -> Weights:
        from featurekit.engines.ngrams.weights import TfIdf

        idf = state["vocabulary"]["idf"].to_numpy(writable=True) if self.use_idf else None
        return TfIdf(idf, self.norm, bool(self.binary), bool(self.sublinear_tf))
