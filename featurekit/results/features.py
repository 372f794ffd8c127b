"""A build, read back."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from featurekit.errors import FeaturekitError, choices, quoted, refuse, shown_path
from featurekit.results import describe
from featurekit.results.columns import ColumnNames
from featurekit.results.display import Summary
from featurekit.results.outcome import Outcome
from featurekit.results.split import NO_MODEL, HiddenFolds, Split, chosen
from featurekit.store.handle import Readable
from featurekit.store.records import MODEL, DamagedError, Manifest, Run, Stored
from featurekit.store.store import Store

if TYPE_CHECKING:
    from featurekit.results.code import Code
    from featurekit.results.fitted import FittedRecipe
    from featurekit.results.validation import Validation
    from featurekit.scoring.decision import Contest, Decision

_ROWS_SEARCHED = 100_000


class Features(Mapping[str, Split]):
    """The splits of one build, by name. Its files are open, so `gc` cannot take them away.

    A pickle of it holds every value, and needs no cache.
    """

    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        run: Run | None,
        code: Callable[[], Code],
        hidden_folds: HiddenFolds,
        outcome: Outcome | None = None,
    ) -> None:
        self.manifest, self.run = manifest, run
        self._hidden_folds = hidden_folds
        self.cache: Path = store.root
        self.outcome = outcome
        """From `fk.build`: what was built, and why."""
        self._make_fitted: Callable[[], FittedRecipe] = partial(self._built, code)
        self._handles: dict[tuple[str, str], Readable] = {
            (stored.file, stored.kind): store.open(stored, f"{whose} of {manifest.reference}")
            for whose, stored in manifest.files()
        }
        # Only new rows need these, so a build that lacks one still loads.
        for stored in (s for record in manifest.nested.values() for s in record.state.values()):
            with suppress(DamagedError):
                self._handles[stored.file, stored.kind] = store.open(stored, manifest.reference)
        with_rows = {name: f for name, f in manifest.features.items() if f.outputs}
        self._columns = ColumnNames(
            {name: f.outputs[manifest.train] for name, f in with_rows.items()},
            {name: self._open(f.column_names) for name, f in with_rows.items() if f.column_names},
        )

    @property
    def id(self) -> str:
        """The build's name and the hash of its outputs, as `fk.load` takes them."""
        return self.manifest.reference

    @property
    def names(self) -> list[str]:
        """The features, in the recipe's order."""
        return [name for name in self.manifest.features if name != MODEL]

    def __getitem__(self, split: str) -> Split:
        if split not in self.manifest.splits:
            raise _NoSuchSplit(
                f"there is no split {quoted(split)}. {choices(str(split), self, 'splits')}"
            )
        record, features = self.manifest.splits[split], self.manifest.features
        return Split(
            split,
            record.ids.shape[0],
            self._open(record.ids),
            {n: self._open(features[n].outputs[split]) for n in self.names if features[n].outputs},
            self._columns,
            {name: self._open(stored) for name, stored in record.target.items()},
            self._open(record.folds) if record.folds else None,
            self._open(record.extra) if record.extra else None,
            self.manifest.using_labels(),
            self._hidden_folds,
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.manifest.splits)

    def __len__(self) -> int:
        return len(self.manifest.splits)

    def feature_names(self, *names: str) -> list[str]:
        """What each column of `matrix(*names)` is.

        With several features, the terms of a matrix get `feature:` before them, and so does a
        table's column whose name another one has, so that no two names are the same.
        """
        return self._columns(*names)

    def state(self, name: str, part: str | None = None) -> Any:
        """What a step learned: a dict of tables, arrays and plain values, or one `part` of it."""
        state = self.manifest.features[chosen((name,), self.manifest.features)[0]].state
        if part is None:
            return {key: self._open(stored).read() for key, stored in state.items()}
        if part not in state:
            known = choices(part, state, "parts")
            raise FeaturekitError(f"the state of {quoted(name)} has no {quoted(part)}. {known}")
        return self._open(state[part]).read()

    @cached_property
    def fitted(self) -> FittedRecipe:
        """The features with their state and input types, and no data.

        After `fk.load`, this runs the recipe's file, which must still have the build's keys.
        """
        return self._make_fitted()

    def transform(self, rows: Any, only: str | Sequence[str] | None = None) -> Split:
        """Apply this build's state to a frame, `fk.read(...)`, a dict, or a list of dicts."""
        return self.fitted.transform(rows, only)

    def predict(self, rows: Any = "test") -> pl.DataFrame:
        """The submission of the recipe's model: for a split by its name, or for new rows."""
        if not isinstance(rows, str):
            return self.fitted.predict(rows)
        from featurekit.scoring.submission import submission

        ids = self._open(self.manifest.splits[self[rows].name].ids).read()
        return submission(self._decision, self.manifest.id_column, ids, self._predictions(rows))

    @property
    def classes(self) -> dict[str, list[Any]]:
        """With a model: each target's values in order. Of two, the later is positive."""
        return self._decision.classes()

    def score(self) -> Validation:
        """How the recipe's model does on each fold, with all of it made without that fold."""
        from featurekit.results.validation import validated

        train = self[self.manifest.train]
        return validated(self._contest, self._decision, train._cuts(0), ~train.extra)

    @cached_property
    def _contest(self) -> Contest:
        from featurekit.scoring.decision import Contest

        train = self.manifest.train
        labels = {n: self._open(s).read() for n, s in self.manifest.splits[train].target.items()}
        return Contest.of(pl.DataFrame(labels), self._predictions(train), self.manifest.task)

    @cached_property
    def _decision(self) -> Decision:
        return self._contest.decision((~self[self.manifest.train].extra).nonzero()[0])

    def _predictions(self, split: str) -> pl.DataFrame:
        if MODEL not in self.manifest.features:
            raise FeaturekitError(NO_MODEL)
        return pl.DataFrame(self._open(self.manifest.features[MODEL].outputs[split]).read())

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write the fitted recipe as one file, for `fk.restore`.

        It prints and returns a note on each step that has to keep something of the fitted rows.
        """
        return self.fitted.save(path)

    def __getstate__(self) -> dict[str, Any]:
        """Rows are worth having even where the code for new ones cannot come along."""
        make: Callable[[], FittedRecipe]
        try:
            make = partial(_restored, self.fitted.packed()[0])
        except FeaturekitError as error:
            make = partial(refuse, str(error))
        return {k: v for k, v in vars(self).items() if k != "fitted"} | {"_make_fitted": make}

    def _built(self, find_code: Callable[[], Code]) -> FittedRecipe:
        from featurekit.results.built import Built, learned_of

        code = find_code()
        decision = self._decision if MODEL in self.manifest.features else None
        learned = learned_of(self.manifest, code, self._open, self._columns, decision)
        return Built(code, learned, partial(_texts, self.cache, self.manifest))

    def _open(self, stored: Stored) -> Readable:
        held = self._handles.get((stored.file, stored.kind))
        return held or Store(self.cache).open(stored, self.id)

    def _summary(self) -> Summary:
        splits = ", ".join(
            f"{n} ({s.ids.shape[0]:,} rows)" for n, s in self.manifest.splits.items()
        )
        rows = [
            [
                name,
                feature.lineage.step,
                describe.shape(feature),
                describe.size(describe.bytes_of(feature)),
                ", ".join(feature.state),
            ]
            for name, feature in self.manifest.features.items()
        ]
        headings = ["feature", "step", "shape", "size", "state"]
        data = [f"data: {shown_path(self.run.data)}"] if self.run and self.run.data else []
        data = [f"{data[0]} (the sample)"] if data and self.run and self.run.is_sample else data
        own = self.run.defaults | self.run.changed if self.run else {}
        values = [f"{name}={value}" for name, value in (own or self.manifest.parameters).items()]
        facts = data + [f"parameters: {', '.join(values)}"] * bool(values)
        return Summary(f"Features {self.id}: {splits}", headings, rows, facts)

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)


class _NoSuchSplit(FeaturekitError, KeyError):
    pass


def _texts(cache: Path, manifest: Manifest) -> Iterator[pl.Series]:
    """The build's columns of text, as they came and as its features made them."""
    store = Store(cache)
    sources = [entry for entry in map(store.entry, manifest.entries) if entry and entry.is_sources]
    records = [*manifest.features.values(), *manifest.nested.values()]
    for values in [*(entry.values for entry in sources), *(record.outputs for record in records)]:
        for stored in values.values():
            if "String" in stored.schema.values() and store.holds(stored):
                yield store.open(stored, "").read(0, _ROWS_SEARCHED)


def _restored(content: bytes) -> FittedRecipe:
    from featurekit.results.saved.restoring import restore

    return restore(io.BytesIO(content))
