"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime.nrt import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_njit: Any = numba.njit  # Its stubs know only some of its options.
_FunctionCache: Any = caching.FunctionCache


def kernel(function: F) -> F:
    """Compile at the first call, and keep the result on disk. It runs without the GIL."""
    return _compiled(function, allocates=True)


def lean_kernel(function: F) -> F:
    """A kernel that makes no arrays. It counts no references, and loads without numba's runtime."""
    return _compiled(function, allocates=False)


def inlined(function: F) -> F:
    """A helper of the kernels in its own file. numba notices edits to a kernel's file alone."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, _njit(error_model="numpy", forceinline=True, **options)(function))


def _compiled(function: F, allocates: bool) -> F:
    options = {"no_cfunc_wrapper": True, "_nrt": allocates}
    compiled = _njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
        compiled._cache = _Cache(function, allocates)
    return cast(F, compiled)


class _Cache(_FunctionCache):  # type: ignore[misc]
    """numba's own imports its whole compiler before it loads, which is most of a short build."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._allocates:
            rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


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
