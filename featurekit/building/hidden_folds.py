"""What `split.cv` reads: from the cache if it was asked for before, and else computed now."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from featurekit.core.digests import digest
from featurekit.errors import refuse
from featurekit.store.handle import Readable
from featurekit.store.records import DamagedError, Manifest
from featurekit.store.store import Store

if TYPE_CHECKING:
    from featurekit.results.code import Code


@dataclass(frozen=True)
class HiddenFolds:
    store: Store
    manifest: Manifest
    code: Callable[[], Code]

    def __call__(self, names: Sequence[str], fold: int) -> dict[str, Readable]:
        """The training rows of these features, made without any label of that fold."""
        # The entries stand for the code and the inputs of every feature, so no code need run.
        keys = {
            name: digest("cv", self.manifest.entries, self._rows_of(name), name, fold)
            for name in names
        }
        found: dict[str, Readable] = {}
        for name, key in keys.items():
            with suppress(DamagedError):
                if entry := self.store.entry(key):
                    found[name] = self.store.open(entry.values["rows"], "")
        if missing := {name: key for name, key in keys.items() if name not in found}:
            from featurekit.building.validation import computed

            found |= computed(self.store, self.manifest, self.code(), fold, missing)
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has neither the cache nor the code, so it holds only a refusal."""
        return partial, (refuse, "cv needs the cache, so call it on what fk.load returns.")

    def _rows_of(self, name: str) -> str:
        return self.manifest.features[name].outputs[self.manifest.train].content
