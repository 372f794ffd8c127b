"""The sources' columns, copied into the store.

Features read the copy, so a file edited during a build cannot reach them, and a build with
nothing to do parses nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from featurekit.building.jobs import SOURCES, Jobs
from featurekit.core.digests import digest, table_digest
from featurekit.core.failures import explained
from featurekit.core.files import File
from featurekit.keys.fingerprint import Fingerprint
from featurekit.keys.inputs import InputFiles
from featurekit.recipe.plan import Plan
from featurekit.recipe.source_rows import source_rows
from featurekit.sources.source import Source
from featurekit.sources.spill import spilling_to
from featurekit.sources.splits import fetched, read_splits
from featurekit.store import blocks
from featurekit.store.records import Entry, Stored, Task


@dataclass(frozen=True)
class Tables:
    columns: dict[str, dict[str, Stored]]
    """By split, then by name."""
    notes: list[str]
    with_nan: list[str]
    task: Task
    declared: Sequence[File | Source]
    """What they were read from."""

    @classmethod
    def of(
        cls, entry: Entry, splits: list[str], declared: Sequence[File | Source] = ()
    ) -> "Tables":
        columns: dict[str, dict[str, Stored]] = {split: {} for split in splits}
        for name, stored in entry.values.items():
            place, _, column = name.partition("/")
            columns[splits[int(place)]][column] = stored
        return cls(columns, entry.notes, entry.with_nan, entry.task, declared)

    def count(self, split: str) -> int:
        return next(iter(self.columns[split].values())).shape[0]


def stored_tables(plan: Plan, jobs: Jobs, files: InputFiles) -> Tables:
    with spilling_to(jobs.session.scratch()):
        return _stored_tables(plan, jobs, files)


def _stored_tables(plan: Plan, jobs: Jobs, files: InputFiles) -> Tables:
    recipe = plan.recipe
    fingerprint = Fingerprint(plan.folder, files.digest)
    reached = fingerprint.reach
    reached.library(read_splits.__module__)
    reached.library(type(recipe.labels).__module__)
    with explained(recipe.site):
        splits = fetched(recipe.splits, plan.folder)
        sources = fingerprint.of([splits, recipe.labels.values, recipe.labels.order])
    wanted = sorted((name, reader.train_only) for name, reader in plan.columns.items())
    # A filter's own code may read anything, so only the rows that it keeps can tell a change.
    tried = source_rows(plan, splits) if reached.is_watched else None
    key = digest(
        sources,
        tried and list(map(table_digest, tried.tables.values())),
        fingerprint.surroundings(),
        wanted,
        recipe.id,
        recipe.labels.separator,
        recipe.train,
    )

    def compute() -> Entry:
        read = tried or source_rows(plan, splits)
        with explained(recipe.site):
            files.check_unchanged(reached)
        values = {
            f"{place}/{column.name}": jobs.session.save(_in_blocks(column))
            for place, split in enumerate(splits)
            for column in read.tables[split]
        }
        columns = (column for table in read.tables.values() for column in table)
        with_nan = {c.name for c in columns if c.dtype.is_float() and c.is_nan().any()}
        return Entry(
            key,
            dict(sorted(values.items())),
            read.notes,
            is_sources=True,
            with_nan=sorted(with_nan),
            task=read.task,
        )

    entry = jobs.obtain(key, SOURCES, "reading", compute)
    return Tables.of(entry, list(splits), reached.declared)


def _in_blocks(column: pl.Series) -> Iterator[pl.Series]:
    size = column.str.len_bytes().cast(pl.Int64).sum() if column.dtype == pl.String else 0
    rows = blocks.rows_in_block(len(column), int(size) * 2 // 3)  # about its size when stored
    return (column.slice(start, stop - start) for start, stop in blocks.spans(len(column), rows))
