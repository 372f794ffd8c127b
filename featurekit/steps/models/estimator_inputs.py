"""A step's `features`, in the form that an estimator expects."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from featurekit.core import values
from featurekit.core.rows import Rows

Categories = Mapping[str, list[str]]
"""The values of each column of text, by the column's place among all the features' columns."""


class _Table(pl.DataFrame):
    """With what scikit-learn 1.6 needs to pick columns by name and to pass some through."""

    @property
    def size(self) -> int:
        return self.height * self.width

    def __dataframe__(self, *arguments: Any, **options: Any) -> Any:
        return self.to_arrow().__dataframe__(*arguments, **options)


def estimator_inputs(rows: Rows, categories: Categories | None = None) -> Any:
    """Numbers as a matrix, one column of text as a list, and any other table as a polars frame.

    With `categories`, it is a matrix in which text stands as its place in those lists, or as NaN.
    """
    named = rows.inputs["features"]
    given = [value for _, value in named]
    is_dense = all(values.kind_of(value) != "sparse" for value in given)
    if categories is not None:
        named = [(name, _coded(part, categories.get(str(at)))) for at, name, part in _parts(rows)]
    elif len(given) == 1 and isinstance(given[0], pl.Series) and given[0].dtype == pl.String:
        return given[0].fill_null("").to_list()
    elif is_dense:
        table = rows.table("features")
        if not all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in table.dtypes):
            return _Table(table)
    # In float32, the iterative solvers for sparse rows stop far from the solution, without a word.
    return values.as_array(named) if is_dense else values.as_matrix(named).astype(np.float64)


def categories_in(rows: Rows) -> Categories:
    return {
        str(place): part.cast(pl.String).drop_nulls().unique().sort().to_list()
        for place, _, part in _parts(rows)
        if isinstance(part, pl.Series) and part.dtype in (pl.String, pl.Categorical, pl.Enum)
    }


def _parts(rows: Rows) -> Iterator[tuple[int, str, Any]]:
    """Each column of a table, and each matrix whole, with its place and its feature's name."""
    place = 0
    for name, value in rows.inputs["features"]:
        for part in value.get_columns() if isinstance(value, pl.DataFrame) else [value]:
            yield place, name, part
            place += 1 if isinstance(part, pl.Series) else part.shape[1]


def _coded(part: Any, known: list[str] | None) -> Any:
    if known is None:
        return part
    codes = dict(zip(known, range(len(known)), strict=True))
    return part.cast(pl.String).replace_strict(codes, default=None, return_dtype=pl.Float32)
