"""A recipe's code as it is saved, and running it apart from every other module."""

import builtins
import copy
import importlib.util
import linecache
import sys
import warnings
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from msgspec import Struct

from featurekit.core import libraries
from featurekit.core.digests import digest
from featurekit.core.failures import explained
from featurekit.core.files import moved_to
from featurekit.errors import FeaturekitError, Site
from featurekit.portable.pickling import thawed
from featurekit.recipe.parameters import Settings
from featurekit.recipe.recipe import Recipe
from featurekit.recipe.workspace import let_go

MAIN = "__recipe__"
RECIPE = "SAVED_RECIPE"
"""The name under which the main module leaves the recipe."""
VALUES = "SAVED_VALUES"
"""The name under which every module finds the values that were saved as they were."""


class Module(Struct, frozen=True):
    source: str
    package: str = ""


class Made(NamedTuple):
    recipe: Recipe
    imported: dict[str, ModuleType]
    """Modules that were saved as objects, which must be installed while a feature runs."""


class Program(Struct, frozen=True):
    modules: dict[str, Module]
    pickled: bytes
    """The values, the parameters that were set, and the modules that were saved as objects."""
    python: str | None
    """The version that it needs, if the pickle holds compiled code."""

    def file_of(self, module: str) -> str:
        return f"<saved {self._tag}>/{module}.py"

    def run(self, files: Mapping[str, Path]) -> Made:
        """`files` says where each declared file is now."""
        if self.python not in (None, libraries.PYTHON):
            raise FeaturekitError(
                f"the recipe holds code that was compiled by Python {self.python}, and this is "
                f"{libraries.PYTHON}. Use that Python, or save the recipe again from a file."
            )
        # What a library would warn of, it did when the recipe was made.
        quietly = warnings.catch_warnings(action="ignore")
        with explained(Site(self.file_of(MAIN), 1), "its code"), moved_to(files), quietly:
            values, given, imported = thawed(self.pickled)
            with Settings(given).applied():
                importer = _Importer(self, values)
                recipe = vars(importer.module(MAIN))[RECIPE]
        # The modules hold the recipe itself, so only a copy can show when it is no longer in use.
        own = copy.copy(recipe)
        weakref.finalize(own, let_go, importer.modules).atexit = False
        return Made(own, imported)

    @property
    def _tag(self) -> str:
        return digest([(name, m.source) for name, m in self.modules.items()])[:8]


class _Importer:
    """Gives saved modules an `import` of their own, so two recipes may each have a `helpers`."""

    def __init__(self, program: Program, values: list[Any]) -> None:
        self._program, self._values = program, values
        self.modules: dict[str, ModuleType] = {}

    def module(self, name: str) -> ModuleType:
        if name not in self.modules:
            parent, _, own = name.rpartition(".")
            above = self.module(parent) if parent else None
            if name not in self.modules:  # Its package may have imported it.
                self._run(name)
            if above:
                vars(above).setdefault(own, self.modules[name])
        return self.modules[name]

    def _run(self, name: str) -> None:
        saved, file = self._program.modules[name], self._program.file_of(name)
        # dataclasses and pickle look a class's module up by its name.
        unique = f"_saved_{digest(file)[:8]}"
        module = self.modules[name] = sys.modules[unique] = ModuleType(unique)
        own = vars(builtins) | {"__import__": self._import, VALUES: self._values}
        vars(module).update(__file__=file, __package__=saved.package, __builtins__=own)
        linecache.cache[file] = len(saved.source), None, saved.source.splitlines(True), file
        exec(compile(saved.source, file, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        whole = importlib.util.resolve_name(
            "." * level + name, globals["__package__"] if level else None
        )
        if whole not in self._program.modules:
            return __import__(name, globals, locals, fromlist, level)
        module = self.module(whole)
        for part in fromlist or ():
            if f"{whole}.{part}" in self._program.modules:
                self.module(f"{whole}.{part}")
        return module if fromlist else self.module(whole.partition(".")[0])
