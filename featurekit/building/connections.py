"""What a build may use beyond this machine. Neither is reached unless there is work to do."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from featurekit.building.executor import Executor, ThisProcess
from featurekit.store.records import Entry
from featurekit.store.session import Session

if TYPE_CHECKING:
    from featurekit.store.remote.remote import Remote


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
        if self.remote is None:
            return None
        from featurekit.store.remote.pull import fetch

        return fetch(self._shared, session, key, self.progress)

    def close(self) -> None:
        self._open.close()

    @cached_property
    def _shared(self) -> "Remote":
        from featurekit.store.remote.remote import Remote

        assert self.remote is not None
        return Remote(self.remote)
