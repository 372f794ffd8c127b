"""Seeing what a user's code takes from outside as it runs, through Python's audit hooks."""

import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from pathlib import Path
from types import FrameType
from typing import Any

from featurekit.core import libraries
from featurekit.core.files import matching

_POLARS_READ, _GETENV = "featurekit.polars_read", "featurekit.getenv"
_EVENTS = {"open", "exec", "sqlite3.connect", "pickle.find_class", _POLARS_READ, _GETENV}
# The system's own files, and compiled code.
_NOT_DATA = re.compile(r"^/(proc|sys|etc|dev(?!/shm))/|[/\\](zoneinfo|__pycache__)[/\\]|\.nb[ic]$")
# These call the watched code, so the frames beyond them are not its own.
_CALLERS = re.compile(r"featurekit\.(building|keys|recipe|core\.calls)")
# These read code on Python's behalf: to find or import it, to quote it, or to compile it.
_MACHINERY = re.compile(
    r"_frozen_importlib|importlib\.(_bootstrap|metadata)|linecache|numba|llvmlite"
)


@dataclass(eq=False)
class Watch:
    """What one thread takes, and what the code in `code_files` takes on any thread."""

    code_files: Collection[str]
    variables: set[str] = field(default_factory=set)
    """The environment variables that this code itself looked up."""
    unpickled: set[tuple[str, str]] = field(default_factory=set)
    """The classes and functions that pickles named, by module and name."""
    _thread: int = field(default_factory=threading.get_ident)
    _existed: dict[Path, bool] = field(default_factory=dict)
    _written: set[Path] = field(default_factory=set)

    def files(self) -> list[Path]:
        """What was read or looked for, but for the code's own temporary files."""
        return [path for path, existed in self._existed.items() if path.exists() or not existed]

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == _GETENV:
            if _caller(frame).f_code.co_filename in self.code_files:
                self.variables.add(arguments[0])
        elif event == "pickle.find_class":
            if self._covers(frame):
                self.unpickled.add(arguments)
        elif event == "exec" and str(frame.f_globals.get("__name__")).startswith("numba."):
            pass  # It compiles each array expression under the name of the user's file.
        elif (paths := _paths(event, arguments[0])) and self._covers(frame, event == "exec"):
            flags = arguments[2] if event == "open" else os.O_RDONLY
            if flags & (os.O_TRUNC | os.O_EXCL):
                self._written.update(paths)
            elif not flags & (os.O_WRONLY | os.O_CREAT):
                self._existed |= {p: p.exists() for p in paths if p not in self._written}

    def _covers(self, frame: FrameType | None, machinery: bool = False) -> bool:
        while frame:
            if frame.f_code.co_filename in self.code_files:
                return True
            module = str(frame.f_globals.get("__name__"))
            if _MACHINERY.match(module) and not machinery:
                return False
            is_featurekits = _CALLERS.match(module) and module != __name__
            if is_featurekits or libraries.is_users(module, frame.f_globals.get("__file__")):
                break
            frame = frame.f_back
        return threading.get_ident() == self._thread


_watches: list[Watch] = []


@contextmanager
def watching(code_files: Collection[str] = ()) -> Iterator[Watch]:
    _install()
    watch = Watch(code_files)
    _watches.append(watch)
    try:
        yield watch
    finally:
        _watches.remove(watch)


@cache
def _install() -> None:
    sys.addaudithook(_hear)
    # Neither the environment nor polars, which opens files in Rust, raises an event of its own.
    environment: Any = os.environ
    environment.encodekey = _announcing(_GETENV, environment.encodekey)
    for name, module in sys.modules.copy().items():
        if name.startswith("polars.io.") and (tidy := vars(module).get("normalize_filepath")):
            vars(module)["normalize_filepath"] = _announcing(_POLARS_READ, tidy)


def _announcing(event: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def announced(subject: Any, **options: Any) -> Any:
        result = function(subject, **options)
        sys.audit(event, subject)
        return result

    return announced


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS:
        for watch in list(_watches):
            watch.hear(event, arguments, sys._getframe(1))


def _caller(frame: FrameType) -> FrameType:
    """Who asked the environment, seen past `os.getenv` and the methods of a mapping."""
    between = (__name__, "os", "collections.abc")
    while frame.f_back and frame.f_globals.get("__name__") in between:
        frame = frame.f_back
    return frame


def _paths(event: str, subject: Any) -> list[Path]:
    """The user's files that an event is about."""
    name = getattr(subject, "co_filename", None) if event == "exec" else subject
    if not isinstance(name, str | bytes | os.PathLike) or name in ("", ":memory:"):
        return []
    name = os.path.abspath(os.path.expanduser(os.fsdecode(name)))  # noqa: PTH100, PTH111
    if _NOT_DATA.search(name) or libraries.is_installed(name):
        return []
    path = Path(name)
    if event == _POLARS_READ:
        return matching(path / "**/*" if path.is_dir() else path)
    return [] if path.is_dir() or (event == "exec" and not path.is_file()) else [path]
