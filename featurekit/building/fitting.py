"""A step's fits, from stored inputs to stored states."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.building import trials
from featurekit.building.fit_inputs import FitInputs
from featurekit.building.jobs import Jobs
from featurekit.building.running import running
from featurekit.building.transforming import View
from featurekit.core import calls
from featurekit.core.cuts import Hidden, shown_rows
from featurekit.core.step import State, overrides
from featurekit.engines.threads import on_threads, thread_count
from featurekit.errors import FeaturekitError
from featurekit.keys import generators
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node
from featurekit.sources.splits import EXTRA
from featurekit.store.handle import read_all
from featurekit.store.records import Entry, Stored

STATE, NAMES = "state/", "column names"
"""What the values of a fit's entry are called."""


@dataclass(frozen=True, eq=False)
class Fitting:
    key: str
    node: Node
    views: list[View]
    """The inputs in each split that it is fitted on."""
    counts: list[int]
    borrowed: dict[str, list[dict[str, Stored]]]
    labels: dict[str, Stored]
    amounts: bool | None
    extra: Stored | None
    folder: Path
    fold_of_row: NDArray[np.int16] | None
    held_out: Hidden
    is_tried: bool

    def members(self) -> NDArray[np.bool_]:
        """The rows to fit on."""
        assert self.fold_of_row is not None
        members = shown_rows(self.fold_of_row, self.held_out)
        if not members.any():
            raise FeaturekitError(
                f"{self.node.who} stacks more steps that use labels than the folds allow. "
                "Ask for more folds.",
                self.node.site,
            )
        return members

    def state(self, jobs: Jobs, scratch: Path, seen: Seen) -> State:
        if overrides(self.node.step, "fit_each"):
            return next(self.states_of([self], jobs, scratch, seen))
        node = self.node
        given = self._inputs(jobs, np.flatnonzero(self.members()) if self.held_out else None)
        partitioner = partial(given.partitions, jobs.executor, node, seen, scratch)
        with running(node, seen):
            before = self.is_tried and generators.global_states()
            state = self._fit(jobs, scratch, given, partitioner=partitioner)
            if self.is_tried:
                trials.require_repeatable(
                    lambda rows: self._fit(jobs, scratch, given.only(rows)),
                    given.count,
                    node.definition.keyed,
                    drew=generators.global_states() != before,
                )
        return state

    def states_of(
        self, alike: Sequence["Fitting"], jobs: Jobs, scratch: Path, seen: Seen
    ) -> Iterator[State]:
        """Fits that differ from this one only in their folds, by one call of `fit_each`."""
        assert self.fold_of_row is not None
        given, memberships = self._inputs(jobs, None), [each.members() for each in alike]
        context = self._context(jobs, scratch, given)
        states = calls.fit_each(
            self.node.step, given.count, given, memberships, self.fold_of_row, **context
        )
        for _ in alike:
            with running(self.node, seen):
                state = next(states)
            yield state

    def _inputs(self, jobs: Jobs, kept: NDArray[np.intp] | None) -> FitInputs:
        return FitInputs([view.opened(jobs).inputs for view in self.views], self.counts, kept)

    def _fit(self, jobs: Jobs, scratch: Path, given: FitInputs, **more: Any) -> State:
        with generators.rewound(self.node.definition.keyed.generators):
            context = self._context(jobs, scratch, given)
            return calls.fit(self.node.step, given.count, given, **context, **more)

    def _context(self, jobs: Jobs, scratch: Path, given: FitInputs) -> dict[str, Any]:
        def gathered(name: str, column: Stored) -> pl.Series:
            return pl.Series(name, given.gathered([jobs.open(column)]))

        labels = self.labels
        return {
            "fitted": {
                f: [read_all(jobs.open_all(s)) for s in of] for f, of in self.borrowed.items()
            },
            "labels": pl.DataFrame(map(gathered, labels, labels.values())) if labels else None,
            "classes": {name: jobs.classes(stored) for name, stored in labels.items()},
            "amounts": self.amounts,
            "extra": gathered(EXTRA, self.extra) if self.extra else None,
            "folder": self.folder,
            "scratch": Path(tempfile.mkdtemp(dir=scratch)),
            "by_fold": self.node.is_cross_fitted,
        }


@dataclass
class Batch:
    """Fits of one node, which are asked for in order. The first that is missing starts them all."""

    fits: list[Fitting]
    jobs: Jobs
    _coming: Iterator[tuple[Fitting, State]] = field(default_factory=lambda: iter(()))

    def __post_init__(self) -> None:
        self._scratch = self.jobs.session.scratch()
        self._tables: dict[str, tuple[Any, Any, Stored]] = {}

    def entry(self, fit: Fitting, seen: Seen) -> Entry:
        while (state := next((state for own, state in self._coming if own is fit), None)) is None:
            later = self.fits[self.fits.index(fit) + 1 :]
            missing = [fit, *(other for other in later if not self.jobs.find(other.key))]
            self._coming = zip(missing, self._states(missing, seen), strict=True)
        with running(fit.node, seen):
            names = fit.node.step.column_names(state)
            values = {f"{STATE}{name}": value for name, value in state.items()}
            values |= {} if names is None else {NAMES: pl.Series(names, dtype=pl.String)}
        return Entry(fit.key, {name: self._saved(name, value) for name, value in values.items()})

    def _saved(self, name: str, value: Any) -> Stored:
        """A table that all the folds share is written once."""
        if name in self._tables:
            same, copy, stored = self._tables[name]
            if value is same and copy.equals(value):
                return stored
        stored = self.jobs.session.save([value])
        if isinstance(value, pl.DataFrame) and len(self.fits) > 1:
            self._tables[name] = value, value.clone(), stored
        return stored

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _states(self, fits: list[Fitting], seen: Seen) -> Iterator[State]:
        first, given = fits[0], (self.jobs, self._scratch, seen)
        self._scratch.mkdir(exist_ok=True)
        are_alike = all((f.views, f.borrowed) == (first.views, first.borrowed) for f in fits)
        if are_alike and overrides(first.node.step, "fit_each"):
            yield from first.states_of(fits, *given)
            return
        first.node.definition.reached.forget_memos()  # Before any thread may.
        at_once = 3 * thread_count() if first.node.step.fits_on_threads() else 1
        for start in range(0, len(fits), at_once):
            yield from on_threads(lambda fit: fit.state(*given), fits[start : start + at_once])
