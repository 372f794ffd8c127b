"""One type for a column in all the splits, so that rows come alike from any kind of file."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

Role = Literal["id", "target", "feature"]

_INTEGER = r"^(?:0|-?[1-9][0-9]{0,17})$"
# Leading zeros make a code, and more digits than a float holds make an id.
_NUMBER = r"^-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?$"
_THOUSANDS = r"^-?[1-9][0-9]{0,2},[0-9]{3}$"
_NOT_A_NUMBER = ["NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL", "None"]


def unified(columns: Sequence[tuple[pl.Series, bool]], role: Role) -> list[pl.Series]:
    """Each column comes with whether it is untyped: a CSV's text, whatever it means."""
    parts = [_plain(column) for column, _ in columns]
    untyped = [place for place, (_, is_untyped) in enumerate(columns) if is_untyped]
    typed_text = any(
        p.dtype == pl.String and p.count() for i, p in enumerate(parts) if i not in untyped
    )
    if untyped and not typed_text:
        meant = _meant(pl.concat([parts[place] for place in untyped]), role)
        for place in untyped:
            parts[place], meant = meant[: len(parts[place])], meant[len(parts[place]) :]
    empties = [part.clear().to_frame("") for part in parts if part.count()]
    dtype = pl.concat(empties, how="vertical_relaxed").dtypes[0] if empties else pl.String()
    parts = [part.cast(dtype) for part in parts]
    if role == "target" and dtype.is_float():
        parts = [part.fill_nan(None) for part in parts]
        if all(((part == part.round()) & (part.abs() < 2**53)).all() for part in parts):
            parts = [part.cast(pl.Int64) for part in parts]
    return parts


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    small = column.dtype.is_integer() and column.dtype not in (pl.UInt64, pl.Int128, pl.UInt128)
    return column.cast(pl.Int64) if small else column


def _meant(text: pl.Series, role: Role) -> pl.Series:
    """Numbers or truth values if all the cells are such, else the text as it was written."""
    if role == "id":
        return text.cast(pl.Int64) if _all(text, _INTEGER) else text
    if role == "target":
        text = text.str.strip_chars().replace("", None)
    # Prose shows itself in its first cells, and is spared the passes below.
    if not _all(text.drop_nulls().head(20), r"^\s*[-+.,\w#/]{0,40}\s*$"):
        return text
    cells = text.str.strip_chars().replace("", None)
    numbers = cells.replace(_NOT_A_NUMBER, None) if role == "target" else cells
    if _all(numbers, _INTEGER):
        return numbers.cast(pl.Int64)
    commas = numbers.filter(numbers.str.contains(",", literal=True))
    if not _all(commas, _THOUSANDS):  # 1,234 alone could be either, so it stays text
        numbers = numbers.str.replace(",", ".", literal=True)
    if _all(numbers, _NUMBER):
        return numbers.cast(pl.Float64)
    if _all(cells, "(?i)^(?:true|false)$"):
        return cells.str.to_lowercase() == "true"
    return text


def _all(cells: pl.Series, pattern: str) -> bool:
    return bool(cells.count() and cells.str.contains(pattern).all())
