"""The fitted features of a build, applied to rows that it has not seen."""

from functools import cached_property
from typing import Any

import polars as pl

from featurekit.building.runner import Runner
from featurekit.core import calls
from featurekit.core.failures import explained
from featurekit.core.rows import Rows
from featurekit.core.values import Value
from featurekit.errors import FeaturekitError, shown_path
from featurekit.recipe.loading import Loaded
from featurekit.recipe.plan import Node
from featurekit.sources.splits import checked_frame


class NewRows:
    def __init__(self, loaded: Loaded, runner: Runner) -> None:
        self._plan, self._workspace = loaded.plan, loaded.workspace
        self._nodes = loaded.plan.transformed
        self._handles = {
            node: {name: runner.jobs.open(s) for name, s in runner.fit(node).state.items()}
            for node in loaded.plan.nodes.values()
        }
        columns = runner.tables.columns[loaded.plan.recipe.train]
        self._columns = {
            name: runner.jobs.open(columns[name]) for name in self._plan.feature_columns
        }
        self._files = loaded.files
        self._declared = {
            path: found
            for node in self._nodes
            for path, found in node.definition.reached.files.items()
        }
        self._states: dict[Node, dict[str, Any]] = {}
        self._prepared: dict[Node, Any] = {}

    def __call__(self, frame: Any) -> tuple[pl.Series, dict[str, Value]]:
        """The ids of the rows, and each feature's value for them."""
        id_column = self._plan.recipe.id
        table = checked_frame(frame, self._schema, id_column)
        if changed := self._files.changed(self._declared):
            raise FeaturekitError(
                f"{shown_path(changed)} has changed since this build. Build again."
            )
        computed: dict[Node, Value] = {}
        with self._workspace.running():
            for node in self._nodes:
                inputs = {
                    field: [
                        (s.name, computed[s] if isinstance(s, Node) else table[s.name])
                        for s in sources
                    ]
                    for field, sources in node.inputs.items()
                }
                borrowed = {f: [self._state(n) for n in nodes] for f, nodes in node.fitted.items()}
                rows = Rows(table.height, inputs, borrowed, folder=self._plan.folder)
                with explained(node.site, node.who):
                    if node not in self._prepared:
                        self._prepared[node] = node.step.prepare(self._state(node))
                    computed[node] = calls.transform(node.step, rows, self._prepared[node])
        ids = (
            table[id_column]
            if id_column and id_column in table
            else pl.int_range(table.height, eager=True)
        )
        return ids, {name: computed[n] for name, n in self._plan.features.items() if n.has_rows}

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        return {name: handle.read(0, 0).dtype for name, handle in self._columns.items()}

    def _state(self, node: Node) -> dict[str, Any]:
        if node not in self._states:
            self._states[node] = {name: h.read() for name, h in self._handles[node].items()}
        return self._states[node]
