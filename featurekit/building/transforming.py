"""A step's `transform` over one split, block by block, written as it comes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featurekit.building import trials
from featurekit.building.jobs import Jobs, contents
from featurekit.building.running import running
from featurekit.core import calls
from featurekit.core.digests import digest, value_digest
from featurekit.core.step import Step
from featurekit.core.values import Value, stacked
from featurekit.errors import pointing_at
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node
from featurekit.store import blocks
from featurekit.store.blocks import OpenInputs, Span
from featurekit.store.handle import Handle, read_all
from featurekit.store.records import Entry, Stored

_REPLAYED_AMONG = 4096


class _OpenView(NamedTuple):
    inputs: OpenInputs
    state: dict[str, Handle]
    borrowed: dict[str, list[dict[str, Handle]]]


@dataclass(frozen=True)
class View:
    """All that `transform` reads: its inputs, its state, and the states that it borrows."""

    node: Node
    inputs: dict[str, list[tuple[str, Stored]]]
    state: dict[str, Stored]
    borrowed: dict[str, list[dict[str, Stored]]]

    def opened(self, jobs: Jobs) -> _OpenView:
        return _OpenView(
            {f: [(name, jobs.open(s)) for name, s in named] for f, named in self.inputs.items()},
            jobs.open_all(self.state),
            {f: list(map(jobs.open_all, states)) for f, states in self.borrowed.items()},
        )

    def content(self) -> Any:
        inputs = {name: contents([s for _, s in named]) for name, named in self.inputs.items()}
        return inputs, self.constants()

    def constants(self) -> Any:
        """The part that is the same for every row."""
        # In a table of dense inputs, a step can see their names. A lone table has its own.
        names = [
            [name for name, _ in named]
            for named in self.inputs.values()
            if self.node.definition.reached.reads_input_names()
            and (kinds := [stored.kind for _, stored in named]) != ["table"]
            and "sparse" not in kinds
        ]
        states = [self.state, *(state for states in self.borrowed.values() for state in states)]
        return names, list(self.borrowed), [(list(s), contents(list(s.values()))) for s in states]


@dataclass(frozen=True)
class Transforming:
    node: Node
    views: dict[int, View]
    """By fold, or one under 0."""
    count: int
    offset: int | None
    fold_of_row: NDArray[np.int16] | None
    folder: Path
    generation: int

    def gives_again(self, jobs: Jobs, stored: Stored) -> bool:
        """Whether a few rows of the first block still come out as they were stored."""
        span = (0, min(self.count, self.rows_in_block(), _REPLAYED_AMONG))
        folds = None if self.fold_of_row is None else self.fold_of_row[slice(*span)]
        with running(self.node, Seen()):
            return trials.gives_again(
                partial(self.blocks_of(jobs).of, span, folds), jobs.read(stored, *span)
            )

    def run(
        self,
        key: str,
        jobs: Jobs,
        earlier: Callable[[set[str]], Iterable[Entry]] | None,
        seen: Seen,
    ) -> Entry:
        """Store the rows. Blocks that an `earlier` entry holds are copied, not computed."""
        rows = self.rows_in_block()
        spans, folds = blocks.spans(self.count, rows), self.fold_of_row
        keys, known = [], {}
        if earlier and self.count >= rows and folds is None:
            keys = [self._block_key(jobs, *span) for span in spans]
            known = _known_blocks(jobs, earlier(set(keys)), dict(zip(spans, keys, strict=True)))
        computed = jobs.executor.map(
            self.node,
            self.blocks_of(jobs),
            ((s, None if folds is None else folds[slice(*s)]) for s in spans if s not in known),
            seen,
        )

        def in_order() -> Iterator[Value]:
            for span in spans:
                if len(spans) > 1:
                    jobs.progress.show(f"{self.node.name}: rows {span[0]:,} of {self.count:,}")
                yield (
                    jobs.read(known[span][0], *known[span][1]) if span in known else next(computed)
                )

        with pointing_at(self.node.site, self.node.who):
            stored = jobs.session.save(calls.alike(in_order()))
        return Entry(key, {"rows": stored}, blocks=keys, block_rows=rows if keys else 0)

    def rows_in_block(self) -> int:
        inputs = (stored for named in self.views[0].inputs.values() for _, stored in named)
        return blocks.rows_in_block(self.count, blocks.text_bytes(inputs))

    def blocks_of(self, jobs: Jobs) -> "Blocks":
        views, definition = {k: v.opened(jobs) for k, v in self.views.items()}, self.node.definition
        # polars has no way to keep the order of `value_counts`.
        is_tried = definition.is_tried or "ValueCounts" in definition.keyed.strings
        return Blocks(self.node.step, views, self.offset, self.folder, is_tried)

    def _block_key(self, jobs: Jobs, start: int, stop: int) -> str:
        (view,) = self.views.values()
        inputs = {
            name: [value_digest(jobs.read(stored, start, stop)) for _, stored in named]
            for name, named in view.inputs.items()
        }
        place = None if self.offset is None else self.offset + start
        return digest(
            self.node.definition.key, self.generation, view.constants(), inputs, place, stop - start
        )


def _known_blocks(
    jobs: Jobs, earlier: Iterable[Entry], keys: dict[Span, str]
) -> dict[Span, tuple[Stored, Span]]:
    """For each span that is stored already, where it is."""
    stored = {
        key: (entry.values["rows"], span)
        for entry in earlier
        if jobs.find(entry.key)
        for key, span in zip(
            entry.blocks,
            blocks.spans(entry.values["rows"].shape[0], entry.block_rows),
            strict=False,
        )
    }
    return {span: stored[key] for span, key in keys.items() if key in stored}


@dataclass
class Blocks:
    """Computes any one block, in whichever process it is."""

    step: Step
    views: dict[int, _OpenView]
    offset: int | None
    folder: Path
    is_tried: bool
    _loaded: dict[int, calls.Prepared] = field(default_factory=dict)

    def __call__(self, block: tuple[Span, NDArray[np.int16] | None]) -> Value:
        value = self.of(*block, None)
        if self.is_tried and not block[0][0]:
            trials.require_row_wise(partial(self.of, *block), value)
        return value

    def of(
        self, span: Span, folds: NDArray[np.int16] | None, chosen: NDArray[np.intp] | None
    ) -> Value:
        """The rows of a span, or only the `chosen`. Each goes through its own fold's state."""
        if folds is None:
            return self._through(0, span, chosen)
        chosen = np.arange(len(folds)) if chosen is None else chosen
        members = {
            int(fold): np.flatnonzero(folds[chosen] == fold) for fold in np.unique(folds[chosen])
        }
        parts = (self._through(fold, span, chosen[rows]) for fold, rows in members.items())
        source_order = np.argsort(np.concatenate(list(members.values())))
        return stacked(list(calls.alike(parts)))[source_order]  # type: ignore[no-any-return]

    def prepared(self, fold: int) -> calls.Prepared:
        if fold not in self._loaded:
            view = self.views[fold]
            borrowed = {f: list(map(read_all, states)) for f, states in view.borrowed.items()}
            state = read_all(view.state)
            self._loaded[fold] = calls.Prepared(self.step, state, borrowed, self.folder)
        return self._loaded[fold]

    def _through(self, fold: int, span: Span, members: NDArray[np.intp] | None) -> Value:
        places = np.arange(*span) if members is None else members + span[0]
        positions = None if self.offset is None else places + self.offset
        inputs = blocks.read_block(self.views[fold].inputs, span, members)
        return self.prepared(fold).transform(len(places), inputs, positions)
