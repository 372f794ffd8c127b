"""Rows grouped by a key of one or more columns. Null is a value like any other."""

import polars as pl


def numbered(keys: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct keys in order of appearance, and each row's place among them."""
    distinct = _plain(keys).unique(maintain_order=True)
    return distinct, places(keys, distinct)


def places(keys: pl.DataFrame, distinct: pl.DataFrame) -> pl.Series:
    """Each row's place among the `distinct` keys. A key that is not there gets the next place."""
    found = _plain(keys).join(
        distinct.with_row_index("place"),
        distinct.columns,
        "left",
        nulls_equal=True,
        maintain_order="left",
    )
    return found["place"].fill_null(len(distinct))


def _plain(keys: pl.DataFrame) -> pl.DataFrame:
    """Names and the codes of categories are no part of a key."""
    return pl.DataFrame(
        (key.cast(pl.String) if key.dtype == pl.Categorical else key).alias(f"key_{place}")
        for place, key in enumerate(keys)
    )
