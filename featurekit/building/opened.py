"""Seeing which files a user's code reads, through Python's audit hooks."""

import os
import re
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from featurekit.keys import libraries

# The system's own files, and compiled code.
_NOT_DATA = re.compile(r"^/(proc|sys|dev|etc)/|[/\\](zoneinfo|__pycache__)[/\\]|\.nb[ic]$")
# These read code on Python's behalf: to import it, to quote it in a warning, or to compile it.
_MACHINERY = re.compile(r"(_frozen_importlib|importlib\._bootstrap|linecache|numba|llvmlite)")


@dataclass(eq=False)
class _Watch:
    code_files: Collection[str]
    thread: int = field(default_factory=threading.get_ident)
    read: dict[Path, None] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)


_watches: list[_Watch] = []


@contextmanager
def files_read(code_files: Collection[str] = ()) -> Iterator[Collection[Path]]:
    """Collect what this thread reads, and what the code in `code_files` reads on any thread."""
    _install()
    watch = _Watch(code_files)
    _watches.append(watch)
    try:
        yield watch.read
    finally:
        _watches.remove(watch)


@cache
def _install() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watches or event not in ("open", "sqlite3.connect"):
        return
    if not isinstance(arguments[0], str | bytes | os.PathLike) or arguments[0] in ("", ":memory:"):
        return
    path = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100 (links stay as written)
    if _NOT_DATA.search(str(path)) or libraries.is_installed(str(path)) or path.is_dir():
        return
    flags = arguments[2] if event == "open" else os.O_RDONLY
    for watch in list(_watches):
        if not _is_watched(watch, sys._getframe(1)):
            continue
        if flags & (os.O_TRUNC | os.O_EXCL):
            watch.written.add(path)
        elif not flags & (os.O_WRONLY | os.O_CREAT) and path not in watch.written:
            watch.read[path] = None


def _is_watched(watch: _Watch, frame: FrameType | None) -> bool:
    while frame:
        if frame.f_code.co_filename in watch.code_files:
            return True
        module = str(frame.f_globals.get("__name__"))
        if _MACHINERY.match(module):
            return False
        if module.startswith("featurekit.building"):
            break
        frame = frame.f_back
    return threading.get_ident() == watch.thread
