"""A step's blocks and partitions as tasks of dask.distributed.

A task names its rows, and reads them from the cache. So it is small, and Dask can run it again
when a worker dies. Only this process writes to the cache.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

from featurekit.building.dask import pickling
from featurekit.engines.partitions import Advance, Partitions, Start
from featurekit.errors import FeaturekitError, lacking, quoted
from featurekit.keys.watching import Seen, stamp_of
from featurekit.recipe.plan import Node

_WAIT_SECONDS = 30
_one_at_a_time = threading.Lock()
"""A task uses all its worker's cores, and has the process's modules to itself."""


@contextmanager
def connected(dask: Any, cache: Path, scratch: Path) -> Iterator["Cluster"]:
    """`dask` is a scheduler's address, or a client, which is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise lacking("dask", "a cluster") from None
    with ExitStack() as stack:
        try:
            client, connect = dask, cast(Any, Client)
            if not isinstance(dask, Client):
                client = stack.enter_context(connect(dask, set_as_default=False))
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise FeaturekitError(
                f"cannot use the Dask cluster at {quoted(dask)}: {error}"
            ) from None
        scratch.touch()
        for worker, sees in client.run(Path.exists, scratch).items():
            if not sees:
                raise FeaturekitError(
                    f"the worker {worker} does not see the cache {cache}. Put the cache on a file "
                    "system that the workers have at the same path."
                )
        yield Cluster(client)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def width(self) -> int:
        return max(1, len(self._client.nthreads()))

    def map(
        self, node: Node, function: Callable[[Any], Any], items: Iterable[Any], seen: Seen
    ) -> Iterator[Any]:
        submit = self.submitter(node, function)
        return self.results(node, map(submit, items), seen)

    def partitions(
        self,
        node: Node,
        seen: Seen,
        places: Sequence[Any],
        folder: Path,
        read: Callable[[Any], Any],
        threaded: bool,
    ) -> Partitions:
        return _OnWorkers(self, node, seen, places, read)

    def submitter(self, node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
        # As a task's result, and not scattered, it outlives the worker that holds it.
        shipment = self._client.submit(bytes, pickling.packed(node, function), pure=False)
        return partial(self._client.submit, _run, shipment, pure=False)

    def second_of(self, pair: Any) -> Any:
        return self._client.submit(_second, pair, pure=False)

    def results(self, node: Node, futures: Iterable[Any], seen: Seen) -> Iterator[Any]:
        """Submits as it goes, so that results do not pile up faster than they are stored."""
        waiting: deque[Any] = deque()
        ahead = 2 * self.width()
        for future in futures:
            waiting.append(future)
            if len(waiting) > ahead:
                yield self._result(node, waiting.popleft(), seen)
        while waiting:
            yield self._result(node, waiting.popleft(), seen)

    def _result(self, node: Node, future: Any, seen: Seen) -> Any:
        with node.explained():
            result, own = future.result()
        # A file's stamp on another machine says nothing about it here.
        seen.add(replace(own, read={path: stamp_of(path) for path in own.files()}))
        return result


class _OnWorkers:
    def __init__(
        self,
        cluster: Cluster,
        node: Node,
        seen: Seen,
        places: Sequence[Any],
        read: Callable[[Any], Any],
    ) -> None:
        self._cluster, self._node, self._places, self._read = cluster, node, places, read
        self._seen = seen
        self._pairs: dict[int, Any] = {}
        """For each partition, the future of its arrays and its last result."""

    def start(self, function: Start) -> Iterator[Any]:
        submit = self._cluster.submitter(self._node, partial(_started, self._read, function))
        return self._results(map(submit, self._places))

    def advance(self, function: Advance, arguments: Iterable[Any]) -> Iterator[Any]:
        submit = self._cluster.submitter(self._node, partial(_advanced, function))
        return self._results(submit(self._pairs[i], each) for i, each in enumerate(arguments))

    def _results(self, pairs: Iterable[Any]) -> Iterator[Any]:
        def seconds() -> Iterator[Any]:
            for partition, pair in enumerate(pairs):
                self._pairs[partition] = pair
                yield self._cluster.second_of(pair)

        return self._cluster.results(self._node, seconds(), self._seen)


def _second(pair: Any) -> tuple[Any, Seen]:
    """A partition's result without its arrays, and what the task was seen to use."""
    (_, result), seen = pair
    return result, seen


def _started(read: Callable[[Any], Any], function: Start, place: Any) -> Any:
    return function(read(place))


def _advanced(function: Advance, pair: Any, argument: Any) -> Any:
    return function(pair[0][0], argument)


_unpacked = lru_cache(maxsize=1)(pickling.unpacked)
"""So that a step's state is read and prepared once on each worker, and not for each block."""


def _run(shipment: bytes, *arguments: Any) -> Any:
    with _one_at_a_time:
        return _unpacked(shipment)(*arguments)
