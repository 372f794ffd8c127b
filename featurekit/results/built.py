"""The fitted recipe of a build, whose state lies in a cache and whose code is the user's own."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace

import polars as pl

from featurekit.results.code import Code
from featurekit.results.columns import ColumnNames
from featurekit.results.fitted import FittedRecipe, Learned
from featurekit.scoring.decision import Decision
from featurekit.store.handle import InMemory, Readable
from featurekit.store.records import Manifest, Stored
from featurekit.store.writers import COLUMN


class Built(FittedRecipe):
    """`texts` gives the columns that `save` checks its file against. They are never saved."""

    def __init__(
        self, code: Code, learned: Learned, texts: Callable[[], Iterable[pl.Series]]
    ) -> None:
        super().__init__(code.plan, learned)
        self._code, self._texts = code, texts

    def packed(self) -> tuple[bytes, list[str]]:
        from featurekit.results.saved.saving import packed

        with self._lock:
            return packed(self, self._code, self._learned, self._texts())

    def in_memory(self) -> "Built":
        """The same, without any need of its cache."""

        def held(values: Mapping[str, Readable]) -> dict[str, Readable]:
            return {name: InMemory(value.read()) for name, value in values.items()}

        learned, texts = self._learned, list(self._texts())
        columns = replace(learned.columns, terms=held(learned.columns.terms))
        states = {name: held(state) for name, state in learned.states.items()}
        return Built(self._code, replace(learned, states=states, columns=columns), lambda: texts)

    def _running(self) -> AbstractContextManager[object]:
        return self._code.running()


def learned_of(
    manifest: Manifest,
    code: Code,
    opened: Callable[[Stored], Readable],
    columns: ColumnNames,
    decision: Decision | None,
) -> Learned:
    records, nodes = manifest.features | manifest.nested, code.plan.transformed
    lenders = [lender for node in nodes for of in node.fitted.values() for lender in of]
    states = {
        node.name: {name: opened(stored) for name, stored in records[node.name].state.items()}
        for node in [*nodes, *lenders]
    }
    id_type = manifest.splits[manifest.train].ids.schema[COLUMN]
    return Learned(
        manifest.reference,
        manifest.inputs or {},
        manifest.with_nan,
        id_type,
        states,
        columns,
        decision,
    )
