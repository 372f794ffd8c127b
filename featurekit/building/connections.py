"""What a build may use beyond this machine. Neither is reached unless there is work to do."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from featurekit.building.executor import Executor, ThisProcess
from featurekit.store.records import Entry
from featurekit.store.remote.pull import fetch
from featurekit.store.remote.remote import Remote
from featurekit.store.session import Session


@dataclass
class Connections:
    dask: Any = None
    remote: str | os.PathLike[str] | None = None
    progress: bool = False
    _open: ExitStack = field(default_factory=ExitStack)

    def executor(self, session: Session) -> Executor:
        if self.dask is None:
            return ThisProcess()
        from featurekit.building.dask.cluster import connected

        return self._open.enter_context(connected(self.dask, session.store.root, session.scratch()))

    def fetch(self, session: Session, key: str) -> Entry | None:
        return fetch(self._shared, session, key, self.progress) if self._shared else None

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _shared(self) -> Remote | None:
        return None if self.remote is None else Remote(self.remote)
