"""Getting an entry by its key: from a store that has it, or by computing it once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from featurekit.building.connections import Connections
from featurekit.building.executor import Executor
from featurekit.building.progress import Progress
from featurekit.store.handle import Handle
from featurekit.store.records import Entry, Stored
from featurekit.store.session import Session, is_sound
from featurekit.store.store import Store

SOURCES = "(sources)"


class NotBuilt(Exception):
    """In a dry run: this would have to be computed."""


@dataclass
class Activity:
    """What a build did for one node."""

    computed: list[str] = field(default_factory=list)
    seconds: float = 0
    fetched: bool = False
    damaged: bool = False
    new_rows: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class Jobs:
    """With `shelf`, that store is only read, and all that is computed goes to the session's."""

    def __init__(
        self, session: Session, progress: Progress, shelf: Store | None, connections: Connections
    ) -> None:
        self._connections = connections
        self.session, self.progress, self._shelf = session, progress, shelf
        self.entries: dict[str, Entry] = {}
        self.activity: dict[str, Activity] = {}
        self._handles: dict[tuple[str, str], Handle] = {}
        self._classes: dict[str, pl.Series] = {}

    @cached_property
    def executor(self) -> Executor:
        return self._connections.executor(self.session)

    def obtain(self, key: str, name: str, part: str, compute: Callable[[], Entry] | None) -> Entry:
        """The entry of `key`. Without `compute`, a missing one raises NotBuilt."""
        activity = self.activity.setdefault(name, Activity())
        entry = self.entries.get(key) or self.find(key)
        if entry is None:
            activity.damaged |= self.shelf.path("entries", f"{key}.json").exists()
            if compute is None:
                activity.computed.append(part)
                raise NotBuilt
            waiting = f"{name}: waiting for another build"
            with self.session.computing(key, lambda: self.progress.show(waiting)):
                entry = self.find(key)
                if entry is None and name != SOURCES:
                    entry = self._connections.fetch(self.session, key)
                    activity.fetched |= entry is not None
                if entry is None:
                    self.progress.show(f"{name}: {part}")
                    started = time.perf_counter()
                    entry = compute()
                    self.session.add(entry)
                    activity.computed.append(part)
                    activity.seconds += time.perf_counter() - started
        self.entries[key] = entry
        return entry

    @property
    def shelf(self) -> Store:
        """Where entries are looked for."""
        return self._shelf or self.session.store

    def fetch(self, key: str) -> None:
        self._connections.fetch(self.session, key)

    def keep(self, key: str) -> None:
        """Count an entry as the build's if it is there, for `gc` to keep and `push` to take."""
        if entry := self.shelf.entry(key):
            self.session.claim(f"{key}.json", *(stored.file for stored in entry.values.values()))
            self.entries[key] = entry

    def find(self, key: str) -> Entry | None:
        if self._shelf and (entry := self._shelf.entry(key)) and is_sound(self._shelf, entry):
            return entry
        return self.session.find(key)

    def open(self, stored: Stored) -> Handle:
        if (stored.file, stored.kind) not in self._handles:
            store = self.session.store
            if self._shelf and not store.path("objects", stored.file).exists():
                store = self._shelf
            self._handles[stored.file, stored.kind] = store.open(stored, "an entry")
        return self._handles[stored.file, stored.kind]

    def open_all(self, values: dict[str, Stored]) -> dict[str, Handle]:
        return {name: self.open(stored) for name, stored in values.items()}

    def read(self, stored: Stored, start: int = 0, stop: int | None = None) -> Any:
        return self.open(stored).read(start, stop)

    def classes(self, labels: Stored) -> pl.Series:
        if labels.file not in self._classes:
            self._classes[labels.file] = self.read(labels).unique().sort()
        return self._classes[labels.file].clone()


def contents(values: Sequence[Stored]) -> list[str]:
    return [f"{stored.kind} {stored.content}" for stored in values]
