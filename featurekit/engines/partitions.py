"""Rows in partitions whose results merge. Threads, disk and a cluster are then one code path."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.threads import on_threads, thread_count

Arrays: TypeAlias = tuple[NDArray[Any], ...]
Start: TypeAlias = Callable[[Any], tuple[Arrays, Any]]
Advance: TypeAlias = Callable[[Arrays, Any], tuple[Arrays, Any]]

KEPT_IN_MEMORY = 256 << 20


class Partitions(Protocol):
    """Each partition has arrays of its own, which stay wherever the work is done.

    A function gives the new arrays and a result, and edits no old array, so it may run twice.
    Results come in the order of the rows.
    """

    def start(self, function: Start, /) -> Iterator[Any]:
        """Call `function` with the rows of each partition."""

    def advance(self, function: Advance, arguments: Iterable[Any], /) -> Iterator[Any]:
        """Call `function` with the arrays of each partition, and an argument of its own."""


class LocalPartitions:
    """In this process. With a `folder`, the arrays past KEPT_IN_MEMORY wait there."""

    def __init__(
        self,
        places: Sequence[Any],
        read: Callable[[Any], Any] = lambda rows: rows,
        threaded: bool = True,
        folder: Path | None = None,
    ) -> None:
        self._places, self._read, self._folder = places, read, folder
        self._at_once = thread_count() if threaded else 1
        self._arrays: list[list[NDArray[Any] | Path]] = [[] for _ in places]

    def arrays(self, partition: int) -> Arrays:
        return tuple(np.load(a) if isinstance(a, Path) else a for a in self._arrays[partition])

    def start(self, function: Start) -> Iterator[Any]:
        return self.advance(lambda _, place: function(self._read(place)), self._places)

    def advance(self, function: Advance, arguments: Iterable[Any]) -> Iterator[Any]:
        def run(job: tuple[int, Any]) -> Any:
            before = self.arrays(job[0])
            after, result = function(before, job[1])
            self._keep(job[0], before, after)
            return result

        jobs = enumerate(arguments)
        while wave := list(islice(jobs, self._at_once)):
            yield from on_threads(run, wave)

    def _keep(self, partition: int, before: Arrays, after: Arrays) -> None:
        kept: list[NDArray[Any] | Path] = list(after)
        # The partitions are about alike, so the first so many of them fit.
        if self._folder and sum(a.nbytes for a in after) * (partition + 1) > KEPT_IN_MEMORY:
            for place, array in enumerate(after):
                kept[place] = path = self._folder / f"partition {id(self)} {partition} {place}.npy"
                was_there = place < len(before) and isinstance(self._arrays[partition][place], Path)
                if not (was_there and array is before[place]):
                    np.save(path, array)
        self._arrays[partition] = kept
