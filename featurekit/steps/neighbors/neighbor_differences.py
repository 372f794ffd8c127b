"""NeighborDifferences: how a row differs from its nearest other rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.core.values import as_array
from featurekit.steps.neighbors.neighbors import OfNeighbors, neighbor_means


class NeighborDifferences(OfNeighbors):
    """For each column and rank k: the row's value, less the mean of its k nearest.

    The mean is weighted by squared similarity. Without a neighbour that has a value, it is null.

    columns: any numbers, out-of-fold scores included.
    ranks: the default is those of `neighbors`.
    """

    columns: Input
    ranks: Sequence[int] | None = None

    def __post_init__(self) -> None:
        self.check(self.ranks)

    def fit(self, rows: Rows) -> State:
        return {"values": np.ascontiguousarray(as_array(rows.inputs["columns"]).T)}

    def rows_kept(self, state: State) -> str:
        return "the compared values of each fitted row"

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        ranks, differences = self.ranks or self.neighbors.ranks, {}
        nearest, similarity = self.found(rows)
        found = nearest[:, : max(ranks)], similarity[:, : max(ranks)]
        for own, values in zip(rows.table("columns"), state["values"], strict=True):
            means = neighbor_means(values, *found)
            for k in ranks:
                differences[f"{own.name}_over_{k}"] = own.cast(pl.Float32) - means[:, k - 1]
        return pl.DataFrame(differences).cast(pl.Float32).fill_nan(None)
