"""What an object amounts to.

For most, that is what pickle would keep, though nothing is ever pickled. The table lists those
that pickle refuses, keeps by name alone, or keeps with an address or a memo that would make a
key differ between two runs.
"""

import copyreg
import functools
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from featurekit.core import libraries


class Importable(NamedTuple):
    """An object that is a fixed part of a library."""

    module: str
    name: str


class Opaque(NamedTuple):
    """The little that an object shows. The statements that made it count too."""

    shown: Any


def _pipeline(nlp: Any) -> Opaque:
    """spaCy's vocabulary grows with use, and its models are numbered as they are made."""
    own = [pipe for _, pipe in nlp.pipeline if libraries.is_users_definition(pipe)]
    return Opaque([nlp.to_bytes(exclude=["vocab"]), nlp.pipe_names, own])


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
    "spacy.language.Language": _pipeline,
    "sqlite3.Connection": lambda it: Opaque(it.execute("pragma database_list").fetchall()),
    "typing.TypeAliasType": lambda alias: alias.__value__,
    "typing_extensions.TypeAliasType": lambda alias: alias.__value__,
    "torch.Tensor": lambda tensor: tensor.numpy(force=True),
    "weakref.ReferenceType": lambda reference: reference(),
}
_INCIDENTAL = {*functools.WRAPPER_ASSIGNMENTS, "_stop_words_id"}  # The last is scikit-learn's.
_PATHS = ("name", "filename", "path")


def shared_by_library(value: object) -> Importable | None:
    """Where a library keeps this very object, such as its logger or its random generator."""
    if value is sys.stdout or value is sys.stderr:
        return Importable("sys", "a stream")
    kind = type(value)
    if kind.__module__ == "builtins" or libraries.is_users_definition(kind):
        return None
    parts = str(kind.__module__).split(".")
    for module in (".".join(parts[: depth + 1]) for depth in range(len(parts))):
        held = list(getattr(sys.modules.get(module), "__dict__", {}).items())
        if names := [name for name, each in held if each is value]:
            return Importable(module, min(names))
    return None


def essence(value: Any) -> Any:
    if shared := shared_by_library(value):
        return shared
    try:
        return _shown(value)
    except RecursionError:
        raise
    except Exception:  # A lock, a connection, an open file, or a model in compiled code.
        return Opaque([attributes(value), *(_path_in(value, name) for name in _PATHS)])


def _path_in(value: object, name: str) -> str | None:
    with suppress(Exception):
        return os.fspath(getattr(value, name))  # type: ignore[no-any-return]
    return None


def _shown(value: Any) -> Any:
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
