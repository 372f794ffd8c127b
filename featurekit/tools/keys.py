"""Columns whose values repeat, and whether another split has the same values."""

import polars as pl


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def is_key(column: pl.Series) -> bool:
    plain = column.dtype == pl.String or column.dtype.is_integer()
    return plain and column.n_unique() <= max(column.count() // 2, min(column.count() - 1, 20))


def unseen_share(new: pl.Series, known: pl.Series) -> float:
    """The share of the `new` rows with a value whose value no `known` row has."""
    new = new.drop_nulls().cast(pl.String)
    return int((~new.is_in(known.cast(pl.String).unique().implode())).sum()) / max(1, len(new))
