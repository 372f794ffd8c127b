"""New values into the types that the features were fitted on, where that loses nothing."""

import ast
from contextlib import suppress
from datetime import datetime, time
from typing import Any

import polars as pl
from polars.datatypes import DataTypeClass

from featurekit.sources.dtypes import MISSING, meant, plain


def as_fitted(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """New values in the type that the features were fitted on. One that does not fit is null."""
    column = plain(column)
    if column.dtype == pl.String and dtype != pl.String:
        column = _parsed(column, dtype)
    if column.dtype == dtype:
        return column
    nulls = pl.Series(column.name, dtype=dtype).extend_constant(None, len(column))
    if not _can_become(column.dtype, dtype):
        return nulls
    cast = column.cast(dtype, strict=False)
    if _leaves(dtype)[0].is_float():  # Rounding is what the training rows went through too.
        return cast
    return cast.zip_with(cast.cast(column.dtype, strict=False).eq_missing(column), nulls)


def is_missing(column: pl.Series) -> pl.Series:
    """In a column that is not meant as text: the cells that stand for no value."""
    if column.dtype == pl.String:
        return column.str.strip_chars().str.contains(f"{MISSING}|^$").fill_null(True)
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def dtype_named(text: str) -> pl.DataType:
    """The reverse of `str(dtype)`. The text comes from a file, so it is never run."""

    def built(node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name) if isinstance(getattr(pl, name, None), DataTypeClass):
                return getattr(pl, name)
            case ast.Call(func=ast.Name() as kind, args=arguments, keywords=named):
                return built(kind)(
                    *map(built, arguments), **{str(k.arg): built(k.value) for k in named}
                )
            case ast.Dict(keys=keys, values=values):
                return {
                    ast.literal_eval(k): built(v) for k, v in zip(keys, values, strict=True) if k
                }
        return ast.literal_eval(node)

    return pl.Schema({"": built(ast.parse(text, mode="eval").body)})[""]


def _parsed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    cells = text.str.strip_chars().set(is_missing(text), None)
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return pl.Series(text.name, [_moment(cell, dtype) for cell in cells], strict=False)
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        return text
    if (values := meant(cells, "target")).dtype != pl.String:
        return values
    if dtype == pl.Boolean:
        return cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    unambiguous = cells.str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}")
    return unambiguous.cast(pl.Float64 if dtype.is_float() else dtype, strict=False)


def _moment(cell: str | None, dtype: pl.DataType) -> datetime | time | None:
    """ISO 8601 alone is read, since 01/02/2024 could be either of two days."""
    with suppress(ValueError):
        return (time if dtype == pl.Time else datetime).fromisoformat(cell or "")
    return None


def _can_become(given: pl.DataType, wanted: pl.DataType) -> bool:
    """A number never becomes text, since 7 may have been 007 before something read it."""

    def family(dtype: pl.DataType) -> object:
        if dtype.is_numeric() or dtype == pl.Boolean:
            return "number"
        if dtype in (pl.Date, pl.Datetime):
            return "day", getattr(dtype, "time_zone", None) is None
        return "text" if dtype in (pl.String, pl.Categorical, pl.Enum) else dtype.base_type()

    ours, theirs = _leaves(given), _leaves(wanted)
    return (depth_of(given), len(ours)) == (depth_of(wanted), len(theirs)) and all(
        one == pl.Null or family(one) == family(other)
        for one, other in zip(ours, theirs, strict=True)
    )


def depth_of(dtype: Any) -> int:
    """How many lists lie around a value."""
    return 1 + depth_of(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else 0


def _leaves(dtype: Any) -> list[pl.DataType]:
    if isinstance(dtype, pl.Struct):
        fields = sorted(dtype.fields, key=lambda field: field.name)
        return [leaf for field in fields for leaf in _leaves(field.dtype)]
    return _leaves(dtype.inner) if depth_of(dtype) else [dtype]
