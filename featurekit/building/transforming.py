"""A step's `transform` over one split, block by block, written as it comes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.building import calls
from featurekit.building.guards import running
from featurekit.building.jobs import Jobs, contents
from featurekit.building.plan import Node
from featurekit.errors import FeaturekitError
from featurekit.steps.rows import Rows
from featurekit.store.digests import digest, value_digest
from featurekit.store.records import Entry, Stored
from featurekit.values import Value, stacked


@dataclass(frozen=True)
class View:
    """All that `transform` reads: its inputs, its state, and the states that it borrows."""

    node: Node
    inputs: dict[str, list[tuple[str, Stored]]]
    state: dict[str, Stored]
    borrowed: dict[str, list[dict[str, Stored]]]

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


@dataclass
class Transforming:
    node: Node
    views: list[View]
    """One, or one for each fold."""
    count: int
    offset: int | None
    fold_of_row: NDArray[np.int16] | None
    folder: Path
    _loaded: dict[int, tuple[Any, dict[str, list[dict[str, Any]]]]] = field(default_factory=dict)

    def run(
        self, jobs: Jobs, earlier: Callable[[], Iterable[Entry]] | None
    ) -> tuple[Stored, list[str]]:
        """Store the rows. Blocks that an `earlier` entry holds are copied, not computed."""
        spans = calls.blocks(self.count)
        keys = []
        if earlier and self.count >= calls.BLOCK_ROWS and self.fold_of_row is None:
            keys = [self._block_key(jobs, *span) for span in spans]
        known = {
            key: (entry.values["rows"], span)
            for entry in (earlier() if earlier and keys else [])
            if set(entry.blocks) & set(keys) and jobs.find(entry.key)
            for key, span in zip(
                entry.blocks, calls.blocks(entry.values["rows"].shape[0]), strict=False
            )
        }

        def blocks() -> Iterator[Value]:
            for place, span in enumerate(spans):
                if keys and keys[place] in known:
                    stored, same_span = known[keys[place]]
                    yield jobs.read(stored, *same_span)
                else:
                    if len(spans) > 1:
                        jobs.progress.show(f"{self.node.name}: rows {span[0]:,} of {self.count:,}")
                    yield self.block(jobs, *span)

        return jobs.session.save(self._alike(blocks())), keys

    def block(self, jobs: Jobs, start: int, stop: int) -> Value:
        if self.fold_of_row is None:
            return self._through(jobs, 0, start, stop, None)
        folds = self.fold_of_row[start:stop]
        members = {int(fold): np.flatnonzero(folds == fold) for fold in np.unique(folds)}
        parts = (self._through(jobs, fold, start, stop, rows) for fold, rows in members.items())
        source_order = np.argsort(np.concatenate(list(members.values())))
        return stacked(list(self._alike(parts)))[source_order]  # type: ignore[no-any-return]

    def _through(
        self, jobs: Jobs, place: int, start: int, stop: int, members: NDArray[np.intp] | None
    ) -> Value:
        view, cache = self.views[place], jobs.session.store.root
        if place not in self._loaded:
            state = jobs.read_all(view.state)
            borrowed = {
                f: [jobs.read_all(s) for s in states] for f, states in view.borrowed.items()
            }
            with running(self.node, cache):
                self._loaded[place] = self.node.step.prepare(state), borrowed
        prepared, borrowed = self._loaded[place]

        def read(stored: Stored) -> Any:
            value = jobs.read(stored, start, stop)
            return value if members is None else value[members]

        inputs = {f: [(name, read(s)) for name, s in named] for f, named in view.inputs.items()}
        places = np.arange(start, stop) if members is None else members + start
        positions = None if self.offset is None else places + self.offset
        rows = Rows(len(places), inputs, borrowed, positions=positions, folder=self.folder)
        with running(self.node, cache):
            return calls.transform(self.node.step, rows, prepared)

    def _block_key(self, jobs: Jobs, start: int, stop: int) -> str:
        (view,) = self.views
        inputs = {
            name: [value_digest(jobs.read(stored, start, stop)) for _, stored in named]
            for name, named in view.inputs.items()
        }
        return digest(self.node.definition.key, view.constants(), inputs, stop - start)

    def _alike(self, values: Iterable[Value]) -> Iterator[Value]:
        expected = None
        for value in values:
            expected = expected or calls.form(value)
            if calls.form(value) != expected:
                raise differing(self.node, expected, calls.form(value))
            yield value


def differing(node: Node, first: str, second: str) -> FeaturekitError:
    return FeaturekitError(
        f"{node.who} must give the same columns for all rows, but it gave ({first}) for some and "
        f"({second}) for others. Learn the columns in `fit`, and state their dtypes.",
        node.site,
    )
