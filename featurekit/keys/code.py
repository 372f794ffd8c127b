"""Following users' functions, classes and modules to all that they use."""

from __future__ import annotations

import ast
import functools
import re
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from featurekit.core import libraries
from featurekit.core.digests import digest
from featurekit.core.files import File
from featurekit.keys import bytecode, generators, members, syntax

if TYPE_CHECKING:
    from featurekit.keys.fingerprint import Fingerprint
    from featurekit.keys.top_level import Action

Paths = set[tuple[str, ...]]
"""The chains of attributes that code reads from a variable. The empty chain is any other use."""

_WHOLE: Paths = {()}
_DYNAMIC = {"eval", "exec", "globals", "__import__"}
_DYNAMIC_ATTRIBUTES = {("importlib", "import_module"), ("sys", "modules")}
_Memoised = functools._lru_cache_wrapper
_CAPTIONS = {"__name__", "__qualname__", "__doc__"}


class Code:
    """The half of a `Fingerprint` that describes code. The other half hashes values."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        self._hash, self._reach = fingerprint, fingerprint.reach

    def captions(self) -> list[str]:
        """Names and docstrings are no part of a key, unless some code reads them as data."""
        read = sorted(_CAPTIONS & self._reach.attributes)
        return sorted({str(getattr(each, name)) for each in self._reach.defined for name in read})

    def is_trusted(self, value: object) -> bool:
        """Whether it is code of the user's that is keyed by its name and version alone."""
        if not (members.is_code(value) or isinstance(value, _Memoised)):
            return False
        has_version = not isinstance(value, type) and members.version_of(value) is not None
        if not (
            (has_version or self._hash.trusted == "all") and libraries.is_users_definition(value)
        ):
            return False
        self._reach.is_versioned = True
        return self._hash.trusted != "none"

    def by_name(self, code: Any) -> Any:
        """Functions from one factory share their name, and so do lambdas."""
        given: list[Any] = [members.version_of(code), getattr(code, "__self__", None)]
        if isinstance(code, FunctionType):
            held = [*members.defaults(code).values(), *members.closure(code).values()]
            given += [
                value for value in held if isinstance(value, str | int | float | FunctionType)
            ]
            given += [syntax.meaning(code.__code__).form] * (code.__name__ == "<lambda>")
        return code.__qualname__, self._hash.of(given)

    def subclasses(self) -> list[str]:
        if "__subclasses__" not in self._reach.attributes:
            return []
        found: list[str] = []
        for kind in self._reach.defined:  # The list grows as subclasses are hashed.
            if isinstance(kind, type):
                below: list[type] = type.__subclasses__(kind)
                # A notebook's earlier class of the same name may not have been collected yet.
                found += map(self._hash.of, {each.__name__: each for each in below}.values())
        return found

    def action(self, action: Action) -> Any:
        """A top-level statement, with the values that it reads."""
        statement, names = action.statement, action.namespace
        node, file = statement.node, names.get("__file__")
        used = statement.reads | statement.reads_later
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            # Its body counts as any other code does, so not by its comments.
            text, used = " ".join(map(ast.unparse, node.decorator_list)), used | {node.name}
        else:
            text = ast.unparse(node)
        if "seed" in text.partition("(")[0]:
            self._reach.generators += generators.global_snapshots()
        self._reach.strings |= syntax.texts_in(node)
        self._reach.note(
            _label(file, f"`{text.partition('(')[0].partition(' =')[0][:40]}`"), digest(text)
        )
        return text, [
            self._used(names[name], statement.uses.paths.get(name, _WHOLE), file, name)
            for name in sorted(used & names.keys())
            if not name.startswith("__")
        ]

    def kind(self, kind: type) -> Any:
        if not libraries.is_users_definition(kind):
            return self._reach.library(kind.__module__), kind.__qualname__
        self._reach.defined.append(kind)
        file = libraries.file_of(sys.modules.get(kind.__module__))
        hashes = {
            name: self._named(member, file, f"{kind.__name__}.{name}")
            for name, member in members.of_class(kind).items()
        }
        shape = self._hash.each([type(kind), *kind.__bases__, members.fields(kind)])
        return kind.__name__, shape, hashes

    def function(self, function: FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        module, file = namespace.get("__name__") or "__main__", namespace.get("__file__")
        if not libraries.is_users(module, file):
            return self._library_function(function, module)
        uses, label = bytecode.uses(code), _label(file, code.co_qualname)
        self._reach.defined.append(function)
        self._reach.code_files.add(code.co_filename)
        said, texts = syntax.meaning(code)
        self._reach.strings |= texts
        self._reach.attributes |= uses.attributes
        with self._hash.inside(label):
            defaults = members.defaults(function)
            # Hashed as a value, the form's text would be searched for names.
            own = digest(
                said if isinstance(said, str) else self._hash.of(said), self._hash.of(defaults)
            )
            self._reach.note(label, own)
            # By name, so that a variable may move between a closure and its module.
            variables = {}
            for name, value in members.closure(function).items():
                paths = uses.paths.get(name, _WHOLE)
                variables[name] = self._used(value, paths, file, f"{code.co_qualname}.{name}")
            for name in uses.globals:
                if name in namespace:
                    variables[name] = self._used(namespace[name], uses.paths[name], file, name)
                elif name in _DYNAMIC:
                    variables[name] = self._by_any_name(namespace, file)
            reached: list[Any] = [self._hash.of(vars(function)), sorted(variables.items())]
            for statement in uses.imports:
                paths = uses.paths.get(statement.variable, _WHOLE)
                reached.append(self._imported(statement, paths, namespace))
        return own, reached

    def whole_module(self, module: ModuleType) -> Any:
        if not libraries.is_followed(module) or module.__name__ == "featurekit":
            return self._reach.library(module.__name__)
        return self._module(module, {(n,) for n in vars(module) if not n.startswith("__")})

    def _by_any_name(self, namespace: dict[str, Any], file: str | None) -> list[Any]:
        """`eval` and `globals()` can reach all the module's code, and any name that is spelled."""
        self._reach.is_dynamic = True
        spelled = {word for text in self._reach.strings for word in re.findall(r"\w+", text)}
        return [
            self._used(value, _WHOLE, file, name)
            for name, value in sorted(namespace.items())
            if not name.startswith("_")
            if name in spelled or (members.is_code(value) and libraries.is_users_definition(value))
        ]

    def _library_function(self, function: FunctionType, module: str) -> Any:
        library = self._reach.library(module)
        if members.is_importable(function, module):
            return library, function.__qualname__
        return library, function.__code__.co_qualname, self._hash.of(members.held_by(function))

    def _used(self, value: Any, paths: Paths, file: str | None, name: str) -> Any:
        """Hash a variable of a function. Of a module, only what the function takes counts."""
        if isinstance(value, ModuleType):
            self._screen(value.__name__, paths)
            return self._module(value, paths)
        if callable(value):
            home, taken = getattr(value, "__module__", ""), getattr(value, "__name__", "")
            self._screen(str(home), {(str(taken),)})
        return self._named(value, file, name)

    def _imported(self, statement: bytecode.Import, paths: Paths, namespace: dict[str, Any]) -> Any:
        _, module, level, from_list, names = statement
        file = None if level else libraries.locate(module)
        if not level and (file is None or not libraries.is_users(module, file)):
            # Importing a library can take seconds, and a build with nothing to do needs none.
            paths = {(*names, *path) for path in paths}
            self._screen(module, paths)
            for name in (module, *(f"{module}.{taken}" for taken in names)):
                self._reach.library(name)
            if module == "featurekit":
                self._module(sys.modules[module], paths)
            return module, names
        self._reach.imported.add(
            str(namespace.get("__package__") if level else module).partition(".")[0]
        )
        try:
            value = __import__(module, namespace, {}, from_list, level)
            for name in names:
                file, value = libraries.file_of(value), getattr(value, name)
        except (ImportError, AttributeError) as error:
            return "missing", type(error).__name__  # Running the function will say more.
        return self._used(value, paths, file, names[-1] if names else module)

    def _module(self, module: ModuleType, paths: Paths) -> Any:
        if () in paths or not libraries.is_followed(module):
            return self._hash.of(module)
        found = []
        for name in sorted({path[0] for path in paths}):
            rest = {path[1:] for path in paths if path[0] == name}
            value = getattr(module, name, None)
            found.append((name, self._used(value, rest, libraries.file_of(module), name)))
        return found

    def _named(self, value: Any, file: str | None, name: str) -> str:
        label = _label(file, name)
        opaque = len(self._reach.opaque)
        with self._hash.inside(label):
            found = self._hash.of(value)
        if len(self._reach.opaque) > opaque and not members.is_code(value):
            self._reach.opaque.append(value)  # Its statement made what it holds.
        # A function and a file are explained under labels of their own.
        if not (members.is_code(value) or isinstance(value, File) or name.endswith("_")):
            self._reach.note(label, found)
        return found

    def _screen(self, module: str, paths: Paths) -> None:
        """Look for the library functions through which outside values come in."""
        top = module.partition(".")[0]
        for name in sorted({name for path in paths for name in path}):
            if (top, name) in _DYNAMIC_ATTRIBUTES:
                self._reach.is_dynamic = True
            if top == "os" and name in ("environ", "getenv"):
                self._reach.reads_environment = True


def _label(file: str | None, name: str) -> str:
    name = name.replace(".<locals>", "")
    return f"{Path(file).name}, {name}" if file else name
