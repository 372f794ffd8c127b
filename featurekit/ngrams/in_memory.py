"""Partitions that stay in this process."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from featurekit.kernels import on_threads, thread_count
from featurekit.ngrams.learning import PARTITION_CHARACTERS
from featurekit.ngrams.reading import Documents, Reading


class InMemory:
    def __init__(self, documents: Documents, reading: Reading) -> None:
        self._parts, self._reading = reading.parts(documents, PARTITION_CHARACTERS), reading
        self.states: list[Any] = []

    def start(self, function: Callable[[Any], tuple[Any, Any]]) -> Iterator[Any]:
        self.states, results = map(
            list, zip(*self._reading.map(function, self._parts), strict=True)
        )
        return iter(results)

    def advance(
        self, function: Callable[[Any, Any], tuple[Any, Any]], arguments: Iterable[Any]
    ) -> Iterator[Any]:
        def run(job: tuple[int, Any]) -> Any:
            self.states[job[0]], result = function(self.states[job[0]], job[1])
            return result

        jobs = enumerate(arguments)
        while wave := list(islice(jobs, thread_count())):
            yield from on_threads(run, wave)
