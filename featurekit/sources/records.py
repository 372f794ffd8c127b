"""Rows in memory as a frame: from another frame, from a dict, or from a list of dicts."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.conversion import depth_of
from featurekit.sources.frames import as_frame, is_frame, is_pandas
from featurekit.sources.sheet import matched

Types = Mapping[str, pl.DataType]


def frame_of(
    rows: Any, wanted: Collection[str], types: Types, with_nan: Collection[str] = ()
) -> tuple[pl.DataFrame, list[str]]:
    """The wanted columns, and the names of all. No other column need hold values of one type.

    pandas writes NaN for any missing value, so it is null but in the columns `with_nan`.
    """
    if is_pandas(rows):
        rows = rows.reset_index() if set(rows.index.names) & set(wanted) - set(rows) else rows
        places = matched(names := list(map(str, rows.columns)), wanted)
        given = rows.iloc[:, list(places)].set_axis(list(places.values()), axis=1)
        frame = as_frame(given.reset_index(drop=True)).lazy().collect()
        columns = [
            c.fill_null(np.nan) if c.name in with_nan and c.dtype.is_float() else c for c in frame
        ]
        return _frame(columns, len(rows)), names
    rows = as_frame(rows) if is_frame(rows) else rows
    if isinstance(rows, pl.LazyFrame):
        places = matched(names := rows.collect_schema().names(), wanted)
        return frame_of(rows.select(pl.nth(*places or [0])).collect(), wanted, types)[0], names
    if isinstance(rows, pl.DataFrame):
        columns = [rows.to_series(p).alias(n) for p, n in matched(rows.columns, wanted).items()]
        return _frame(columns, rows.height), rows.columns
    if isinstance(rows, Mapping):
        cells, names, count = _of_dict(rows, wanted, types)
    elif isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        cells, names, count = _of_records(rows, wanted)
    else:
        advice = " A file goes through fk.read." if isinstance(rows, str | Path) else ""
        items = " of other values" if isinstance(rows, list | tuple) else ""
        raise FeaturekitError(
            "expected a frame, fk.read(...), a dict by column or a list of such dicts, but got a "
            f"{type(rows).__name__}{items}.{advice}"
        )
    columns = [
        _column(name, [_plain(cell, name in with_nan) for cell in own], types.get(name))
        for name, own in cells.items()
    ]
    return _frame(columns, count), names


def _frame(columns: list[pl.Series], count: int) -> pl.DataFrame:
    return pl.DataFrame(columns or None, height=count)


def _of_dict(
    given: Mapping[Any, Any], wanted: Collection[str], types: Types
) -> tuple[dict[str, Any], list[str], int]:
    """One row, or else a list for each column. The types tell, since a cell can be a list too."""
    names, values = list(map(str, given)), list(given.values())
    cells = {name: values[place] for place, name in matched(names, wanted).items()}
    if not any(_depth(cell) > depth_of(types.get(name)) for name, cell in cells.items()):
        return _of_records([given], wanted)
    lengths = {len(cell) if _depth(cell) else -1 for cell in cells.values()}
    if len(lengths) > 1:
        raise FeaturekitError(
            "a dict holds one row, or lists of one length for all its columns, but "
            f"{', '.join(map(quoted, cells))} are not alike."
        )
    return cells, names, lengths.pop()


def _of_records(
    rows: Sequence[Mapping[Any, Any]], wanted: Collection[str]
) -> tuple[dict[str, Any], list[str], int]:
    keys = list(dict.fromkeys(key for row in rows for key in row)) if rows else list(wanted)
    names, cells = list(map(str, keys)), {}
    for place, name in matched(names, wanted).items():
        for number, row in enumerate(rows, 1):
            if keys[place] not in row:
                message = f"row {number} has no {quoted(name)}. For a missing value, give None."
                raise FeaturekitError(message)
        cells[name] = [row[keys[place]] for row in rows]
    return cells, names, len(rows)


def _depth(value: Any) -> int:
    if not (isinstance(value, list | tuple) or getattr(value, "shape", None)):
        return 0
    return 1 + next((_depth(item) for item in value if item is not None), 0)


def _plain(cell: Any, keeps_nan: bool) -> Any:
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        cell = cell.tolist()
    is_nan = isinstance(cell, float) and cell != cell and not keeps_nan
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell


def _column(name: str, cells: list[Any], dtype: pl.DataType | None) -> pl.Series:
    filled = [(row, cell) for row, cell in enumerate(cells, 1) if cell is not None]
    odd = [pair for pair in filled if isinstance(pair[1], str) != isinstance(filled[0][1], str)]
    if odd and dtype is not None and dtype != pl.String and not dtype.is_nested():
        cells, odd = [None if cell is None else str(cell).removesuffix(".0") for cell in cells], []
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        column = pl.Series(name, cells, strict=False)
        if not odd and column.count() == len(filled) and column.dtype != pl.Object:
            return column
    broken = [pair for pair in filled if isinstance(pair[1], str) and not _is_unicode(pair[1])]
    unlike = [pair for pair in filled if type(pair[1]) is not type(filled[0][1])]
    row, cell = (broken or odd or unlike or filled)[0]
    has = "half of a surrogate pair" if broken else f"a {type(cell).__name__}"
    raise FeaturekitError(
        f"column {quoted(name)} must hold plain values of one type, but row {row} has {has}."
    )


def _is_unicode(text: str) -> bool:
    return text.encode(errors="ignore").decode() == text
