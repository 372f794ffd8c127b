"""Rows that a fitted recipe has not seen, from wherever they come, read with its input types."""

import math
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.files import matching
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.conversion import as_fitted, depth_of, is_missing
from featurekit.sources.dtypes import unified
from featurekit.sources.sheet import matched
from featurekit.sources.source import Source, as_frame
from featurekit.sources.table import read_table

Types = Mapping[str, pl.DataType]


@dataclass(frozen=True)
class NewRows:
    ids: pl.Series
    """As they were given, or else the rows' numbers."""
    _frame: pl.DataFrame
    _types: Types
    _locate: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.ids)

    def size(self) -> int:
        return int(self._frame.estimated_size())

    def block(self, start: int, stop: int) -> pl.DataFrame:
        columns = [self._typed(self._frame[name][start:stop], start) for name in self._types]
        return pl.DataFrame(columns, height=stop - start)

    def _typed(self, given: pl.Series, start: int) -> pl.Series:
        dtype = self._types[given.name]
        if given.dtype == dtype:
            return given
        column = as_fitted(given, dtype)
        if (lost := column.is_null() & ~is_missing(given)).any():
            row, cure = lost.arg_true()[0], "Mend that value."
            if dtype == pl.String:
                cure = (
                    "How it was written cannot be told: 7 may have been 007. Give it as text, by "
                    f"way of fk.read or of pandas' dtype={{{quoted(given.name)}: str}}."
                )
            raise FeaturekitError(
                f"column {quoted(given.name)} was {dtype} in the build, but "
                f"{self._locate(start + row)} has the {given.dtype} "
                f"{quoted(str(given[row : row + 1].to_list()[0])[:40])}. {cure}"
            )
        return column


def read_new(
    rows: Any, types: Types, id: str | None, id_type: pl.DataType, folder: Path
) -> NewRows:
    """`folder` is tried for a source's file that the working folder does not have."""
    ids = [id] if id else []
    wanted, untyped = list(dict.fromkeys([*types, *ids])), frozenset[str]()
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # noqa: E731
    if isinstance(rows, Source):
        table = read_table(rows, _folder_of(rows, folder), wanted, ids)
        frame, names, untyped, locate = table.frame, table.names, table.untyped, table.locate
    else:
        frame, names = frame_of(rows, types, wanted)
    for name in types:
        if name not in frame:
            known = choices(name, names, "columns")
            raise FeaturekitError(f"the new rows have no column {quoted(name)}. {known}")
    if id is None or id not in frame:
        return NewRows(pl.int_range(frame.height, eager=True).alias("row"), frame, types, locate)
    is_number = id in untyped and id_type != pl.String
    found = unified([(frame[id], True)], "id")[0] if is_number else frame[id]
    return NewRows(found, frame, types, locate)


def _folder_of(source: Source, other: Path) -> Path:
    for folder in (Path.cwd(), other):
        if all(matching(folder / Path(pattern).expanduser()) for pattern in source.patterns()):
            return folder
    return Path.cwd()


def frame_of(rows: Any, types: Types, wanted: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    """The wanted columns, and the names of all. No other column need hold values of one type."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(rows, pandas.DataFrame):
        rows = rows.reset_index() if set(rows.index.names) & set(wanted) - set(rows) else rows
        names = list(map(str, rows.columns))
        places = matched(names, wanted)
        given = rows.iloc[:, list(places)].set_axis(list(places.values()), axis=1)
        frame = as_frame(given.reset_index(drop=True)).lazy().collect()
        return frame if places else pl.DataFrame(height=len(rows)), names
    if isinstance(rows, pl.LazyFrame):
        names = rows.collect_schema().names()
        return frame_of(
            rows.select(pl.nth(*matched(names, wanted) or [0])).collect(), types, wanted
        )[0], names
    if isinstance(rows, pl.DataFrame):
        columns = [
            rows.to_series(p).alias(name) for p, name in matched(rows.columns, wanted).items()
        ]
        return pl.DataFrame(columns, height=rows.height), rows.columns
    if isinstance(rows, Mapping):
        return _of_dict(rows, types, wanted)
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        return _of_records(rows, types, wanted)
    advice = " A file goes through fk.read." if isinstance(rows, str | Path) else ""
    raise FeaturekitError(
        "expected a frame, fk.read(...), a dict by column or a list of such dicts, but got a "
        f"{type(rows).__name__}.{advice}"
    )


def _of_dict(
    given: Mapping[Any, Any], types: Types, wanted: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    """One row, or else a list for each column. The types tell, since a cell can be a list too."""
    names, values = list(map(str, given)), list(given.values())
    cells = {name: values[place] for place, name in matched(names, wanted).items()}
    if not any(_depth(cell) > depth_of(types.get(name)) for name, cell in cells.items()):
        return _of_records([given], types, wanted)
    if len({len(cell) if _depth(cell) else None for cell in cells.values()}) > 1:
        raise FeaturekitError(
            "a dict holds one row, or lists of one length for all its columns, but "
            f"{', '.join(map(quoted, cells))} are not alike."
        )
    return pl.DataFrame([_column(name, list(cell)) for name, cell in cells.items()]), names


def _of_records(
    rows: Sequence[Mapping[Any, Any]], types: Types, wanted: Collection[str]
) -> tuple[pl.DataFrame, list[str]]:
    keys = list(dict.fromkeys(key for row in rows for key in row)) if rows else list(wanted)
    names, columns = list(map(str, keys)), []
    for place, name in matched(names, wanted).items():
        for number, row in enumerate(rows, 1):
            if keys[place] not in row:
                message = f"row {number} has no {quoted(name)}. For a missing value, give None."
                raise FeaturekitError(message)
        columns.append(_column(name, [row[keys[place]] for row in rows]))
    return pl.DataFrame(columns, height=len(rows)), names


def _depth(value: Any) -> int:
    if not (isinstance(value, list | tuple) or getattr(value, "shape", None)):
        return 0
    return 1 + next((_depth(item) for item in value if item is not None), 0)


def _column(name: str, cells: list[Any]) -> pl.Series:
    """NaN is how pandas writes a missing value of any type into a dict."""
    cells = [
        cell.tolist() if isinstance(cell, np.ndarray | np.number | np.bool_) else cell
        for cell in cells
    ]
    cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
    kinds = {isinstance(cell, str) for cell in cells if cell is not None}
    try:
        column = pl.Series(name, cells, strict=False)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        column = pl.Series(name, [])
    if (
        len(kinds) > 1
        or column.count() != sum(c is not None for c in cells)
        or column.dtype == pl.Object
    ):
        held = sorted({type(cell).__name__ for cell in cells if cell is not None})
        raise FeaturekitError(
            f"column {quoted(name)} must hold plain values of one type, but it holds "
            f"{' and '.join(held)}."
        )
    return column
