"""Occurrences: how often a text stands in any of several columns."""

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.steps.groups import groups
from featurekit.steps.groups.own_rows import small_group_limit


class Occurrences(groups.Keyed):
    """For each column: how many other `fit_on` rows have its text, in any of the columns.

    `fewest` and `most` are the least and the greatest of those. As in `fk.Aggregate`, a fitted row
    is left out only of a small count.
    """

    texts: Input

    def fit(self, rows: Rows) -> State:
        keys, group = groups.numbered(_stacked(rows))
        cells = group.to_numpy().astype(np.int64) * len(rows) + np.arange(len(group)) % len(rows)
        counts = np.bincount(np.unique(cells) // len(rows), minlength=len(keys))
        return {"keys": keys, "counts": np.append(counts, 0), "limit": small_group_limit(counts)}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        counts = state["counts"][state["keys"].places(_stacked(rows)).to_numpy()]
        if rows.positions is not None:
            counts -= counts <= state["limit"]
        names = [f"{name}_occurrences" for name in rows.table("texts").columns]
        table = pl.DataFrame(dict(zip(names, np.split(counts, len(names)), strict=True)))
        return table.with_columns(fewest=pl.min_horizontal(names), most=pl.max_horizontal(names))


def _stacked(rows: Rows) -> pl.DataFrame:
    return pl.concat(column.cast(pl.String) for column in rows.table("texts")).to_frame()
