"""Hash a value together with all that it can reach.

Users' code is followed through the live objects, so the hash describes the code that runs, not
what lies on disk. A library's code is its name and version, and featurekit's is its source.
"""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePath
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any, Literal

import numpy as np
import polars as pl

from featurekit.core import libraries
from featurekit.core.digests import digest, raw, table_digest
from featurekit.core.expressions import outline
from featurekit.core.files import File
from featurekit.core.libraries import PYTHON
from featurekit.core.step import Step
from featurekit.errors import FeaturekitError
from featurekit.keys import generators, memos, objects
from featurekit.keys.code import Code
from featurekit.keys.reach import Reach
from featurekit.keys.top_level import TopLevel
from featurekit.sources.source import Source

_PLAIN = {type(None), bool, int, float, complex, str, bytes, type(Ellipsis), range}


class Fingerprint:
    """Hashes the parts of one definition, and lists in `reach` what they reached."""

    def __init__(
        self,
        folder: Path,
        hash_file: Callable[[Path], str],
        trusted: Literal["none", "versioned", "all"] = "none",
    ) -> None:
        self.trusted = trusted
        """Which of the user's code stands for itself by its name and its version alone."""
        self.reach = Reach(folder, libraries={"python": PYTHON})
        self.trail: list[str] = []
        """The labels that lead to the value at hand."""
        self._hash_file = hash_file
        self._code = Code(self)
        self._done: dict[int, tuple[Any, str]] = {}
        self._open: dict[int, int] = {}

    def of(self, value: Any) -> str:
        if type(value) in _PLAIN:
            self._spell([value])
            return digest(value if isinstance(value, bytes) else ascii(value))
        if id(value) in self._done:
            return self._done[id(value)][1]
        if id(value) in self._open:
            return digest("cycle", len(self._open) - self._open[id(value)])
        self._open[id(value)] = len(self._open)
        found = digest(self._describe(value))
        del self._open[id(value)]
        self._done[id(value)] = (value, found)  # Holding the value keeps its id from being reused.
        self.reach.resets += memos.resets(value, found)
        return found

    def each(self, values: list[Any] | tuple[Any, ...]) -> Any:
        if not _are_literals(values):
            return [self.of(value) for value in values]
        self._spell(values)
        return ascii(values)

    def of_actions(self, top_level: TopLevel) -> list[Any]:
        """What acts on the definition from outside it. Ask once all of it has been hashed."""
        found = [self._code.subclasses()]
        for action in top_level.actions:
            is_related = self.reach.defined and (
                not action.library
                or action.library in {*self.reach.libraries, *sys.stdlib_module_names}
            )
            if is_related or action.library in self.reach.foreign:
                found.append(self._code.action(action))
        for value in list(self.reach.opaque):
            found += map(self._code.action, top_level.making(value))
        return found

    def _spell(self, values: Collection[Any]) -> None:
        """Any text may name a file or a variable, but not the words of a long list."""
        if len(values) < 1000:
            self.reach.strings.update(v for v in values if type(v) is str and len(v) < 4096)

    def surroundings(self) -> Any:
        """What counts besides the values. Ask last: it depends on all that was reached."""
        environment = {name: self.of(value) for name, value in self.reach.environment().items()}
        for name, found in environment.items():
            self.reach.note(f"the environment variable {name}", found)
        return sorted(self.reach.libraries.items()), self.of([environment, self._code.captions()])

    @contextmanager
    def inside(self, label: str) -> Iterator[None]:
        self.trail.append(label)
        try:
            yield
        except RecursionError:
            raise self.refusal("it is nested too deeply") from None
        self.trail.pop()

    def refusal(self, why: str) -> FeaturekitError:
        trail = " → ".join(dict.fromkeys(self.trail)) or "a value"
        return FeaturekitError(
            f"cannot fingerprint {trail}: {why}. Without that, nobody could tell when to rebuild. "
            "Create such an object inside the function that uses it."
        )

    def _describe(self, value: Any) -> Any:
        kind = type(value)
        is_long = kind in (list, set, frozenset, dict) and len(value) > 100
        self.reach.holds_rows |= is_long or kind.__name__ in ("DataFrame", "Series")
        if kind in (list, tuple):
            return kind.__name__, self.each(value)
        if kind in (dict, MappingProxyType):
            return "dict", self.each(list(value)), self.each(list(value.values()))
        if self._code.is_trusted(value):
            return self._code.by_name(value)
        match value:
            case set() | frozenset():
                return self.of(kind), self._unordered(value), self.of(objects.attributes(value))
            case FunctionType():
                return self._code.function(value)
            case type():
                return self._code.kind(value)
            case ModuleType():
                return self._code.whole_module(value)
            case Step():
                parts = (value.parameters(), value.inputs(), value.fitted_inputs())
                return self.of(kind), self.each([dict(part) for part in parts])
            case File() | Source():
                return self._declared(value)
            case PurePath():
                self._spell([str(value)])
                return "path", ascii(value.as_posix())
            case pl.Expr():
                return self.of(kind), self.of(outline(value).tree)
            case pl.Series():
                return self.of(kind), table_digest(value.to_frame())
            case pl.DataFrame():
                return self.of(kind), table_digest(value)
            case pl.LazyFrame():
                self.reach.queries.append((value, found := table_digest(value.collect())))
                return self.of(kind), found
            case np.ndarray() if kind in (np.ndarray, np.memmap):
                return "array", str(value.dtype), value.shape, self._items(value)
        return self._object(value)

    def _items(self, array: np.ndarray[Any, Any]) -> Any:
        if array.dtype.names:  # The padding between fields holds whatever was in memory.
            return [self._items(array[name]) for name in array.dtype.names]
        return self.of(array.tolist()) if array.dtype.kind in "OT" else raw(array)

    def _unordered(self, values: Collection[Any]) -> list[str]:
        # Each member starts from the same memory, or the set's order would show in the hashes.
        self._spell(values)
        done, found = self._done, []
        for value in values:
            if type(value) in _PLAIN or _are_literals([value]):
                found.append(ascii(value))
            else:
                self._done = dict(done)
                found.append(self.of(value))
        self._done = done
        return sorted(found)

    def _object(self, value: Any) -> Any:
        if value is os.environ:
            self.reach.reads_environment = True
            return "the environment"
        if self.trusted == "all" and _is_foreign(value):
            return type(value).__qualname__
        essence = objects.essence(value)
        if isinstance(essence, objects.Importable):
            return self.reach.library(essence.module), essence.name
        if generators.is_generator(value):
            self.reach.generators.append(generators.snapshot(value))
        if isinstance(essence, objects.Opaque):
            self.reach.opaque.append(value)
            return self.of(type(value)), self.of(essence.shown)
        return self.of(type(value)), self.of(essence)

    def _declared(self, value: File | Source) -> Any:
        if isinstance(value, File):
            paths = value.contents()
            names: Any = [path.relative_to(value.path.parent).parts[1:] for path in paths]
            names = [names, value.path.suffixes]
        else:
            value = value.fetched(self.reach.folder)
            values, paths = value.definition()
            names = self.each(values)
            self.reach.library(Source.__module__)
        self.reach.declared.append(value)
        self.reach.files |= {path: self._hash_file(path) for path in paths}
        return names, [self.reach.files[path] for path in paths]


def _is_foreign(value: object) -> bool:
    """An object of a third party, such as a client. An estimator is made of its parameters."""
    kind = type(value)
    is_plain = kind.__module__.partition(".")[0] in {"numpy", "polars", *sys.stdlib_module_names}
    return not (is_plain or hasattr(kind, "get_params") or libraries.is_users_definition(kind))


def _are_literals(values: Iterable[Any], depth: int = 2) -> bool:
    """Whether `ascii` tells all about them. It is many times as fast as a walk over a word list."""
    kinds = set(map(type, values))
    if kinds <= _PLAIN:
        return True
    if not (depth and kinds <= {list, tuple}):
        return False
    return _are_literals(list(chain.from_iterable(values)), depth - 1)
