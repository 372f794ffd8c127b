"""Where a step's work on blocks and partitions is done."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from featurekit.building.running import running
from featurekit.engines.partitions import LocalPartitions, Partitions
from featurekit.engines.threads import thread_count
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node


class Executor(Protocol):
    def width(self) -> int:
        """How many partitions it can work on at once."""

    def map(
        self, node: Node, function: Callable[[Any], Any], items: Iterable[Any], seen: Seen
    ) -> Iterator[Any]:
        """Results in order, with only a few of them held at a time."""

    def partitions(
        self,
        node: Node,
        seen: Seen,
        places: Sequence[Any],
        folder: Path,
        read: Callable[[Any], Any],
        threaded: bool,
    ) -> Partitions: ...


class ThisProcess:
    def width(self) -> int:
        return thread_count()

    def map(
        self, node: Node, function: Callable[[Any], Any], items: Iterable[Any], seen: Seen
    ) -> Iterator[Any]:
        def run(item: Any) -> Any:
            with running(node, seen):
                return function(item)

        return map(run, items)

    def partitions(
        self,
        node: Node,
        seen: Seen,
        places: Sequence[Any],
        folder: Path,
        read: Callable[[Any], Any],
        threaded: bool,
    ) -> Partitions:
        return LocalPartitions(places, read, threaded, folder)
