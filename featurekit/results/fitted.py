"""A fitted recipe: features with their state and their input types, and no data."""

import io
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

import featurekit
from featurekit.core import calls, forks
from featurekit.core.values import Value, stacked
from featurekit.errors import FeaturekitError, pointing_at, printable
from featurekit.recipe.plan import Node, Plan
from featurekit.results.columns import ColumnNames
from featurekit.results.display import one_line
from featurekit.results.split import NO_MODEL, Split, chosen
from featurekit.scoring.decision import Decision
from featurekit.scoring.submission import submission
from featurekit.sources.conversion import dtype_named
from featurekit.sources.new_rows import Expected, NewRows, read_new
from featurekit.store import blocks
from featurekit.store.handle import InMemory, Readable, read_all
from featurekit.store.records import MODEL


@dataclass(frozen=True)
class Learned:
    """All that a build adds to its plan."""

    build: str
    inputs: dict[str, str]
    """The dtype of each source column that the features read."""
    with_nan: list[str]
    id_type: str
    states: Mapping[str, Mapping[str, Readable]]
    """By node, for those that `transform` needs."""
    columns: ColumnNames
    decision: Decision | None


class FittedRecipe(ABC):
    """Gives new rows the features of one build. It never fits, and pickles by value.

    Calls from several threads take turns, since a step need not be safe on threads.
    """

    def __init__(self, plan: Plan, learned: Learned) -> None:
        self._plan, self._learned = plan, learned
        self._prepared: dict[Node, calls.Prepared] = {}
        self._states: dict[Node, dict[str, Any]] = {}
        self._lock = threading.RLock()

    @property
    def id(self) -> str:
        """The build that it comes from, as `name@id`."""
        return self._learned.build

    @property
    def names(self) -> list[str]:
        """The features that have rows, in the recipe's order."""
        return [name for name in self._learned.columns.forms if name != MODEL]

    @property
    def outputs(self) -> list[str]:
        """Those, and the model's predictions."""
        return list(self._learned.columns.forms)

    @property
    def classes(self) -> dict[str, list[Any]]:
        """As on `Features`."""
        return self._learned.decision.classes() if self._learned.decision else {}

    @property
    def id_column(self) -> str | None:
        return self._plan.recipe.id

    @property
    def inputs(self) -> dict[str, pl.DataType]:
        """The columns that new rows need, with the types that they had in the build."""
        return dict(self._types)

    def feature_names(self, *names: str) -> list[str]:
        """What each column of `matrix(*names)` is."""
        return self._learned.columns(*names)

    def transform(self, rows: Any, only: str | Sequence[str] | None = None) -> Split:
        """The features of new rows: a frame, `fk.read(...)`, a dict, or a list of dicts.

        only: compute just these features, for which the rows need just the columns that they read.
        """
        ids, parts = self.in_blocks(rows, only)
        first, *rest = parts
        outputs = {}
        for name, value in first.items():
            with pointing_at(self._plan.nodes[name].site, self._plan.nodes[name].who):
                alike = calls.alike([value, *(part[name] for part in rest)])
                outputs[name] = InMemory(stacked(list(alike)) if rest else value)
        return Split("new", len(ids), InMemory(ids), outputs, self._learned.columns, {})

    def predict(self, rows: Any) -> pl.DataFrame:
        """The ids of new rows, and what the recipe's model predicts for them."""
        if (decision := self._learned.decision) is None:
            raise FeaturekitError(NO_MODEL)
        ids, parts = self.in_blocks(rows, MODEL)
        table = stacked([part[MODEL] for part in parts])
        return submission(decision, ids.name, ids, table)

    def in_blocks(
        self, rows: Any, only: str | Sequence[str] | None = None
    ) -> tuple[pl.Series, Iterator[dict[str, Value]]]:
        """The ids of new rows, and their features for one block of rows after another."""
        forks.require_queries("transform")
        names = self.names if only is None else [only] if isinstance(only, str) else list(only)
        features = [self._plan.nodes[n] for n in chosen(tuple(names), dict.fromkeys(self.outputs))]
        nodes, columns = self._plan.needed_for(features)
        types = {name: self._types[name] for name in columns}
        expected = Expected(types, self._learned.with_nan, self._plan.recipe.id, self._id_type)
        new = read_new(rows, expected, self._plan.folder)
        return new.ids, self._blocks(new, nodes, features)

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write one file, which `fk.restore` opens anywhere.

        It prints and returns a note on each step that has to keep something of the fitted rows.
        """
        from featurekit.results.saved.archive import write_file

        content, notes = self.packed()
        write_file(Path(path).expanduser(), content)
        return _said(notes)

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        content, notes = self.packed()
        _said(notes)
        return content

    def __reduce__(self) -> tuple[Any, ...]:
        return featurekit.restore, (io.BytesIO(self.to_bytes()),)

    @abstractmethod
    def packed(self) -> tuple[bytes, list[str]]:
        """The content of its file, and the notes on it."""

    @abstractmethod
    def _running(self) -> AbstractContextManager[object]:
        """What the recipe's code needs around it."""

    def _blocks(
        self, new: NewRows, nodes: list[Node], features: list[Node]
    ) -> Iterator[dict[str, Value]]:
        for start, stop in blocks.spans(len(new), blocks.rows_in_block(len(new), new.size())):
            table = new.block(start, stop)
            computed: dict[Node, Value] = {}
            with self._lock, self._running():
                for node in nodes:
                    with node.explained():
                        inputs = node.inputs_among(computed, table)
                        computed[node] = self._ready(node).transform(stop - start, inputs)
            yield {node.name: computed[node] for node in features}

    def _ready(self, node: Node) -> calls.Prepared:
        if node not in self._prepared:
            borrowed = {field: list(map(self._state, of)) for field, of in node.fitted.items()}
            self._prepared[node] = calls.Prepared(
                node.step, self._state(node), borrowed, self._plan.folder
            )
        return self._prepared[node]

    def _state(self, node: Node) -> dict[str, Any]:
        if node not in self._states:
            if node.name not in self._learned.states:
                raise FeaturekitError(f"{self.id} has no state for it. Build the recipe again.")
            self._states[node] = read_all(self._learned.states[node.name])
        return self._states[node]

    @cached_property
    def _types(self) -> dict[str, pl.DataType]:
        return {name: dtype_named(text) for name, text in self._learned.inputs.items()}

    @cached_property
    def _id_type(self) -> pl.DataType:
        return dtype_named(self._learned.id_type)

    def __repr__(self) -> str:
        reads = ", ".join(f"{name} ({dtype})" for name, dtype in self._learned.inputs.items())
        return one_line(f"FittedRecipe {self.id}: {', '.join(self.names)}, from {reads}", 2000)


def _said(notes: list[str]) -> list[str]:
    for note in notes:
        print(printable(f"featurekit: in the saved recipe, {note}"), file=sys.stderr)
    return notes
