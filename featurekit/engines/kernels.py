"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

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
