"""What an object amounts to.

For most, that is what pickle would keep, though nothing is ever pickled. The table lists those
that pickle refuses, keeps by name alone, or keeps with an address or a memo that would make a
key differ between two runs.
"""

import copyreg
import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from featurekit.core import libraries


class Importable(NamedTuple):
    """An object that is a fixed part of a library."""

    module: str
    name: str


def _compiled(function: Any) -> Any:
    signatures = [] if function._can_compile else function.nopython_signatures
    return function.py_func, repr([function.targetoptions, function.locals, signatures])


def _compiled_ufunc(ufunc: Any) -> Any:
    return ufunc._dispatcher.py_func, ufunc.types if ufunc._frozen else None


# By name, so that no library is imported for this.
_ESSENCES: dict[str, Callable[[Any], Any]] = {
    "builtins.classmethod": lambda method: method.__func__,
    "builtins.dict_items": list,
    "builtins.dict_keys": list,
    "builtins.dict_values": list,
    "builtins.method": lambda method: (method.__func__, method.__self__),
    "builtins.property": lambda it: (it.fget, it.fset, it.fdel),
    "builtins.staticmethod": lambda method: method.__func__,
    "enum.Enum": lambda member: {k: v for k, v in vars(member).items() if k != "_inverted_"},
    "functools._lru_cache_wrapper": lambda memo: memo.__wrapped__,
    "functools.cached_property": lambda it: it.func,
    "functools.partial": lambda call: (call.func, call.args, call.keywords, attributes(call)),
    "functools.singledispatchmethod": lambda method: method.dispatcher,
    "logging.Logger": lambda logger: None,
    "numba.core.dispatcher.Dispatcher": _compiled,
    "numba.np.ufunc.dufunc.DUFunc": _compiled_ufunc,
    "numpy.vectorize": lambda it: (it.pyfunc, it.otypes, it.excluded, it.signature),
    "re.Pattern": lambda it: (it.pattern, it.flags),
    "_regex.Pattern": lambda it: (sys.modules["regex"], it.pattern, it.flags, it.named_lists),
    # Its table of deletions follows from the rest, and lies in the order of a set.
    "symspellpy.symspellpy.SymSpell": lambda it: vars(it) | {"_deletes": None},
    "torch.Tensor": lambda tensor: tensor.numpy(force=True),
    "weakref.ReferenceType": lambda reference: reference(),
}
_INCIDENTAL = {*functools.WRAPPER_ASSIGNMENTS, "_stop_words_id"}  # The last is scikit-learn's.
# `from random import shuffle` gives a method of a generator that starts at a random state.
_SHARED = [
    Importable("random", "_inst"),
    Importable("numpy.random.mtrand", "_rand"),
    Importable("sys", "stdout"),
    Importable("sys", "stderr"),
]


def essence(value: Any) -> Any:
    for shared in _SHARED:
        if value is getattr(sys.modules.get(shared.module), shared.name, None):
            return shared
    for kind in type(value).__mro__:
        if special := _ESSENCES.get(f"{kind.__module__}.{kind.__qualname__}"):
            return special(value)
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return _by_name(value, reduced)
    parts: list[Any] = [*reduced, None, None, None]
    maker, arguments, state, items, pairs, *rest = parts
    if isinstance(state, dict):
        state = {name: part for name, part in state.items() if name not in _INCIDENTAL}
    return maker, arguments, state, list(items or ()), list(pairs or ()), rest


def attributes(value: object) -> dict[str, Any]:
    return {k: v for k, v in getattr(value, "__dict__", {}).items() if k not in _INCIDENTAL}


def _by_name(value: Any, name: str) -> Any:
    """Pickle would look it up. That tells all only if it is a library's."""
    module = getattr(value, "__module__", None) or _compiled_home(value, name)
    file = libraries.file_of(sys.modules.get(module))
    if libraries.is_users_definition(value) and not libraries.is_compiled(file):
        return name, attributes(value)
    return Importable(module, name)


def _compiled_home(value: Any, name: str) -> str:
    if getattr(value, "__self__", None) is None and not callable(value):
        return type(value).__module__
    for home, module in sys.modules.copy().items():
        if libraries.is_compiled(libraries.file_of(module)) and vars(module).get(name) is value:
            return home
    raise TypeError("it does not show the code that it runs")
