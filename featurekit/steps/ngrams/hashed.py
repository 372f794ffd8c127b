"""Hashed word or character n-grams."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from featurekit.core.rows import Rows
from featurekit.core.step import State
from featurekit.steps.ngrams.ngram_step import NgramStep

if TYPE_CHECKING:
    from featurekit.core.values import Matrix
    from featurekit.engines.ngrams.hashing import Hashing

MOST_COLUMNS = 2**26


class Hashed(NgramStep):
    """scikit-learn's HashingVectorizer(alternate_sign=False) as a step. It learns nothing."""

    _: KW_ONLY
    n_features: int = 2**20
    norm: str | None = "l2"
    sublinear_tf: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        fits = isinstance(self.n_features, Integral) and 1 <= self.n_features <= MOST_COLUMNS
        self._expect("n_features", fits, f"from 1 to {MOST_COLUMNS:,}")
        self._expect("norm", self.norm in ("l1", "l2", None), '"l1", "l2" or None')
        self._expect_flags("sublinear_tf")

    def prepare(self, state: State) -> Hashing:
        from featurekit.engines.ngrams.hashing import Hashing

        return Hashing(self.reading(), int(self.n_features))

    def transform(self, rows: Rows, hashing: Hashing) -> Matrix:
        from featurekit.engines.ngrams.matrix import matrix
        from featurekit.engines.ngrams.weights import TfIdf

        weights = TfIdf(None, self.norm, bool(self.binary), bool(self.sublinear_tf))
        return self.side_by_side(
            rows, lambda texts: matrix(hashing.find(texts), weights, np.float32)
        )
