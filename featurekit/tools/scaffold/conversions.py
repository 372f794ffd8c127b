"""Columns that hold a text or a number in another form."""

from collections.abc import Iterator, Sequence

import polars as pl

from featurekit.errors import quoted
from featurekit.tools.scaffold import names

_PRICE = r"^\s*-?\p{Sc}?\s?-?(\d+|\d{1,3}(,\d{3})+)(\.\d{1,2})?\s?[%\p{Sc}]?\s*$|^$"


def conversions(
    train: pl.DataFrame, test: pl.DataFrame | None, target: Sequence[str]
) -> Iterator[tuple[str, pl.Expr, str]]:
    """Each such column with the expression that converts it, and that expression's code."""
    tested = None if test is None else {column.name: column for column in test}
    for column in train:
        name, own = (
            column.name,
            [column, *([tested[column.name]] if tested and column.name in tested else [])],
        )
        is_target = names.is_called(name, f"{names.SURELY_TARGET}|{names.TARGET}")
        if name in target or (is_target if tested is None else len(own) == 1):
            continue
        code = f"pl.col({quoted(name)})"
        if all(each.dtype == pl.List(pl.String) for each in own):
            yield name, pl.col(name).list.join(", "), f'{code}.list.join(", ")'
        elif column.dtype == pl.String and all(map(_are_prices, own)):
            digits = pl.col(name).str.replace_all(r"[^\d.-]", "").cast(pl.Float64, strict=False)
            yield (
                name,
                digits,
                f'{code}.str.replace_all(r"[^\\d.-]", "").cast(pl.Float64, strict=False)',
            )


def _are_prices(column: pl.Series) -> bool:
    if column.dtype != pl.String or not column.head(20).str.contains(_PRICE).all():
        return False
    return column.str.contains(_PRICE).all() and column.str.contains(r"[%\p{Sc},]").any()
