"""How hot loops are compiled, and spread over the cores."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from threading import current_thread
from typing import Any, TypeVar, cast

import numba
import polars as pl
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

_njit: Any = numba.njit  # Its stubs know only some of its options.


def kernel(function: F) -> F:
    """Compile at the first call, and keep the result on disk. It runs without the GIL."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
        compiled.enable_caching()
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A helper of the kernels in its own file. numba notices edits to a kernel's file alone."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, _njit(error_model="numpy", forceinline=True, **options)(function))


def thread_count() -> int:
    """As many as polars uses, so POLARS_MAX_THREADS sets both."""
    return pl.thread_pool_size()


def on_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on all cores. numba's own threads are unsafe after a fork, or beside other threads."""
    items = list(items)
    # A thread of the pool that waited for the pool could wait for ever.
    if len(items) < 2 or thread_count() == 1 or current_thread().name.startswith(__name__):
        return [function(item) for item in items]
    return list(_pool(os.getpid()).map(function, items))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=__name__)


class _Announcer(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("featurekit.") and not self.said:
            self.said = True
            print("featurekit: compiling kernels for their first use here.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
