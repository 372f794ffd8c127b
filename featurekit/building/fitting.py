"""A step's `fit`, from stored inputs to stored state."""

import shutil
import tempfile
from dataclasses import dataclass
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
from featurekit.core.step import State
from featurekit.keys import generators
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node
from featurekit.sources.splits import EXTRA
from featurekit.store.handle import read_all
from featurekit.store.records import Entry, Stored

STATE, NAMES = "state/", "column names"
"""What the values of a fit's entry are called."""


@dataclass(frozen=True)
class Fitting:
    node: Node
    views: list[View]
    """The inputs in each split that it is fitted on."""
    counts: list[int]
    borrowed: dict[str, list[dict[str, Stored]]]
    labels: dict[str, Stored]
    extra: Stored | None
    folder: Path

    def run(
        self, key: str, jobs: Jobs, kept: NDArray[np.intp] | None, is_tried: bool, seen: Seen
    ) -> Entry:
        """`kept` is the rows to fit on, if some folds are hidden."""
        node, scratch = self.node, jobs.session.scratch()
        scratch.mkdir()
        given = FitInputs([view.opened(jobs).inputs for view in self.views], self.counts, kept)
        partitioner = partial(given.partitions, jobs.executor, node, seen, scratch)
        with running(node, seen):
            before = is_tried and generators.global_states()
            state = self._fit(jobs, scratch, given, partitioner=partitioner)
            if is_tried:
                trials.require_repeatable(
                    lambda rows: self._fit(jobs, scratch, given.only(rows)),
                    given.count,
                    node.definition.keyed,
                    drew=generators.global_states() != before,
                )
            names = node.step.column_names(state)
            values = {f"{STATE}{name}": value for name, value in state.items()}
            values |= {} if names is None else {NAMES: pl.Series(names, dtype=pl.String)}
        entry = Entry(key, jobs.save_all(values))
        shutil.rmtree(scratch, ignore_errors=True)
        return entry

    def _fit(self, jobs: Jobs, scratch: Path, given: FitInputs, **more: Any) -> State:
        def gathered(name: str, column: Stored) -> pl.Series:
            return pl.Series(name, given.gathered([jobs.open(column)]))

        labels = self.labels
        with generators.rewound(self.node.definition.keyed.generators):
            return calls.fit(
                self.node.step,
                given.count,
                given,
                fitted={
                    f: [read_all(jobs.open_all(s)) for s in of] for f, of in self.borrowed.items()
                },
                labels=pl.DataFrame(map(gathered, labels, labels.values())) if labels else None,
                classes={
                    name: jobs.read(stored).unique().sort() for name, stored in labels.items()
                },
                extra=gathered(EXTRA, self.extra) if self.extra else None,
                folder=self.folder,
                scratch=Path(tempfile.mkdtemp(dir=scratch)),
                by_fold=self.node.is_cross_fitted,
                **more,
            )
