"""Scaled: dense numbers on the scale of TF-IDF, for a linear model to read beside it."""

import numpy as np
import polars as pl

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
        known = np.ma.masked_invalid(as_array(rows.inputs["features"]).astype(np.float64))
        spreads = np.ma.filled(known.std(axis=0), 0)
        return {
            "means": np.ma.filled(known.mean(axis=0), 0),
            "spreads": np.where(spreads, spreads, np.inf),
        }

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        table = rows.table("features")
        with np.errstate(invalid="ignore"):
            scores = (as_array([("features", table)]) - state["means"]) / state["spreads"]
        scaled = np.nan_to_num(scores).clip(-_FARTHEST, _FARTHEST) / np.sqrt(table.width)
        return pl.from_numpy(scaled.astype(np.float32), table.columns, orient="row")
