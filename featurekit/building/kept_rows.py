"""A split of a `per_row` step: its new rows are computed and kept, and all are then looked up."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from blake3 import blake3
from numpy.typing import NDArray

from featurekit.building.jobs import Jobs
from featurekit.building.outside import Outdated, Outside
from featurekit.building.running import running
from featurekit.building.transforming import Blocks, Transforming
from featurekit.core import calls
from featurekit.core.batching import as_finished
from featurekit.core.digests import digest
from featurekit.core.step import overrides
from featurekit.core.values import Named, Value, as_column, kind_of, stacked
from featurekit.errors import pointing_at, printable
from featurekit.keys.watching import Seen, data_paths, stamp_of
from featurekit.store import blocks
from featurekit.store.records import Entry
from featurekit.store.shards import Hashes, Shards, first_of_each

_SAVING_SECONDS = 1

_Batch = tuple[NDArray[np.intp], Mapping[str, Named]]


@dataclass
class KeptRows:
    work: Transforming
    split: str
    jobs: Jobs
    outside: Outside

    @cached_property
    def key(self) -> str:
        """Of the list of shards: all that a row depends on, but for its own content."""
        (view,) = self.work.views.values()
        forms = {
            field: [(stored.kind, stored.schema, stored.shape[1:]) for _, stored in named]
            for field, named in view.inputs.items()
        }
        return digest(
            "shards", self.work.node.definition.key, self.work.generation, view.constants(), forms
        )

    def run(self, key: str, seen: Seen) -> Entry:
        node, jobs = self.work.node, self.jobs
        waiting = partial(jobs.progress.show, f"{node.name}: waiting for another build")
        with jobs.session.computing(self.key, waiting), pointing_at(node.site, node.who):
            jobs.fetch(self.key)
            shards = self._shards()
            self._compute(shards, self._missing(shards))
            parts = (shards.rows(self._hashes[slice(*span)]) for span in self._spans)
            stored = jobs.session.save(parts) if self.work.count else self._no_rows(shards)
        return Entry(key, {"rows": stored}, self._remarks(seen))

    def count_new(self) -> None:
        self._missing(self._shards())

    def _shards(self) -> Shards:
        shards = Shards(self.jobs.shelf, self.key, self.jobs.session)
        if shards.entry.values and (changes := self.outside.changes(self.work.node, shards.entry)):
            raise Outdated(self.work.node, changes)
        return shards

    def _missing(self, shards: Shards) -> NDArray[np.intp]:
        lacking = np.flatnonzero(~shards.has(self._hashes))
        missing = lacking[first_of_each(self._hashes[lacking])]
        said = f"{len(missing):,} of {self.work.count:,} rows are new in {self.split}"
        self.jobs.activity[self.work.node.name].new_rows.append(said)
        return missing

    def _compute(self, shards: Shards, missing: NDArray[np.intp]) -> None:
        if not len(missing):
            return
        node, seen, saved_at = self.work.node, Seen(), time.perf_counter()
        done: list[tuple[NDArray[np.intp], Value]] = []
        record = self.outside.recorder(node)

        def save() -> None:
            places, values = zip(*done, strict=True)
            done.clear()
            known = [] if (sample := shards.sample()) is None else [sample]
            rows = stacked(list(calls.alike([*known, *values]))[len(known) :])
            shards.add(self._hashes[np.concatenate(places)], rows, record(seen))

        with self._bar(len(missing)) as bar:
            try:
                for places, value in self._results(missing, seen):
                    done.append((places, value))
                    bar.update(len(places))
                    if time.perf_counter() - saved_at > _SAVING_SECONDS:
                        save()
                        saved_at = time.perf_counter()
            finally:
                if done:
                    save()

    def _results(self, missing: NDArray[np.intp], seen: Seen) -> Iterator[tuple[Any, Value]]:
        node, batching = self.work.node, self.work.node.step.batching()
        function = partial(_computed, self._blocks)

        def batches() -> Iterator[_Batch]:
            for span in self._spans:
                own = missing[slice(*np.searchsorted(missing, span))]
                inputs = self._inputs(span) if len(own) else {}
                if node.definition.keyed.is_watched:
                    seen.read = _named_files(inputs, own - span[0]) | seen.read
                if batching.by_length and len(own):
                    texts = as_column("text", next(iter(inputs.values()))[0][1])[own - span[0]]
                    own = own[texts.cast(pl.String).str.len_bytes().arg_sort(descending=True)]
                for part in batching.slices(len(own)):
                    rows = own[part] - span[0]
                    yield own[part], {f: [(n, v[rows]) for n, v in of] for f, of in inputs.items()}

        if batching.at_once == 1:
            return self.jobs.executor.map(node, function, batches(), seen)

        def watched(batch: _Batch) -> tuple[Any, Seen]:
            with running(node, own := Seen()):
                return function(batch), own

        def in_parallel() -> Iterator[tuple[Any, Value]]:
            with running(node, seen):
                self._blocks.prepared(0)
            for _, (result, own) in as_finished(watched, batches(), batching.at_once):
                seen.add(own)
                yield result

        return in_parallel()

    def _no_rows(self, shards: Shards) -> Any:
        if (sample := shards.sample()) is None:
            with running(self.work.node, Seen()):
                sample = self._blocks.of((0, 0), None, None)
        return self.jobs.session.save([sample])

    def _remarks(self, seen: Seen) -> list[str]:
        counts = Counter[str]()
        for span in self._spans if overrides(self.work.node.step, "remarks") else ():
            with running(self.work.node, seen):
                counts.update(
                    self._blocks.prepared(0).remarks(span[1] - span[0], self._inputs(span))
                )
        return [f"{n:,} of {self.work.count:,} rows {what}" for what, n in counts.items() if n]

    def _bar(self, total: int) -> Any:
        from tqdm import tqdm

        return tqdm(
            desc=printable(self.work.node.owner),
            total=total,
            unit=" rows",
            disable=not self.jobs.progress.is_enabled,
            delay=1,
            leave=False,
            mininterval=0.2 if sys.stderr.isatty() else 5,
        )

    @cached_property
    def _blocks(self) -> Blocks:
        return self.work.blocks_of(self.jobs)

    @cached_property
    def _spans(self) -> list[blocks.Span]:
        return blocks.spans(self.work.count, self.work.rows_in_block())

    def _inputs(self, span: blocks.Span) -> Mapping[str, Named]:
        return blocks.read_block(self._blocks.views[0].inputs, span, None)

    @cached_property
    def _hashes(self) -> Hashes:
        return np.concatenate([_hashed(self._inputs(span)) for span in self._spans])


def _computed(through: Blocks, batch: _Batch) -> tuple[NDArray[np.intp], Value]:
    return batch[0], through.prepared(0).transform(len(batch[0]), batch[1])


def _named_files(inputs: Mapping[str, Named], rows: NDArray[np.intp]) -> dict[Path, str]:
    """A column of paths may be read by compiled code, and no row is tried again to notice."""
    values = (value for named in inputs.values() for _, value in named)
    texts = [
        v[rows].drop_nulls() for v in values if isinstance(v, pl.Series) and v.dtype == pl.String
    ]
    return {
        path: stamp_of(path)
        for column in texts
        if any(map(os.path.isfile, column.gather_every(len(column) // 50 + 1)))
        for name in column
        for path in data_paths(name)
    }


def _hashed(inputs: Mapping[str, Named]) -> Hashes:
    columns = [_cells(value) for named in inputs.values() for _, value in named]
    encode = msgspec.msgpack.Encoder().encode
    digests = b"".join([blake3(encode(row)).digest(16) for row in zip(*columns, strict=True)])
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def _cells(value: Any) -> list[Any]:
    """Python's own times would lose the nanoseconds."""
    match kind_of(value):
        case "column":
            return list(value.to_physical() if value.dtype.is_temporal() else value.to_list())
        case "table":
            return list(value.with_columns(pl.selectors.temporal().to_physical()).rows())
        case "dense":
            return [row.tobytes() for row in value]
    indices, data = (
        np.split(each, value.indptr[1:-1]) for each in (value.indices.astype("<i8"), value.data)
    )
    return [(a.tobytes(), b.tobytes()) for a, b in zip(indices, data, strict=True)][
        : value.shape[0]
    ]
