"""Where rows come from. Declaring a source reads nothing."""

import dataclasses
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core.files import matching
from featurekit.errors import FeaturekitError, Site, choices, quoted, shown_path
from featurekit.sources.spill import collected

FORMATS = ("csv", "lines", "parquet", "feather", "jsonl", "xlsx")


@dataclass(frozen=True)
class Options:
    """What a file cannot say for itself. None means: tell from the file."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quoted: bool | None = None
    columns: tuple[str, ...] | None = None
    member: str | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """A file, a glob or a frame, with the look-ups and extra rows that go with it."""

    origin: str | pl.DataFrame | pl.LazyFrame
    options: Options = Options()
    renames: tuple[tuple[str, str], ...] = ()
    joins: tuple[tuple["Source", tuple[str, ...]], ...] = ()
    extensions: tuple[tuple["Source", Any], ...] = ()
    site: Site = field(default_factory=Site.of_caller, compare=False)

    def join(self, other: Any, on: str | Sequence[str]) -> "Source":
        """Look up each row in `other`. Order and count stay; a missing or repeated key fails."""
        looked_up = dataclasses.replace(as_source(other), site=Site.of_caller())
        if self.extensions or looked_up.extensions:
            raise FeaturekitError("join first, and extend after that.", looked_up.site)
        keys = (on,) if isinstance(on, str) else tuple(on)
        return dataclasses.replace(self, joins=(*self.joins, (looked_up, keys)))

    def extend(self, other: Any, *, label: Any = None) -> "Source":
        """Add outside rows to train on, all with `label`, or else with labels of their own."""
        return dataclasses.replace(self, extensions=(*self.extensions, (as_source(other), label)))

    def rename(self, names: Mapping[str, str]) -> "Source":
        """Call the file's columns by other names: {"in the file": "in the recipe"}."""
        return dataclasses.replace(self, renames=(*self.renames, *names.items()))

    def patterns(self) -> list[str]:
        """The paths and globs of this source and of all that goes with it."""
        return [part.origin for part in self._parts() if isinstance(part.origin, str)]

    def files(self, folder: Path) -> list[Path]:
        return [path for part in self._parts() for path in part.own_files(folder)]

    def own_files(self, folder: Path) -> list[Path]:
        if not isinstance(self.origin, str):
            return []
        path = folder / Path(self.origin).expanduser()
        if found := matching(path):
            return found
        beside = sorted(other.name for other in path.parent.glob("*") if other.is_file())
        raise FeaturekitError(
            f"there is no file {quoted(path.name)} in {shown_path(path.parent)}. "
            f"{choices(path.name, beside, 'files there')} --data names another folder.",
            self.site,
        )

    def collected(self) -> "Source":
        """With lazy frames run now, so that they are hashed and read as the same rows."""
        return dataclasses.replace(
            self,
            origin=collected(self.origin, large=True)
            if isinstance(self.origin, pl.LazyFrame)
            else self.origin,
            joins=tuple((other.collected(), keys) for other, keys in self.joins),
            extensions=tuple((other.collected(), label) for other, label in self.extensions),
        )

    def _parts(self) -> Iterator["Source"]:
        yield self
        for other, _ in (*self.joins, *self.extensions):
            yield from other._parts()

    def __repr__(self) -> str:
        return f"read({self.origin!r})" if isinstance(self.origin, str) else "a frame"


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quoted: bool | None = None,
    columns: Sequence[str] | None = None,
    member: str | None = None,
) -> Source:
    """A file or a glob, relative to the data folder.

    format: one of FORMATS, where the file's name does not tell.
    quoted: whether a text that begins with `"` is quoted as in CSV.
    columns: the names of the columns, for a file without a header.
    member: which file of a zip, or which sheet of a workbook.
    """
    site = Site.of_caller()
    if format not in (None, *FORMATS):
        raise FeaturekitError(f"unknown format. {choices(str(format), FORMATS, 'formats')}", site)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise FeaturekitError(f"a separator is one ASCII character, not {separator!r}.", site)
    names = (columns,) if isinstance(columns, str) else columns and tuple(columns)
    if names and len({name for name in names if name.strip()}) < len(names):
        raise FeaturekitError("columns= needs a name of its own for each column.", site)
    options = Options(format, encoding, separator, quoted, tuple(names) if names else None, member)
    return Source(os.fspath(path), options)


def as_source(given: Any) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, str | os.PathLike):
        raise FeaturekitError(f"a file goes through fk.read, as in fk.read({quoted(given)}).")
    return Source(as_frame(given))


def as_frame(given: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        return given
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        try:
            frame: pl.DataFrame = pl.from_pandas(given, include_index=any(given.index.names))
        except (ValueError, TypeError) as error:
            raise FeaturekitError(
                f"a pandas column must hold values of one type: {error}"
            ) from None
        return frame
    raise FeaturekitError(f"expected a polars or pandas frame, but got a {type(given).__name__}.")
