"""A build, read back."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import values
from featurekit.errors import FeaturekitError, choices, printable, quoted, shown_path
from featurekit.results import describe
from featurekit.results.display import Summary
from featurekit.results.outcome import Outcome
from featurekit.results.split import InMemory, Split, chosen
from featurekit.store import origins
from featurekit.store.handle import Handle
from featurekit.store.records import Manifest, Stored
from featurekit.store.store import Store

NewRows = Callable[[Any], tuple[pl.Series, dict[str, values.Value]]]


class Features(Mapping[str, Split]):
    """The splits of one build, by name. Its files are open, so `gc` cannot take them away."""

    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        new_rows: NewRows | None = None,
        outcome: Outcome | None = None,
    ) -> None:
        self.manifest = manifest
        self.cache: Path = store.root
        self.outcome = outcome
        """From `fk.build`: what was built, and why."""
        self._new_rows = new_rows
        self._handles: dict[tuple[str, str], Handle] = {
            (stored.file, stored.kind): store.open(stored, f"{whose} of {manifest.reference}")
            for whose, stored in manifest.files()
        }

    @property
    def id(self) -> str:
        """The build's name and the hash of its outputs, as `fk.load` takes them."""
        return self.manifest.reference

    @property
    def names(self) -> list[str]:
        """The features, in the recipe's order."""
        return list(self.manifest.features)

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
            {name: self._open(f.outputs[split]) for name, f in features.items() if f.outputs},
            self.feature_names,
            {name: self._open(stored) for name, stored in record.target.items()},
            self._open(record.folds) if record.folds else None,
            self._open(record.extra) if record.extra else None,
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
        with_rows = {name: f for name, f in self.manifest.features.items() if f.outputs}
        columns: list[tuple[str, str, bool]] = []
        for name in chosen(names, with_rows):
            feature = with_rows[name]
            stored = next(iter(feature.outputs.values()))
            if feature.column_names:
                terms = self._open(feature.column_names).read()
                columns += [(name, term, len(names) > 1) for term in terms.to_list()]
            elif stored.kind in ("column", "table"):
                own = [name] if stored.kind == "column" else stored.schema
                columns += [(name, column, False) for column in own]
            else:
                columns += [(name, f"{name}_{i}", False) for i in range(stored.shape[1])]
        shared = Counter(column for _, column, prefixed in columns if not prefixed)
        return [
            f"{name}:{column}" if prefixed or shared[column] > 1 else column
            for name, column, prefixed in columns
        ]

    def state(self, name: str, part: str | None = None) -> Any:
        """What a step learned: a dict of tables, arrays and plain values, or one `part` of it."""
        state = self.manifest.features[chosen((name,), self.manifest.features)[0]].state
        if part is None:
            return {key: self._open(stored).read() for key, stored in state.items()}
        if part not in state:
            known = choices(part, state, "parts")
            raise FeaturekitError(f"the state of {quoted(name)} has no {quoted(part)}. {known}")
        return self._open(state[part]).read()

    def transform(self, frame: Any) -> Split:
        """Apply the fitted features to new rows: a polars frame, lazy or not, or a pandas frame."""
        if self._new_rows is None:
            raise FeaturekitError(
                "transform needs the recipe's code, which fk.load does not run. Call it on what "
                "fk.build returns; that is quick when nothing has changed."
            )
        ids, outputs = self._new_rows(frame)
        in_memory = {name: InMemory(value) for name, value in outputs.items()}
        return Split("new", len(ids), InMemory(ids), in_memory, self.feature_names, {})

    def _open(self, stored: Stored) -> Handle:
        return self._handles[stored.file, stored.kind]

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
        return Summary(f"Features {self.id}: {splits}", headings, rows)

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


def load(build: str, cache: str | os.PathLike[str] | None = None) -> Features:
    """Open the latest build of a name, or one exact build such as "vkcup@3f9a1c".

    It computes nothing, needs no source data and runs no recipe. The latest build is refused if
    its recipe or data are still on disk and have changed since.
    """
    store = Store(cache)
    if "@" in build:
        return _opened(store, build)
    latest = store.latest(build)
    if changed := origins.changed(store, latest.origins):
        raise FeaturekitError(
            printable(
                f"{', '.join(map(shown_path, changed))} changed after {build} was built. Bring it "
                f"up to date with `{latest.command}`, or load it as it was with "
                f'fk.load("{build}@{latest.id}").'
            )
        )
    try:
        return _opened(store, f"{build}@{latest.id}")
    except (FeaturekitError, FileNotFoundError):
        if store.latest(build).id == latest.id:
            raise
        return load(build, cache)  # A newer build came, and `gc` took this one as it opened.


def _opened(store: Store, reference: str) -> Features:
    features = Features(store, store.manifest(reference))
    if any(stored.kind == "sparse" for _, stored in features.manifest.files()):
        import scipy.sparse  # noqa: F401 (so that the first matrix opens as fast as the next)
    return features
