"""Hash a value together with all that it can reach.

Users' code is followed through the live objects, so the hash describes the code that runs, not
what lies on disk. A library's code is its name and version, and featurekit's is its source.
"""

import copyreg
import dataclasses
import functools
import importlib.machinery
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.files import File
from featurekit.keys import functions, libraries
from featurekit.outline import outline
from featurekit.sources.source import Source
from featurekit.steps.step import Step
from featurekit.store.digests import digest, file_digest, raw, table_digest

_PLAIN = {type(None), bool, int, float, complex, str, bytes, type(Ellipsis), range}
_BOOKKEEPING = {
    *("__module__", "__qualname__", "__doc__", "__dict__", "__weakref__", "__firstlineno__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__static_attributes__"),
    *("__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"),
    *("__orig_bases__", "__parameters__", "__type_params__", "__classdictcell__"),
}
_DYNAMIC = {"eval", "exec", "globals", "__import__"}
_DYNAMIC_ATTRIBUTES = {("importlib", "import_module"), ("sys", "modules")}
_NATIVE_READERS = ("polars", "pyarrow", "duckdb")
_WHOLE: set[tuple[str, ...]] = {()}


class Fingerprint:
    """Hashes the parts of one definition, and keeps a list of what they reached."""

    def __init__(self, folder: Path, hash_file: Callable[[Path], str]) -> None:
        self.code: dict[str, str] = {}
        """Users' functions, classes and constants, each by a label and a hash of it alone."""
        self.libraries = {"python": "{}.{}".format(*sys.version_info)}
        self.files: dict[Path, str] = {}
        self.declared: list[File | Source] = []
        self.code_files: set[str] = set()
        self.memos: list[Any] = []
        """Users' memoised functions. What they remember may be older than a declared file."""
        self.native_readers: list[str] = []
        """Calls that open files where Python's audit hooks cannot see."""
        self._folder, self._hash_file = folder, hash_file
        self._done: dict[int, tuple[Any, str]] = {}
        self._open: dict[int, int] = {}
        self._trail: list[str] = []

    def of(self, value: Any, label: str | None = None) -> str:
        if type(value) in _PLAIN:
            return digest(_literal(value))
        if id(value) in self._done:
            return self._done[id(value)][1]
        if id(value) in self._open:
            return digest("cycle", len(self._open) - self._open[id(value)])
        self._open[id(value)] = len(self._open)
        self._trail += [label] if label else []
        found = digest(self._describe(value))
        self._trail = self._trail[:-1] if label else self._trail
        del self._open[id(value)]
        self._done[id(value)] = (value, found)  # Holding the value keeps its id from being reused.
        return found

    def include_own(self, module: str) -> None:
        source, used = libraries.own_code(module)
        self.libraries |= {module: source, **used}

    def _describe(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, self._each(value)
        if kind in (dict, MappingProxyType):
            return "dict", self._each(list(value)), self._each(list(value.values()))
        if isinstance(value, set | frozenset):
            return self.of(kind), self._unordered(value)
        match value:
            case FunctionType():
                return self._function(value)
            case MethodType():
                return "method", self.of(value.__func__), self.of(value.__self__)
            case type():
                return self._class(value)
            case ModuleType():
                return self._module(value, _WHOLE)
            case staticmethod() | classmethod():
                return kind.__name__, self.of(value.__func__)
            case property():
                return "property", self._each([value.fget, value.fset, value.fdel])
            case functools.cached_property():
                return "cached_property", self.of(value.func)
            case Step():
                parts = (value.parameters(), value.inputs(), value.fitted_inputs())
                return self.of(kind), self._each([dict(part) for part in parts])
            case File() | Source():
                return self._declared(value)
            case PurePath():
                return "path", _literal(value.as_posix())
            case pl.Expr():
                return self.of(kind), self.of(outline(value).tree)
            case pl.Series() | pl.DataFrame() | pl.LazyFrame():
                table = value.to_frame() if isinstance(value, pl.Series) else value.lazy().collect()
                return self.of(kind), table_digest(table)
            case np.ndarray() if kind in (np.ndarray, np.memmap):
                items = self.of(value.tolist()) if value.dtype.kind in "OT" else raw(value)
                return "array", str(value.dtype), value.shape, items
        return self._object(value)

    def _each(self, values: Any) -> Any:
        if set(map(type, values)) <= _PLAIN:
            return _literal(values)
        return [self.of(value) for value in values]

    def _unordered(self, values: Iterable[Any]) -> list[str]:
        # Each member starts from the same memory, or the set's order would show in the hashes.
        done, found = self._done, []
        for value in values:
            if type(value) in _PLAIN:
                found.append(_literal(value))
            else:
                self._done = dict(done)
                found.append(self.of(value))
        self._done = done
        return sorted(found)

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if kind.__name__ == "Pattern" and kind.__module__ in ("re", "_regex", "regex._regex"):
            self._library("regex" if "regex" in kind.__module__ else "re")
            return "pattern", self._each(
                [value.pattern, value.flags, getattr(value, "named_lists", None)]
            )
        if value is os.environ:
            raise self._refusal("it is the whole environment")
        if "__wrapped__" in getattr(value, "__dict__", ()) and not self._is_users(kind):
            # A cache or a compiler around a function: its own state says nothing of the result.
            if hasattr(value, "cache_clear") and self._is_users(value):
                self.memos.append(value)
            return self.of(kind), self.of(value.__wrapped__)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            raise self._refusal(f"it is a {kind.__name__} ({error})") from None
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None) or kind.__module__
            return self._library(module), reduced
        pieces: Any = reduced
        # The fourth and fifth parts are iterators over the items of a list or a dict.
        parts = [list(p) if at in (3, 4) and p else p for at, p in enumerate(pieces)]
        return self.of(kind), self._each(parts)

    def _declared(self, value: File | Source) -> Any:
        self.declared.append(value)
        if isinstance(value, File):
            paths = value.contents()
            names: Any = [path.relative_to(value.path.parent).parts[1:] for path in paths]
            names = [names, value.path.suffixes]
        else:
            paths = value.files(self._folder)
            fields = [field.name for field in dataclasses.fields(value) if field.compare]
            names = self._each([getattr(value, name) for name in fields])
            self.include_own(Source.__module__)
        self.files |= {path: self._hash_file(path) for path in paths}
        return names, [self.files[path] for path in paths]

    def _class(self, kind: type) -> Any:
        if not self._is_users(kind):
            return self._library(kind.__module__), kind.__qualname__
        members = {
            name: member
            for name, member in sorted(vars(kind).items())
            if name not in _BOOKKEEPING and not _is_generated(member)
        }
        if dataclasses.is_dataclass(kind):
            fields = dataclasses.fields(kind)
            members["fields"] = [
                (f.name, f.default_factory) for f in fields if callable(f.default_factory)
            ]
            members["order"] = [f.name for f in fields]
        file = libraries.file_of(sys.modules.get(kind.__module__))
        hashes = {n: self._named(m, file, f"{kind.__name__}.{n}") for n, m in members.items()}
        return kind.__name__, self._each([type(kind), *kind.__bases__]), hashes

    def _function(self, function: FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        module, file = namespace.get("__name__") or "__main__", namespace.get("__file__")
        if not libraries.is_users(module, file):
            library = self._library(module)
            if _is_importable(function, module):
                return library, function.__qualname__
            return library, code.co_qualname, self._each([*_defaults(function), _closure(function)])

        self.code_files.add(code.co_filename)
        uses, label = functions.uses(code), _label(file, code.co_qualname)
        own = digest(self.of(functions.meaning(code)), self._each(_defaults(function)))
        self._note(label, own)
        self._trail.append(label)
        reached: list[Any] = [self.of(vars(function))]
        for name, value in _closure(function).items():
            reached.append(self._used(value, uses, name, file, f"{code.co_qualname}.{name}"))
        for name in uses.globals:
            if name in namespace:
                reached.append(self._used(namespace[name], uses, name, file, name))
            elif name in _DYNAMIC:
                raise self._refusal(f"it calls {name}(), so nobody can tell what code it runs")
        reached += [self._imported(statement, namespace, uses) for statement in uses.imports]
        self._trail.pop()
        return own, reached

    def _used(
        self, value: Any, uses: functions.Uses, variable: str, file: str | None, name: str
    ) -> Any:
        """Hash a variable of a function. Of a module, only what the function takes counts."""
        paths = uses.paths.get(variable, _WHOLE)
        if not isinstance(value, ModuleType):
            module = "os" if value is os.environ else getattr(value, "__module__", None)
            taken = "environ" if value is os.environ else getattr(value, "__name__", None)
            if not (isinstance(module, str) and isinstance(taken, str)):
                return self._named(value, file, name)
            environment = self._watch(module, {(taken,)}, uses)
            return (
                environment
                if value is os.environ
                else [environment, self._named(value, file, name)]
            )
        return self._watch(value.__name__, paths, uses), self._module(value, paths)

    def _watch(self, module: str, paths: set[tuple[str, ...]], uses: functions.Uses) -> Any:
        """Deal with the library functions through which outside values come in."""
        top, names = module.partition(".")[0], {name for path in paths for name in path}
        for name in sorted(names):
            if (top, name) in _DYNAMIC_ATTRIBUTES:
                raise self._refusal(f"it uses {top}.{name}, so nobody can tell what code it runs")
            if top in _NATIVE_READERS and name.startswith(("read_", "scan_")):
                self.native_readers.append(f"{self._trail[-1]} calls {top}.{name}")
        if top == "os" and names & {"environ", "getenv"}:
            spelled = uses.strings | {v for v, _ in self._done.values() if isinstance(v, str)}
            values = {name: os.environ[name] for name in sorted(spelled) if name in os.environ}
            for name, value in values.items():
                self._note(f"the environment variable {name}", self.of(value))
            return self.of(values)
        return None

    def _imported(
        self, statement: functions.Import, namespace: dict[str, Any], uses: functions.Uses
    ) -> Any:
        variable, module, level, from_list, names = statement
        file = None if level else libraries.locate(module)
        if not level and (file is None or not libraries.is_users(module, file)):
            # Importing a library can take seconds, and a build with nothing to do needs none.
            paths = {(*names, *path) for path in uses.paths.get(variable, _WHOLE)}
            for name in (module, *(f"{module}.{taken}" for taken in names)):
                self._library(name)
            if module == "featurekit":
                self._module(sys.modules[module], paths)
            return self._watch(module, paths, uses), module, names
        try:
            value = __import__(module, namespace, {}, from_list, level)
            for name in names:
                file, value = libraries.file_of(value), getattr(value, name)
        except (ImportError, AttributeError) as error:
            return "missing", type(error).__name__  # Running the function will say more.
        return self._used(value, uses, variable, file, names[-1] if names else module)

    def _module(self, module: ModuleType, paths: set[tuple[str, ...]]) -> Any:
        file = libraries.file_of(module)
        if not (libraries.is_users(module.__name__, file) or module.__name__ == "featurekit"):
            return self._library(module.__name__)
        if file and file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
            return self._library(module.__name__)
        if () in paths:
            if id(module) not in self._open:
                return self.of(module)
            paths = {(name,) for name in vars(module) if not name.startswith("__")}
            paths = set() if module.__name__ == "featurekit" else paths
        found = []
        for name in sorted({path[0] for path in paths if path}):
            value = getattr(module, name, None)
            if isinstance(value, ModuleType):
                found.append((name, self._module(value, {p[1:] for p in paths if p[0] == name})))
            else:
                found.append((name, self._named(value, file, name)))
        return found

    def _named(self, value: Any, file: str | None, name: str) -> str:
        label = _label(file, name)
        found = self.of(value, label)
        if isinstance(value, str):
            self._done[id(value)] = (value, found)  # It may name an environment variable.
        if not (callable(value) or isinstance(value, File | staticmethod | classmethod | property)):
            self._note(label, found)
        return found

    def _note(self, label: str, found: str) -> None:
        # Lambdas and closures share their labels.
        earlier = self.code.get(label)
        self.code[label] = digest(earlier, found) if earlier and earlier != found else found

    def _library(self, module: str) -> Any:
        """Note whose code a module is, and give what identifies it."""
        if module.partition(".")[0] == "featurekit":
            self.include_own(module)
            return module
        file = libraries.file_of(sys.modules.get(module)) or libraries.locate(module)
        if file and libraries.is_users(module, file) and Path(file).is_file():
            return module, file_digest(Path(file))  # compiled code, which has no other version
        self.libraries |= libraries.versions(file)
        return module

    def _is_users(self, defined: Any) -> bool:
        module = str(getattr(defined, "__module__", "builtins"))
        file = libraries.file_of(sys.modules.get(module))
        if isinstance(defined, type) and defined.__flags__ & (1 << 8):  # immutable, so made in C
            return False
        if file is None and module.partition(".")[0] in sys.modules:
            file = libraries.locate(module)
        return libraries.is_users(module, file)

    def _refusal(self, why: str) -> FeaturekitError:
        trail = " → ".join(dict.fromkeys(self._trail)) or "a value"
        return FeaturekitError(
            f"cannot fingerprint {trail}: {why}. Without that, nobody could tell when to rebuild. "
            "Create such an object inside the function that uses it, and import code by name."
        )


def _literal(value: Any) -> str:
    return ascii(value)


def _label(file: str | None, name: str) -> str:
    name = name.replace(".<locals>", "")
    return f"{Path(file).name}, {name}" if file else name


def _defaults(function: FunctionType) -> list[Any]:
    return [function.__defaults__, function.__kwdefaults__]


def _closure(function: FunctionType) -> Mapping[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # The variable has no value yet.
            continue
    return values


def _is_importable(function: FunctionType, module: str) -> bool:
    """Whether a library's function is fully told by its name, rather than made for a user."""
    if "<" not in function.__code__.co_qualname:
        return True
    home = sys.modules.get(function.__module__)
    if libraries.is_users(function.__module__ or module, libraries.file_of(home)):
        return False
    path = function.__qualname__.split(".")
    found: object = functools.reduce(lambda owner, name: getattr(owner, name, None), path, home)
    return found is function


def _is_generated(member: Any) -> bool:
    """Whether `dataclass` wrote this method, from fields that are hashed anyway."""
    code = getattr(getattr(member, "__wrapped__", member), "__code__", None)
    return isinstance(code, CodeType) and code.co_qualname.startswith("__create_fn__")
