"""NaiveBayes: each term weighted by how much more often one class uses it."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.core.values import Matrix
from featurekit.engines.threads import on_threads
from featurekit.errors import FeaturekitError
from featurekit.steps.models.outcomes import is_quantity
from featurekit.steps.models.supervised import Supervised


class NaiveBayes(Supervised):
    """Multiplies each column by log((p / sum(p)) / (q / sum(q))), for a linear model to read.

    p is `smoothing` plus the rows of the class that have the term, and q the same for all other
    rows. With more than two classes, or several targets, a term takes its largest ratio.
    """

    features: Input
    smoothing: float = 1.0

    def __post_init__(self) -> None:
        if not self.smoothing > 0:
            raise FeaturekitError(f"smoothing must be above 0, not {self.smoothing}.", self.site)

    def fit_each(
        self, rows: Rows, memberships: Sequence[NDArray[np.bool_]], folds: NDArray[np.int16]
    ) -> Iterator[State]:
        has_fractions = any(is_quantity(c) and c.dtype.is_float() for c in rows.classes.values())
        if has_fractions and rows.amounts is not False:
            raise FeaturekitError("fk.NaiveBayes needs classes, but the target holds amounts.")
        matrix = rows.matrix("features")
        present = _with_values(matrix, matrix.data > 0)
        # Each fold is counted once. Whole numbers add up exactly, so a hidden one leaves no trace.
        by_fold = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        shown = np.array([[members[own[0]] for own in by_fold] for members in memberships])

        def counted(chosen: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
            counts = on_threads(lambda own: _rows_with(present[own[chosen[own]]]), by_fold)
            return [sum(compress(counts, wanted), np.zeros_like(counts[0])) for wanted in shown]

        totals = counted(np.ones(len(rows), np.bool_))
        ratios = np.full((len(memberships), matrix.shape[1]), -np.inf, np.float32)
        for outcome in self.outcomes(rows, regression=False):
            insides = counted(outcome.to_numpy())
            for largest, inside, total in zip(ratios, insides, totals, strict=True):
                p, q = inside + self.smoothing, total - inside + self.smoothing
                np.maximum(largest, np.log(p / q * (q.sum() / p.sum())), out=largest)
        return ({"ratios": largest} for largest in ratios)

    def transform(self, rows: Rows, state: State) -> Matrix:
        matrix = rows.matrix("features")
        return _with_values(matrix, matrix.data * state["ratios"].take(matrix.indices))


def _with_values(matrix: Matrix, values: NDArray[Any]) -> Matrix:
    other = type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
    other.has_canonical_format = True
    return other


def _rows_with(present: Matrix) -> NDArray[np.intp]:
    return present.T @ np.ones(present.shape[0], np.int32)  # type: ignore[return-value]
