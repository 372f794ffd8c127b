"""A source's rows: its files one below the other, with its look-ups done."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, choices, pointing_at, printable, quoted
from featurekit.sources.database import Query
from featurekit.sources.download import is_url
from featurekit.sources.dtypes import unified
from featurekit.sources.listing import partitions_of
from featurekit.sources.selections import Condition, Selection, Share
from featurekit.sources.sheet import NO_HEADER, Sheet, folded, of_frame
from featurekit.sources.source import Join, Source

LONGEST_TEXT = 64 << 20
_MOST_NOTES = 10


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    names: list[str]
    """All the columns there were, wanted or not."""
    untyped: frozenset[str]
    """The columns that came as text, whatever they mean."""
    locate: Callable[[int], str]
    label: str
    notes: list[str]

    def offered(self, missing: str, also: Collection[str] = ()) -> str:
        """The close of a message about a column that it lacks."""
        known = choices(missing, self.names, "columns", also=also)
        if self.frame.width or not self.notes:
            return known
        spaced = ' If a space follows each label, also give it separator=" ".'
        return f"{known} {NO_HEADER}{spaced * (len(self.names) == 1)}"


def read_table(
    source: Source, folder: Path, wanted: Collection[str] | None, required: Collection[str] = ()
) -> Table:
    """Read the `wanted` columns that the source has, or all. A row needs its `required` ones.

    If `wanted` is a dict, it has the role of each column.
    """
    source = source.fetched(folder)
    roles = wanted if isinstance(wanted, Mapping) else {}
    used = [name for edit in source.edits for name in edit.columns]
    keys = [key for edit in source.edits if not isinstance(edit, Condition) for key in edit.columns]
    read = None if wanted is None else list(dict.fromkeys([*wanted, *used]))
    with pointing_at(source.site):
        table = _own_rows(source, folder, read, {*required, *keys})
        for edit in source.edits:
            if isinstance(edit, Join):
                with pointing_at(edit.other.site):
                    other = read_table(edit.other, folder, read, edit.columns)
                    table = _looked_up(table, other, edit.columns)
            else:
                table = _selected(table, edit, roles)
    unwanted = set() if wanted is None else set(used) - set(wanted)
    return replace(table, frame=table.frame.drop(unwanted))


def _sheets(source: Source, folder: Path, wanted: list[str] | None) -> Iterator[tuple[str, Sheet]]:
    """Each file's rows, with what messages call the file."""
    if isinstance(source.copy, pl.DataFrame):
        yield source.name, of_frame(source.copy, wanted, "SQL" * isinstance(source.origin, Query))
        return
    from featurekit.sources.documents import are_documents, read_documents  # These bring pyarrow.
    from featurekit.sources.formats import read_file

    assert source.copy
    files, options = source.copy.files, source.options
    label = printable(source.name)
    with pointing_at(source.site, label):
        is_open = not options.format and source.copy.is_folder
        if options.format == "documents" or (is_open and are_documents(files)):
            yield label, read_documents(files, options.encoding, wanted)
            return
    for name, path in files.items():
        is_inside = not is_url(source.origin) and path.is_relative_to(folder)
        label = printable(path.relative_to(folder).as_posix() if is_inside else name)
        with pointing_at(source.site, label):
            sheet = _with_partitions(read_file(path, options, wanted), name, wanted)
        yield label, sheet


def _with_partitions(sheet: Sheet, name: str, wanted: list[str] | None) -> Sheet:
    own = set(map(folded, sheet.names))
    cells = {key: [cell] for key, cell in partitions_of(name).items() if folded(key) not in own}
    if not cells:
        return sheet
    found = of_frame(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), wanted, "").frame
    return replace(
        sheet,
        frame=sheet.frame.with_columns(pl.lit(c.item(), pl.String).alias(c.name) for c in found),
        names=[*sheet.names, *cells],
        untyped=sheet.untyped | set(found.columns),
    )


def _own_rows(source: Source, folder: Path, wanted: list[str] | None, required: set[str]) -> Table:
    renames = dict(source.renames)
    in_file = (
        None if wanted is None else [*(n for n in wanted if n not in renames.values()), *renames]
    )
    sheets = _sheets(source, folder, in_file)
    tables = [_table(label, sheet, renames, required) for label, sheet in sheets]
    first = tables[0]
    for other in tables:
        if odd := set(first.frame.columns) ^ set(other.frame.columns):
            raise FeaturekitError(
                f"only one of {first.label} and {other.label} has {quoted(min(odd))}."
            )

    def locate(row: int) -> str:
        for table in tables:
            if row < table.frame.height:
                break
            row -= table.frame.height
        return table.locate(row)

    frame = pl.concat([t.frame.select(first.frame.columns) for t in tables], how="vertical_relaxed")
    untyped = frozenset().union(*(table.untyped for table in tables))
    notes = [note for table in tables for note in table.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"and more files: {frame.height:,} rows in {len(tables):,}"]
    return Table(frame, first.names, untyped, locate, first.label, notes)


def _table(label: str, sheet: Sheet, renames: dict[str, str], required: set[str]) -> Table:
    frame = sheet.frame.rename(renames, strict=False)
    kept, note = None, sheet.note
    if sheet.blank is not None and sheet.blank.any():
        # An empty line is a row only where it could be one: with no id or label to miss, and
        # above the last row that holds anything.
        could_be_row = not required & set(frame.columns)
        trailing = sheet.blank.cast(pl.UInt8).cum_min(reverse=True) == 1
        kept = (~(trailing if could_be_row else sheet.blank)).arg_true()
        frame = frame[kept] if frame.width else frame
        if skipped := len(sheet.blank) - len(kept):
            note += f", {skipped:,} empty left out"

    def locate(row: int) -> str:
        return f"{sheet.locate(row if kept is None else kept[row])} of {label}"

    for column in frame.select(pl.col(pl.String)):
        if (long := column.str.len_bytes() > LONGEST_TEXT).any():
            raise FeaturekitError(
                f"the text on {locate(long.arg_true()[0])} is longer than the limit of "
                f"{LONGEST_TEXT >> 20} MiB. Cut it into several rows."
            )
    names = [renames.get(name, name) for name in sheet.names if name.strip()]
    rows = f"{frame.height:,} row{'s' * (frame.height != 1)}"
    notes = [f"{label}: {rows}, {printable(note)}"] if note else []
    untyped = frozenset(renames.get(name, name) for name in sheet.untyped)
    return Table(frame, names, untyped, locate, label, notes)


def _selected(table: Table, selection: Selection, roles: Mapping[str, Any]) -> Table:
    verb = "filter" if isinstance(selection, Condition) else "split"
    if isinstance(selection, Share) and not selection.columns:
        raise FeaturekitError("split needs by=, or else a recipe with an id=.")
    columns = []
    for name in selection.columns:
        require_column(table, name, f"{verb} reads")
        # A key counts as it is written, since its type may change as the file grows.
        is_untyped = name in table.untyped and not isinstance(selection, Share)
        if verb == "split":
            require_values(table, name, "value to split by")
        columns += unified([(table.frame[name], is_untyped)], roles.get(name, "feature"))
    rows = pl.DataFrame(columns, height=table.frame.height)
    kept = selection.kept(rows, table.locate).arg_true()
    note = f"{table.label}: {verb} keeps {len(kept):,} of {rows.height:,} rows"
    return replace(
        table,
        frame=table.frame[kept],
        locate=lambda row: table.locate(kept[row]),
        notes=[*table.notes, note],
    )


def _looked_up(left: Table, right: Table, on: tuple[str, ...]) -> Table:
    for table in (left, right):
        for key in on:
            require_column(table, key, "the join is on")
            require_values(table, key, "key to join on")
    require_unique(right, on, "so the join would multiply rows")

    def keys(table: Table) -> pl.DataFrame:
        # Keys match as written, so 007 is not 7, but a typed file's 7 is a CSV's 7.
        return table.frame.select(
            pl.col(key).cast(pl.String) if left.frame[key].dtype != right.frame[key].dtype else key
            for key in on
        ).rename({key: str(place) for place, key in enumerate(on)})

    own = keys(left)
    found = own.join(keys(right).with_row_index("row"), own.columns, "left", maintain_order="left")[
        "row"
    ]
    if found.has_nulls():
        row = found.is_null().arg_true()[0]
        raise FeaturekitError(
            f"{_shown(left, on, row)} on {left.locate(row)} is not in {right.label}, so the join "
            f"would drop that row ({found.null_count():,} in all). "
            "Add the key there, or remove the row."
        )
    added = right.frame.drop(on)[found] if right.frame.width > len(on) else pl.DataFrame()
    for name in set(added.columns) & set(left.frame.columns):
        if not added[name].equals(left.frame[name]):
            raise FeaturekitError(
                f"both {left.label} and {right.label} have a column {quoted(name)}, with different "
                f"values. Rename one: fk.read(...).rename({{{quoted(name)}: ...}})."
            )
    return replace(
        left,
        frame=left.frame.with_columns(added),
        names=list(dict.fromkeys(left.names + right.names)),
        untyped=left.untyped | (right.untyped - set(left.frame.columns)),
        notes=left.notes + right.notes,
    )


def require_column(table: Table, name: str, use: str) -> None:
    if name not in table.frame:
        message = f"{use} {quoted(name)}, which {table.label} does not have. {table.offered(name)}"
        raise FeaturekitError(message)


def require_values(table: Table, name: str, what: str) -> None:
    column = table.frame[name]
    missing = column.is_null() | (column == "") if column.dtype == pl.String else column.is_null()
    if missing.any():
        raise FeaturekitError(
            f"{table.locate(missing.arg_true()[0])} has no {what} in {quoted(name)} "
            f"({missing.sum():,} in all). Fill it in, or remove the row."
        )


def require_unique(table: Table, names: tuple[str, ...], consequence: str) -> None:
    keys = table.frame.select(pl.struct(names) if len(names) > 1 else pl.col(names[0])).to_series()
    # Hashes are counted several times as fast as texts.
    if keys.hash().n_unique() < len(keys) and keys.n_unique() < len(keys):
        second = (~keys.is_first_distinct()).arg_true()[0]
        first = keys.eq(keys[second : second + 1]).arg_true()[0]
        raise FeaturekitError(
            f"{_shown(table, names, second)} is repeated, on {table.locate(first)} and "
            f"{table.locate(second)}, {consequence}. Keep one of them."
        )


def _shown(table: Table, names: tuple[str, ...], row: int) -> str:
    return ", ".join(f"{printable(name)} {quoted(table.frame[name][row])}" for name in names)
