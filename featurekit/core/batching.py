"""Expensive rows in batches: so short that a failure loses little, and several at once if asked."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_FIRST_ROWS, _SHORT_SECONDS, _LONG_SECONDS = 8, 1.2, 4


@dataclass(frozen=True)
class Batching:
    least: int = 1
    most: int = 256
    """Between the two, a batch grows or shrinks to take a second or two."""
    at_once: int = 1
    by_length: bool = False
    """Whether rows come with the longest first text first, and not in their own order."""

    def slices(self, count: int) -> Iterator[slice]:
        """The time from one slice to the next counts as that of a batch."""
        start, size = 0, _FIRST_ROWS
        while start < count:
            size, asked = min(max(size, self.least), self.most), time.perf_counter()
            yield slice(start, start := start + size)
            seconds = time.perf_counter() - asked
            # Calls in parallel end in bursts, so one wait says little of how long they take.
            if self.at_once == 1:
                size = size * 2 if seconds < _SHORT_SECONDS else size
                size = int(size * _LONG_SECONDS / seconds / 2) if seconds > _LONG_SECONDS else size


def as_finished(
    function: Callable[[T], R], items: Iterable[T], at_once: int
) -> Iterator[tuple[T, R]]:
    """After an error or a first Ctrl-C, no call starts, and those under way give their results."""
    if at_once == 1:
        yield from ((item, function(item)) for item in items)
        return
    # A Ctrl-C can come between a call's start and the note of it, so each call reports by itself.
    finished: SimpleQueue[tuple[T, R] | BaseException] = SimpleQueue()

    def call(item: T) -> None:
        try:
            finished.put((item, function(item)))
        except BaseException as error:
            finished.put(error)

    waiting, under_way, pool = iter(items), 0, ThreadPoolExecutor(at_once)
    try:
        while True:
            for item in islice(waiting, at_once - under_way):
                pool.submit(call, item)
                under_way += 1
            if not under_way:
                return
            if isinstance(outcome := finished.get(), BaseException):
                raise outcome
            under_way -= 1
            yield outcome
    except GeneratorExit:
        raise
    except BaseException:
        pool.shutdown()
        while not finished.empty():
            if not isinstance(outcome := finished.get(), BaseException):
                yield outcome
        raise
    finally:
        pool.shutdown(wait=False)
