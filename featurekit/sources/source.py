"""Where rows come from. Declaring a source reads nothing."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from featurekit.core.digests import digest
from featurekit.errors import (
    FeaturekitError,
    Site,
    choices,
    described,
    pointing_at,
    quoted,
    without_credentials,
)
from featurekit.sources.database import Query
from featurekit.sources.download import downloaded, is_url
from featurekit.sources.frames import as_frame, is_pandas
from featurekit.sources.listing import Listing, listed, with_contents
from featurekit.sources.selections import Condition, Selection, Share, periods, shares
from featurekit.sources.spill import collected

FORMATS = ("csv", "lines", "fasttext", "parquet", "feather", "jsonl", "xlsx", "documents")


@dataclass(frozen=True)
class Options:
    """What a file cannot say for itself. None means: tell from the file."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quoted: bool | None = None
    escaped: bool | None = None
    columns: tuple[str, ...] | None = None
    member: str | None = None


class Join(NamedTuple):
    other: "Source"
    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Source:
    """Files, a query or a frame, with the look-ups, filters and extra rows that go with it."""

    origin: Any
    """A path or a URL, a query, or a frame."""
    options: Options = Options()
    renames: tuple[tuple[str, str], ...] = ()
    edits: tuple[Join | Selection, ...] = ()
    extensions: tuple[tuple["Source", Any], ...] = ()
    site: Site = field(default_factory=Site.of_caller)
    copy: Listing | pl.DataFrame | None = None
    """Its files or its rows, as they were when it was fetched."""

    def join(self, other: Any, on: str | Sequence[str]) -> "Source":
        """Look up each row in `other`. Order and count stay; a missing or repeated key fails."""
        looked_up = dataclasses.replace(as_source(other), site=Site.of_caller())
        if looked_up.extensions:
            raise FeaturekitError("join first, and extend after that.", looked_up.site)
        return self._edited(Join(looked_up, _names(on)), "join")

    def filter(self, condition: pl.Expr) -> "Source":
        """Keep the rows for which the condition is true."""
        if not isinstance(condition, pl.Expr) or condition.meta.has_multiple_outputs():
            raise FeaturekitError(
                'filter takes an expression that names its columns, such as pl.col("stars") != 3.',
                Site.of_caller(),
            )
        return self._edited(Condition(condition), "filter")

    def split(
        self,
        parts: Mapping[str, Any],
        *,
        by: str | Sequence[str] = (),
        time: str | None = None,
        seed: int = 0,
    ) -> dict[str, "Source"]:
        """Cut the rows into a recipe's splits. A row keeps its split whatever other rows come.

        parts: each split's share, or with `time` the moment at which it starts.
        by: rows that agree in these columns stay together. The default is the recipe's id.
        """
        with pointing_at(Site.of_caller()):
            if not isinstance(parts, Mapping) or (by and time):
                raise FeaturekitError("split takes a dict by split, and either by= or time=.")
            cuts = periods(parts, time) if time else shares(parts, _names(by), seed)
        return {name: self._edited(cut, "split") for name, cut in zip(parts, cuts, strict=True)}

    def extend(self, other: Any, *, label: Any = None) -> "Source":
        """Add outside rows to train on, all with `label`, or else with labels of their own."""
        return dataclasses.replace(self, extensions=(*self.extensions, (as_source(other), label)))

    def rename(self, names: Mapping[str, str]) -> "Source":
        """Call the file's columns by other names: {"in the file": "in the recipe"}."""
        return dataclasses.replace(self, renames=(*self.renames, *names.items()))

    def with_id(self, id: str | None) -> "Source":
        """With the recipe's id as the key of each share that names none."""
        edits = (
            dataclasses.replace(edit, columns=edit.columns or (id,))
            if id and isinstance(edit, Share)
            else edit
            for edit in self.edits
        )
        return dataclasses.replace(self, edits=tuple(edits))

    def patterns(self, folder: Path) -> list[Path]:
        """The paths and globs on this machine of this source and of all that goes with it."""
        paths = (part._path(folder) for part in self._parts())
        return [with_contents(path) for path in paths if path]

    def files(self, folder: Path) -> list[Path]:
        """Those that it stands for now, with the files of all that goes with it."""
        parts = (part for part in self._parts() if isinstance(part.origin, str))
        now = (part._listing(folder) or part.copy for part in parts)
        return [
            path for found in now if isinstance(found, Listing) for path in found.files.values()
        ]

    def fetched(self, folder: Path, copies: dict[object, Any] | None = None) -> "Source":
        """With its files listed and all else read now, so that what is hashed is what is read.

        copies: shared between sources, so that those with one origin see the same rows.
        """
        copies = {} if copies is None else copies
        key = self.origin if isinstance(self.origin, str | Query) else id(self.origin)
        if self.copy is None and key not in copies:
            with pointing_at(self.site):
                copies[key] = self._fetch(folder)
        return dataclasses.replace(
            self,
            copy=copies.get(key, self.copy),
            edits=tuple(
                Join(e.other.fetched(folder, copies), e.columns) if isinstance(e, Join) else e
                for e in self.edits
            ),
            extensions=tuple((o.fetched(folder, copies), label) for o, label in self.extensions),
        )

    def definition(self) -> tuple[list[Any], list[Path]]:
        """All that the rows of a fetched source depend on: values, and the content of files."""
        edits = [list(edit) if isinstance(edit, Join) else edit for edit in self.edits]
        values = [self.options, self.renames, edits, self.extensions]
        if not isinstance(self.copy, Listing):
            return [self.name, self.copy, *values], []
        names = digest(
            os.fsencode(self.name), self.copy.is_folder, list(map(os.fsencode, self.copy.files))
        )
        return [names, *values], list(self.copy.files.values())

    def _fetch(self, folder: Path) -> Listing | pl.DataFrame:
        listing = self._listing(folder)  # SQLite would create a file that is missing.
        if isinstance(self.origin, str):
            return listing or downloaded(self.origin)
        if isinstance(self.origin, Query):
            return self.origin.rows(folder)
        frame = as_frame(self.origin)
        return collected(frame, large=True) if isinstance(frame, pl.LazyFrame) else frame

    def _listing(self, folder: Path) -> Listing | None:
        with pointing_at(self.site):
            return listed(path) if (path := self._path(folder)) else None

    def _path(self, folder: Path) -> Path | None:
        path = self.origin.file if isinstance(self.origin, Query) else self.origin
        is_here = isinstance(path, str) and not is_url(path)
        return folder / Path(str(path)).expanduser() if is_here else None

    def _edited(self, edit: Join | Selection, verb: str) -> "Source":
        if self.extensions:
            raise FeaturekitError(f"{verb} first, and extend after that.", Site.of_caller())
        return dataclasses.replace(self, edits=(*self.edits, edit))

    def _parts(self) -> Iterator["Source"]:
        yield self
        for other, _ in (*(e for e in self.edits if isinstance(e, Join)), *self.extensions):
            yield from other._parts()

    @property
    def name(self) -> str:
        """What messages call it."""
        if isinstance(self.origin, str):
            return without_credentials(self.origin) if is_url(self.origin) else self.origin
        return "the query" if isinstance(self.origin, Query) else "the frame"

    def __repr__(self) -> str:
        return f"read({self.name!r})" if isinstance(self.origin, str) else self.name


def read(
    path: Any,
    *,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quoted: bool | None = None,
    escaped: bool | None = None,
    columns: Sequence[str] | None = None,
    member: str | None = None,
) -> Source:
    """A file, a glob or a folder, relative to the data folder or at a URL. It also takes a frame.

    format: one of FORMATS, where the file's name does not tell.
    quoted: whether a text that begins with `"` is quoted as in CSV.
    escaped: whether a backslash stands before a quote, a separator or a backslash in a text.
    columns: the names of the columns, for a file without a header.
    member: which file of a zip, or which sheet of a workbook.
    """
    site = Site.of_caller()
    if format not in (None, *FORMATS):
        raise FeaturekitError(f"unknown format. {choices(str(format), FORMATS, 'formats')}", site)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise FeaturekitError(f"a separator is one ASCII character, not {separator!r}.", site)
    names = _names(columns or ())
    if len({name for name in names if name.strip()}) < len(names):
        raise FeaturekitError("columns= needs a name of its own for each column.", site)
    options = Options(format, encoding, separator, quoted, escaped, names or None, member)
    if isinstance(path, str) and path.startswith("file:///"):
        from urllib.request import url2pathname

        path = url2pathname(path.removeprefix("file://"))
    if isinstance(path, str | os.PathLike):
        return Source(os.fspath(path), options)
    if options != Options():
        raise FeaturekitError("the options of fk.read are for files, not for a frame.", site)
    with pointing_at(site):
        return as_source(path)


def query(sql: str, database: Any) -> Source:
    """The rows that a query gives. It is run at each build, and its rows are the key.

    database: an SQLAlchemy URL or engine. An SQLite file is relative to the data folder.
    """
    if not (
        isinstance(database, str) or hasattr(database, "url") or hasattr(database, "drivername")
    ):
        kind = described(database)
        message = f"fk.query takes a database's URL or an SQLAlchemy engine, not {kind}."
        raise FeaturekitError(message, Site.of_caller())
    return Source(Query(str(sql), database))


def as_source(given: Any) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, str | os.PathLike):
        raise FeaturekitError(f"a file goes through fk.read, as in fk.read({quoted(given)}).")
    # A pandas frame may yet be edited in place, but a stream can be read only once.
    return Source(given if is_pandas(given) else as_frame(given))


def _names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
