"""Running a recipe's file with its helper modules as they are on disk now.

Python keeps a module once it is imported, and trusts a .pyc written within the same second. So
each build imports the user's modules anew, from source, and keeps them to itself.
"""

import ast
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType

from featurekit.core import libraries
from featurekit.core.digests import bytes_digest

_RECIPE = "__recipe__"  # The same wherever the file lies, because `__name__` can reach a key.
Edit = Callable[[ast.Module], ast.Module]
"""Changes each of the user's modules before it is compiled."""
_modules_lock = threading.RLock()


class Workspace(importlib.abc.MetaPathFinder):
    """The user's modules of one build. A recipe that is already an object brings its own."""

    def __init__(self, file: Path | None, edit: Edit | None = None) -> None:
        self.file, self.edit = file, edit
        self.sources: dict[Path, str] = {}
        """The hash of each source file, as it was compiled."""
        self.modules: dict[str, ModuleType] = {}
        self._folders = [str(file.parent)] if file else []
        self._found: set[str] = set()
        weakref.finalize(self, let_go, self.modules).atexit = False

    def run(self) -> ModuleType:
        assert self.file
        loader = _SourceLoader(_RECIPE, str(self.file), self)
        spec = importlib.util.spec_from_file_location(_RECIPE, self.file, loader=loader)
        assert spec
        module = sys.modules[_RECIPE] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Hide the user's modules, so that importing any of them reads its source."""
        if self.file is None:
            yield
            return
        with _modules_lock:
            hidden = {name: sys.modules.pop(name) for name in users_modules()}
            importlib.invalidate_caches()
            try:
                with self._searching():
                    yield
            finally:
                self.modules |= {name: sys.modules.pop(name) for name in users_modules()}
                sys.modules.update(hidden)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let imports inside functions find the very modules that were fingerprinted."""
        if self.file is None:
            yield
            return
        with installed(self.modules), self._searching():
            try:
                yield
            finally:  # What is first imported as a feature runs belongs to this build too.
                self.modules |= {n: sys.modules[n] for n in self._found if n in sys.modules}

    @contextmanager
    def _searching(self) -> Iterator[None]:
        """The recipe's folder, and what the recipe adds to `sys.path`, serve this build alone."""
        before = sys.path.copy()
        sys.path[:0] = self._folders
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            added = [folder for folder in dict.fromkeys(sys.path) if folder not in before]
            self._folders[1:] = [f for f in added if not libraries.is_installed(str(f))]
            sys.path[:] = before + [folder for folder in added if folder not in self._folders]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, Workspace))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        from_source = spec and type(spec.loader) is importlib.machinery.SourceFileLoader
        if spec and spec.origin and from_source and not libraries.is_installed(spec.origin):
            self._found.add(name)
            spec.loader = _SourceLoader(name, spec.origin, self)
        return spec


class _SourceLoader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, workspace: Workspace) -> None:
        super().__init__(name, path)
        self._sources, self._edit = (
            workspace.sources,
            workspace.edit,
        )  # Not the workspace: see `let_go`.

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        self._sources[Path(self.path)] = bytes_digest(source)
        program = self._edit(ast.parse(source, self.path)) if self._edit else source
        return compile(program, self.path, "exec", dont_inherit=True)


@contextmanager
def installed(modules: dict[str, ModuleType]) -> Iterator[None]:
    with _modules_lock:
        displaced = {name: sys.modules[name] for name in modules if name in sys.modules}
        sys.modules.update(modules)
        try:
            yield
        finally:
            for name in modules:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)


def let_go(modules: Mapping[str, ModuleType]) -> None:
    """Drop a finished build's globals, but for code and small constants, which a library may use.

    polars hides an expression's function from the garbage collector, and remembers the last few
    besides. Through them, each module would stay for ever with all its data.
    """
    for names in map(vars, modules.values()):
        for name in [n for n, v in names.items() if not (n.startswith("__") or _is_light(v))]:
            del names[name]


def _is_light(value: object, depth: int = 3) -> bool:
    if sys.getsizeof(value) > 100_000:
        return False
    if isinstance(value, dict | list | tuple | set | frozenset):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_light(item, depth - 1) for item in items)
    light = ModuleType, FunctionType, type, str, float, int, re.Pattern, PurePath, type(None)
    return isinstance(value, light)


def users_modules() -> list[str]:
    files = {name: libraries.file_of(module) for name, module in sys.modules.copy().items()}
    users = {name: f for name, f in files.items() if f and not libraries.is_installed(f)}
    # A package with compiled parts cannot be imported twice.
    fixed = {name.partition(".")[0] for name, file in users.items() if libraries.is_compiled(file)}
    fixed |= {"__main__", "__mp_main__"}
    return [name for name in users if name.partition(".")[0] not in fixed]
