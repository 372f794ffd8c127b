"""NaiveBayes: each term weighted by how much more often one class uses it."""

from typing import Any

import numpy as np

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.core.values import Matrix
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

    def fit(self, rows: Rows) -> State:
        has_fractions = any(is_quantity(c) and c.dtype.is_float() for c in rows.classes.values())
        if has_fractions and rows.amounts is not False:
            raise FeaturekitError("fk.NaiveBayes needs classes, but the target holds amounts.")
        present: Any = rows.matrix("features").T.astype(np.float64)
        present.data = (present.data > 0).astype(np.float64)
        everywhere = present @ np.ones(len(rows))
        ratios = np.full(len(everywhere), -np.inf)
        for members in self.outcomes(rows, regression=False):
            inside = present @ members.to_numpy()
            p, q = inside + self.smoothing, everywhere - inside + self.smoothing
            ratios = np.maximum(ratios, np.log(p / p.sum()) - np.log(q / q.sum()))
        return {"ratios": ratios.astype(np.float32)}

    def transform(self, rows: Rows, state: State) -> Matrix:
        weighted = rows.matrix("features").copy()
        weighted.data *= state["ratios"][weighted.indices]
        return weighted
