"""Aggregate: any polars aggregation over the rows that share a key."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.expressions import in_order
from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.steps.columns import Columns
from featurekit.steps.groups import groups
from featurekit.steps.groups.own_rows import small_group_limit

_GROUP, _MEDIAN, _ROW = "__group__", "__median__", "__own_row__"


class Aggregate(groups.Keyed):
    """Each row gets the aggregates of the `fit_on` rows with its key, which stand in source order.

    In a small group, a fitted row gets those of the others, as a new row would. A key that was
    never seen gets the aggregates of no rows: a count of 0, a mean of null.

    by: the key. Several columns make one key together.
    aggregations: given as to polars' `agg`, such as `rows=pl.len()` or `pl.col("n").mean()`.
    """

    by: Input
    aggregations: Columns

    def __init__(self, by: Input, *aggregations: pl.Expr, **named: pl.Expr) -> None:
        with pointing_at(self.site):
            if not (aggregations or named):
                raise FeaturekitError("fk.Aggregate needs an aggregation, such as rows=pl.len().")
            object.__setattr__(self, "by", by)
            object.__setattr__(self, "aggregations", Columns(*aggregations, **named))

    def inputs(self) -> Mapping[str, Input]:
        return {"by": self.by, **self.aggregations.inputs()}

    def parameters(self) -> Mapping[str, Any]:
        return self.aggregations.parameters()

    def fit(self, rows: Rows) -> State:
        keys, group = groups.numbered(rows.table("by"))
        read = [rows[place].alias(name) for place, name in self.aggregations.inputs().items()]
        frame = pl.DataFrame([group.alias(_GROUP), *read])
        expressions = list(map(in_order, self.aggregations.expressions))
        for expression in expressions:
            if not expression.meta.is_scalar(schema=frame.schema):
                raise FeaturekitError(
                    f"{expression} must give one value for each group, as .mean() or .first() do. "
                    "For a row's place among its copies, use fk.Copies."
                )
        unknown = frame.clear().select(expressions)
        sizes = np.bincount(group, minlength=len(keys))
        # Each row of a small group, with each other row of that group.
        small = (
            frame.select(_GROUP)
            .with_row_index(_ROW)
            .filter(sizes[group] <= small_group_limit(sizes))
        )
        others = small.join(small, _GROUP, maintain_order="left_right").filter(
            pl.col(_ROW) != pl.col(f"{_ROW}_right")
        )
        without = frame[others[f"{_ROW}_right"]].with_columns(others[_ROW].alias(_GROUP))
        parts = [_aggregated(frame, expressions), unknown, _aggregated(without, expressions)]
        own = np.where(sizes[group] == 1, len(keys), group)
        left_out = others[_ROW].unique(maintain_order=True).to_numpy()
        own[left_out] = len(keys) + 1 + np.arange(len(left_out))
        return {"keys": keys, "values": pl.concat(parts, how="vertical_relaxed"), "own": own}

    def state_to_save(self, state: State) -> State:
        values = state["values"].head(len(state["keys"]) + 1)
        return super().state_to_save({"keys": state["keys"], "values": values})

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        values: pl.DataFrame = state["values"]
        if rows.positions is not None:
            return values[np.asarray(state["own"][rows.positions])]
        places: pl.Series = state["keys"].places(rows.table("by"))
        return values[places]


def _aggregated(frame: pl.DataFrame, expressions: Sequence[pl.Expr]) -> pl.DataFrame:
    # Asked for sums alone, polars adds up parts that depend on the number of threads. A median
    # makes it gather each group whole.
    whole = pl.col(_GROUP).median().alias(_MEDIAN)
    grouped = frame.lazy().group_by(_GROUP, maintain_order=True).agg(*expressions, whole)
    return grouped.collect(engine="in-memory").drop(_GROUP, _MEDIAN)
