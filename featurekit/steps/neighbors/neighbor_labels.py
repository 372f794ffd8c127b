"""NeighborLabels: what the labels of a row's nearest other rows say."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import State
from featurekit.errors import FeaturekitError
from featurekit.steps.models.supervised import Supervised
from featurekit.steps.neighbors.neighbors import OfNeighbors, neighbor_means


class NeighborLabels(OfNeighbors, Supervised):
    """For each rank k: the mean label of the k nearest, or null if none of them has a label.

    The mean is weighted by squared similarity. For each class there is also the similarity of the
    nearest neighbour with it and without it, or 0. A training row sees no label of its own fold.

    ranks: the default is those of `neighbors`.
    regression: whether the target is an amount, as for `fk.TargetEncoding`.
    """

    ranks: Sequence[int] | None = None
    regression: bool | None = None

    def __post_init__(self) -> None:
        self.check(self.ranks)

    def fit(self, rows: Rows) -> State:
        positions = rows.table("neighbors")["position"]
        if (positions < 0).any():
            raise FeaturekitError("no neighbour has a label. Add the training split to fit_on.")
        return {
            "positions": positions,
            "labels": self.outcomes(rows, self.regression),
        }

    def rows_kept(self, state: State) -> str:
        return "the label of each training row"

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        nearest, similarity = self.found(rows)
        positions = state["positions"].to_numpy()
        columns = {}
        for outcome in state["labels"]:
            labels = np.full(max(positions.max(), nearest.max(initial=0)) + 1, np.nan)
            labels[positions] = outcome.to_numpy()
            means = neighbor_means(labels, nearest, similarity)
            for k in self.ranks or self.neighbors.ranks:
                columns[f"{outcome.name}_of_{k}"] = means[:, k - 1]
            if outcome.dtype == pl.Boolean:
                for word, label in (("with", 1), ("without", 0)):
                    having = similarity * (labels[nearest] == label)
                    columns[f"nearest_{word}_{outcome.name}"] = having.max(axis=1)
        return pl.DataFrame(columns).cast(pl.Float32).fill_nan(None)
