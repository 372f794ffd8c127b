"""Seeing which files a user's code reads, lists and writes, through Python's audit hooks."""

import os
import re
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from featurekit.core import libraries
from featurekit.store.stamps import stamp

_LISTINGS = {
    "os.listdir": "*",
    "os.scandir": "*",
    "glob.glob": "",
    "pathlib.Path.glob": "",
    "pathlib.Path.rglob": "**",
}
_EVENTS = {
    *("open", "exec", "sqlite3.connect", "pickle.find_class", "os.rename", "os.mkdir"),
    *("subprocess.Popen", "os.system", *_LISTINGS),
}
# The system's own files, compiled code, and what never changes in a store.
_NOT_DATA = re.compile(
    r"^/(proc|sys|etc|dev(?!/shm))(/|$)|[/\\](zoneinfo|__pycache__)([/\\]|$)|\.nb[ic]$"
    r"|[/\\](work|objects|stamps)[/\\][0-9a-f]{32}"
)
# These call the watched code, so the frames beyond them are not its own.
_CALLERS = re.compile(r"featurekit\.(building|keys|recipe|portable|results|core\.calls)")
# These read code on Python's behalf: to find or import it, to quote it, to compile it, or to
# tell whose it is.
_MACHINERY = re.compile(
    r"_frozen_importlib|importlib\.(_bootstrap|metadata)|linecache|numba|llvmlite"
    r"|ctypes\.util|featurekit\.core\.libraries"
)


@dataclass
class Seen:
    read: dict[Path, str] = field(default_factory=dict)
    """Each file's stamp when it was first read, which is empty if it was not there."""
    listed: set[Path] = field(default_factory=set)
    """Globs. A folder that was listed is `folder/*`."""
    written: set[Path] = field(default_factory=set)
    """Opened in a way that could change it."""

    def add(self, other: "Seen") -> None:
        self.read = other.read | self.read
        self.listed |= other.listed
        self.written |= other.written

    def files(self) -> list[Path]:
        """What was read or looked for, but for the code's own temporary files."""
        return [path for path, found in self.read.items() if stamp_of(path) or not found]


@dataclass(eq=False)
class _Watch:
    """What one thread does, and what `code` does on any thread."""

    code: Collection[CodeType] | None
    seen: Seen = field(default_factory=Seen)
    _thread: int = field(default_factory=threading.get_ident)
    _made: set[Path] = field(default_factory=set)

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        caller = str(frame.f_globals.get("__name__"))
        # numba compiles each array expression under the name of the user's file.
        if caller.startswith("numba.") or not self._covers(frame, machinery=event == "exec"):
            return
        if event in _LISTINGS:
            if _LISTINGS[event] != "*" or not _is_for_a_glob(frame):
                below = Path(_LISTINGS[event], *arguments[1:2] * event.startswith("pathlib"))
                folders = (
                    path for path in data_paths(arguments[0] or ".") if not self._is_made(path)
                )
                self.seen.listed.update(folder / below for folder in folders)
            return
        flags = arguments[2] if event == "open" else os.O_RDWR * (event == "sqlite3.connect")
        for path in (path for name in _names(event, arguments) for path in data_paths(name)):
            if event == "os.mkdir":
                self._made.update([] if path.exists() else [path])
            elif event == "os.rename" or flags & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY):
                self.seen.written.add(path)
            elif not os.path.isdir(path):
                if (found := stamp_of(path)) or event in ("open", "sqlite3.connect"):
                    self.seen.read.setdefault(path, found)
                self.seen.written.update([path] if flags & os.O_RDWR else [])

    def _is_made(self, path: Path) -> bool:
        return bool(self._made) and not self._made.isdisjoint([path, *path.parents])

    def _covers(self, frame: FrameType | None, machinery: bool) -> bool:
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if _MACHINERY.match(module) and not machinery:
                return False
            if _CALLERS.match(module):
                break
            if libraries.is_users(module, frame.f_globals.get("__file__")):
                if self.code is None or frame.f_code in self.code:
                    return True
                if threading.get_ident() == self._thread:
                    break
            frame = frame.f_back
        return threading.get_ident() == self._thread


_watches: list[_Watch] = []


@contextmanager
def watching(code: Collection[CodeType] | None = ()) -> Iterator[Seen]:
    """With None, any code of the user's counts on any thread."""
    _install()
    watch = _Watch(code)
    _watches.append(watch)
    try:
        yield watch.seen
    finally:
        _watches.remove(watch)


def stamp_of(path: Path) -> str:
    with suppress(OSError, ValueError):
        return stamp(path)
    return ""


def data_paths(name: object) -> list[Path]:
    """The path that a name stands for, unless it is the system's or a library's."""
    if not isinstance(name, str | bytes | os.PathLike) or name in ("", ":memory:"):
        return []
    text = without_scheme(os.fsdecode(name))
    text = os.path.abspath(os.path.expanduser(text.replace("\0", "")))
    return [] if _NOT_DATA.search(text) or libraries.is_installed(text) else [Path(text)]


def without_scheme(text: str) -> str:
    """The file in an address such as `file:words.db?mode=ro` or `sqlite:///words.db`."""
    found = re.fullmatch(r"(?:file:(?://)?|\w+:///)([^?]*).*", text)
    return found[1] if found else text


def words_of(command: str) -> list[str]:
    """What may name a file in a shell command or a query."""
    return [
        *re.findall(r"""['"]([^'"\n]+)['"]""", command),
        *re.findall(r"""[^\s'"=<>|;(),]+""", command),
    ]


def _is_for_a_glob(frame: FrameType) -> bool:
    """A glob lists whole folders, but only what it matches counts."""
    callers = filter(None, [frame, frame.f_back])
    names = (f"{each.f_globals.get('__name__')}.{each.f_code.co_name}" for each in callers)
    return any(re.match(r"glob\.|pathlib.*\._(select|iterate)", name) for name in names)


def _names(event: str, arguments: tuple[Any, ...]) -> list[Any]:
    match event:
        case "exec":
            return [getattr(arguments[0], "co_filename", None)]
        case "pickle.find_class":
            return [libraries.file_of(sys.modules.get(arguments[0]))]
        case "os.rename":
            return [arguments[1]]
        case "subprocess.Popen" | "os.system":
            given, folder = arguments[1:3] if event != "os.system" else (arguments[0], None)
            parts = list(map(os.fsdecode, given if isinstance(given, list | tuple) else [given]))
            words = [*parts, *(word for part in parts[:100] for word in words_of(part[:1000]))]
            return [os.path.join(os.fsdecode(folder or ""), word) for word in words]
    return [arguments[0]]


@cache
def _install() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS:
        for watch in list(_watches):
            watch.hear(event, arguments, sys._getframe(1))
