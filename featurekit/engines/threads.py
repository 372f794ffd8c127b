"""Work on all cores. numba's own threads are unsafe after a fork, or beside other threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import current_thread
from typing import TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """As many as polars uses, so POLARS_MAX_THREADS sets both."""
    return pl.thread_pool_size()


def on_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map`, for a function that lets go of the GIL."""
    items = list(items)
    # A thread of the pool that waited for the pool could wait for ever.
    if len(items) < 2 or thread_count() == 1 or current_thread().name.startswith(__name__):
        return [function(item) for item in items]
    futures = [_pool(os.getpid()).submit(function, item) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        # After an error, a call that ran on could overwrite what its caller does next.
        wait([future for future in futures if not future.cancel()])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=__name__)
