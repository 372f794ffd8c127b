"""A step's `features`, in the form that an estimator expects."""

from typing import Any

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.values import kind_of


def estimator_inputs(rows: Rows) -> Any:
    """Numbers as a matrix, one column of text as a list, and any other table as a polars frame."""
    given = [value for _, value in rows.inputs["features"]]
    if len(given) == 1 and isinstance(given[0], pl.Series) and given[0].dtype == pl.String:
        return given[0].fill_null("").to_list()
    if all(kind_of(value) != "sparse" for value in given):
        table = rows.table("features")
        if not all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in table.dtypes):
            return table
    return rows.numbers("features")
