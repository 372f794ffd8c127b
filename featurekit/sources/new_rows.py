"""Rows that a fitted recipe has not seen, from wherever they come, read with its input types."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from featurekit.core.files import matching
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.conversion import as_fitted, is_missing
from featurekit.sources.dtypes import unified
from featurekit.sources.records import Types, frame_of
from featurekit.sources.source import Source
from featurekit.sources.table import read_table


class Expected(NamedTuple):
    types: Types
    with_nan: Collection[str]
    id: str | None
    id_type: pl.DataType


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
            if dtype == pl.String and given.dtype.is_numeric():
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


def read_new(rows: Any, expected: Expected, folder: Path) -> NewRows:
    """`folder` is tried for a source's file that the working folder does not have."""
    types, id = expected.types, expected.id
    ids = [id] if id else []
    wanted, untyped = list(dict.fromkeys([*types, *ids])), frozenset[str]()
    locate: Callable[[int], str] = _row
    if isinstance(rows, Source):
        table = read_table(rows, _folder_of(rows, folder), wanted, ids)
        frame, names, untyped, locate = table.frame, table.names, table.untyped, table.locate
    else:
        frame, names = frame_of(rows, wanted, types, expected.with_nan)
    for name in types:
        if name not in frame:
            known = choices(name, names, "columns")
            raise FeaturekitError(f"the new rows have no column {quoted(name)}. {known}")
    if id is None or id not in frame:
        return NewRows(pl.int_range(frame.height, eager=True).alias("row"), frame, types, locate)
    is_number = id in untyped and expected.id_type != pl.String
    found = unified([(frame[id], True)], "id")[0] if is_number else frame[id]
    return NewRows(found, frame, types, locate)


def _row(place: int) -> str:
    return f"row {place + 1}"


def _folder_of(source: Source, other: Path) -> Path:
    for folder in (Path.cwd(), other):
        if all(map(matching, source.patterns(folder))):
            return folder
    return Path.cwd()
