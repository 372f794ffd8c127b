"""Aggregate: any polars aggregation over the rows that share a key."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.steps.columns import Columns
from featurekit.steps.groups import groups

_GROUP, _MEDIAN = "__group__", "__median__"


class Aggregate(groups.Keyed):
    """Each row gets the aggregates of the `fit_on` rows with its key, which stand in source order.

    A key that was never seen gets the aggregates of no rows: a count of 0, a mean of null.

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
        expressions = self.aggregations.expressions
        for expression in expressions:
            if not expression.meta.is_scalar(schema=frame.schema):
                raise FeaturekitError(
                    f"{expression} must give one value for each group, as .mean() or .first() do. "
                    "For a row's place among its copies, use fk.Copies."
                )
        # Asked for sums alone, polars adds up parts that depend on the number of threads. A median
        # makes it gather each group whole.
        whole = pl.col(_GROUP).median().alias(_MEDIAN)
        grouped = frame.lazy().group_by(_GROUP, maintain_order=True).agg(*expressions, whole)
        known = grouped.collect(engine="in-memory").drop(_GROUP, _MEDIAN)
        unknown = frame.clear().select(expressions)
        return {"keys": keys, "values": pl.concat([known, unknown], how="vertical_relaxed")}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        values: pl.DataFrame = state["values"]
        places: pl.Series = state["keys"].places(rows.table("by"))
        return values[places]
