"""Scaled: dense numbers on the scale of TF-IDF, for a linear model to read beside it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.core.values import as_array

_FARTHEST = 5


class Scaled(Step):
    """(value − mean) / standard deviation, kept within ±5, and divided by √columns.

    So a row has a length of about 1. A null, and any value of a constant column, becomes 0.
    """

    features: Input

    def fit(self, rows: Rows) -> State:
        means, spreads = moments(as_array(rows.inputs["features"]))
        return {"means": means, "spreads": spreads}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame | NDArray[np.float32]:
        table = rows.table("features")
        values = scaled(as_array(rows.inputs["features"]), state["means"], state["spreads"])
        if values.shape[1] != table.width:  # A list or a struct stands for several columns.
            return values
        return pl.from_numpy(values, table.columns, orient="row")


def moments(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """The columns' means, and their spreads, which are infinite for a constant one."""
    known = np.ma.masked_invalid(values.astype(np.float64))
    spreads = np.ma.filled(known.std(axis=0), 0)
    return np.array([np.ma.filled(known.mean(axis=0), 0), np.where(spreads, spreads, np.inf)])


def scaled(
    values: NDArray[np.float32], means: NDArray[np.float64], spreads: NDArray[np.float64]
) -> NDArray[np.float32]:
    with np.errstate(invalid="ignore"):
        scores = np.nan_to_num((values - means) / spreads).clip(-_FARTHEST, _FARTHEST)
    return np.asarray(scores / np.sqrt(values.shape[1]), np.float32)
