"""Users' code that remembers. What it remembers may come from code that is gone by now."""

import functools
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from featurekit.core import libraries
from featurekit.core.step import Step

_Memoised = type(functools.cache(len))
_compiled_as: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def resets(value: Any, fingerprint: str) -> list[Callable[[], object]]:
    """What to call, so that `value` does what its fingerprint says."""
    if isinstance(value, Step):
        return [functools.partial(vars(value).pop, name, None) for name in _cached_by_users(value)]
    if isinstance(value, _Memoised) and libraries.is_users_definition(value):
        return [value.cache_clear]
    numba = sys.modules.get("numba.core.dispatcher")
    if numba and isinstance(value, numba.Dispatcher) and libraries.is_users_definition(value):
        return [functools.partial(_recompile, value, fingerprint)]
    return []


def _cached_by_users(step: Step) -> list[str]:
    return [
        name
        for kind in type(step).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, functools.cached_property) and libraries.is_users_definition(kind)
    ]


def _recompile(function: Any, fingerprint: str) -> None:
    """numba freezes the globals and helpers of a function, in memory and in its cache on disk."""
    if _compiled_as.get(function) != fingerprint:
        function.recompile()
        _compiled_as[function] = fingerprint
