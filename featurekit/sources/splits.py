"""The splits of a recipe, read and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, Site, pointing_at, quoted
from featurekit.sources.dtypes import Role, spoiler, unified
from featurekit.sources.source import Source
from featurekit.sources.table import Table, read_table, require_unique, require_values
from featurekit.store.records import Task

ROW = "__row__"
"""The id column of a recipe that names none."""
EXTRA = "__extra__"
"""In an extended split: whether a row came from outside."""


@dataclass(frozen=True)
class Reader:
    """Who wants a column, for the message if it is not there."""

    who: str
    site: Site
    train_only: bool = False
    features: tuple[str, ...] = ()
    advice: str = ""


@dataclass(frozen=True)
class Splits:
    tables: dict[str, pl.DataFrame]
    notes: list[str]
    task: Task = field(default_factory=Task)


def read_splits(
    splits: Mapping[str, Source],
    folder: Path,
    wanted: Mapping[str, Reader],
    *,
    id: str | None,
    target: Sequence[str],
    train: str,
    site: Site,
    is_listed: bool = False,
) -> Splits:
    """Each split with the wanted columns, its id, and its target if it has one.

    is_listed: whether the target's cells are lists of labels, which may be empty.
    """
    roles: dict[str, Role] = dict.fromkeys(wanted, "feature")
    roles |= dict.fromkeys(target, "labels" if is_listed else "target")
    roles |= {id: "id"} if id else {}
    parts: dict[tuple[str, int], Table] = {}
    for split, source in fetched(splits, folder).items():
        if source.extensions and split != train:
            raise FeaturekitError(f"only the training split {quoted(train)} can be extended.", site)
        readers = {n: r for n, r in wanted.items() if split == train or not r.train_only}
        labels = {name: Reader("target=", site) for name in target if split == train}
        ids = {id: Reader("id=", site)} if id else {}
        table = read_table(source, folder, roles, [*ids, *labels])
        _require_columns(table, f"split {quoted(split)}", readers | ids | labels)
        if split == train and table.notes and not (table.frame.height or source.extensions):
            message = f"split {quoted(split)} has no rows to learn from."
            raise FeaturekitError("\n".join([message, *table.notes]), source.site)
        parts[split, 0] = table
        for place, (outside, label) in enumerate(source.extensions, 1):
            table = _labelled(
                read_table(outside, folder, [n for n in roles if n != id]), target, label
            )
            _require_columns(
                table, table.label, {n: r for n, r in (readers | labels).items() if n != id}
            )
            parts[split, place] = table
    with pointing_at(site):
        parts = _typed(parts, roles)
        tables = {
            split: _split(
                [t for (s, _), t in parts.items() if s == split], roles, id, split == train
            )
            for split in splits
        }
    return Splits(tables, list(dict.fromkeys(n for table in parts.values() for n in table.notes)))


def fetched(splits: Mapping[str, Source], folder: Path) -> dict[str, Source]:
    copies: dict[object, Any] = {}
    return {name: source.fetched(folder, copies) for name, source in splits.items()}


def read_whole(source: Source, folder: Path, columns: Sequence[str] | None = None) -> Table:
    """One source with these columns, or with all that it has."""
    table = read_table(source, folder, columns)
    _require_columns(
        table, table.label, {name: Reader("a step", source.site) for name in columns or ()}
    )
    return _typed({("", 0): table}, dict.fromkeys(table.frame.columns, "feature"))["", 0]


def _require_columns(table: Table, where: str, readers: Mapping[str, Reader]) -> None:
    present = set(table.frame.columns)
    for name, reader in readers.items():
        if name not in present:
            known = table.offered(name, reader.features)
            raise FeaturekitError(
                f"{reader.who} reads column {quoted(name)}, which {where} does not have.\n"
                f"{known} {reader.advice}".rstrip(),
                reader.site,
            )


def _labelled(table: Table, target: Sequence[str], label: Any) -> Table:
    if label is None:
        return table
    labels = label if isinstance(label, Mapping) else dict.fromkeys(target, label)
    frame = table.frame.with_columns(pl.lit(value).alias(name) for name, value in labels.items())
    return replace(table, frame=frame, untyped=table.untyped - set(labels))


def _typed(
    parts: dict[tuple[str, int], Table], roles: Mapping[str, Role]
) -> dict[tuple[str, int], Table]:
    typed = {key: {column.name: column for column in table.frame} for key, table in parts.items()}
    notes = {key: list(table.notes) for key, table in parts.items()}
    for name, role in roles.items():
        having = {key: table for key, table in parts.items() if name in typed[key]}
        columns = unified(
            [(typed[key][name], name in t.untyped) for key, t in having.items()], role
        )
        for (key, table), column in zip(having.items(), columns, strict=True):
            is_text = role not in ("id", "labels") and column.dtype == pl.String
            if is_text and name in table.untyped and (row := spoiler(column)) is not None:
                cell = quoted(column[row][:40])
                notes[key].append(f"{quoted(name)} is text, because {table.locate(row)} has {cell}")
            typed[key][name] = column
    return {
        key: replace(
            table, frame=pl.DataFrame(typed[key], height=table.frame.height), notes=notes[key]
        )
        for key, table in parts.items()
    }


def _split(
    parts: list[Table], roles: Mapping[str, Role], id: str | None, is_train: bool
) -> pl.DataFrame:
    own, *outside = parts
    if id:
        require_values(own, id, "id")
        require_unique(own, (id,), "but an id must be unique in its split")
    present = set(own.frame.columns)
    kept = [name for name in roles if name in present]
    for name in [name for name in kept if roles[name] in ("target", "labels")]:
        if is_train:
            for table in parts if roles[name] == "target" else ():
                require_values(table, name, "label")
        elif not own.frame[name].count():
            kept.remove(name)
    frame = own.frame.select(kept) if kept else own.frame
    if outside:
        added = pl.concat([t.frame.select(n for n in kept if n != id) for t in outside])
        added = added.with_columns([_invented_ids(frame[id], added.height)] if id else [])
        marked = [
            frame.with_columns(pl.lit(False).alias(EXTRA)),
            added.with_columns(pl.lit(True).alias(EXTRA)),
        ]
        frame = pl.concat(marked, how="diagonal")
    if id is None:
        frame = frame.select(pl.int_range(frame.height).alias(ROW), *kept, *[EXTRA][: len(outside)])
    return frame


def _invented_ids(ids: pl.Series, count: int) -> pl.Series:
    """Ids for outside rows that no real row has: negative numbers, or marked text."""
    numbers = pl.int_range(1, count + 1, eager=True).alias(ids.name)
    if ids.dtype.is_signed_integer():
        return min(0, ids.to_frame().min().item() or 0) - numbers
    if ids.dtype != pl.String:
        raise FeaturekitError(f"extend needs ids that are text or integers, not {ids.dtype}.")
    mark = "extra-"
    while ids.str.starts_with(mark).any():
        mark += "-"
    return (mark + numbers.cast(pl.String)).alias(ids.name)
