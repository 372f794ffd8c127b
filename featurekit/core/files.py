"""Files that a feature reads, declared so that their content is part of its key."""

import glob
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from featurekit.errors import FeaturekitError, Site, shown_path

_DIGITS = re.compile(r"\d+")
_moved: ContextVar[Mapping[str, Path] | None] = ContextVar("moved", default=None)


@dataclass(frozen=True)
class File:
    """A declared file or folder. It goes wherever a path does: `open(f)`, `f.path.read_text()`."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"file({self.path.name!r})"

    def contents(self) -> list[Path]:
        """The file itself, or every file below the folder."""
        if self.path.is_dir():
            return sorted(filter(is_content, self.path.rglob("*")))
        return [self.path, *filter(is_content, [Path(f"{self.path}-wal")])]


def file(path: str | os.PathLike[str]) -> File:
    """Declare a file or folder that a feature reads. A relative path starts at the calling file."""
    if (moved := _moved.get()) is not None:
        return File(_best_match(Path(path), moved))
    site = Site.of_caller()
    found = (site.folder / Path(path).expanduser()).absolute()
    if not found.exists():
        raise FeaturekitError(f"there is no file {shown_path(found)}.", site)
    return File(found)


def folder_if_any(given: str | os.PathLike[str]) -> File | None:
    """Declare a folder, unless it is given as a text that names none and looks like no path."""
    path, moved = Path(given).expanduser(), _moved.get()
    if isinstance(given, File):
        return given
    if moved is not None:
        match = _best_match(path, moved)
        return File(match) if match is not path else None
    is_path = not isinstance(given, str) or given.startswith((".", "~")) or path.is_absolute()
    return file(path) if is_path or (Site.of_caller().folder / path).is_dir() else None


def is_content(path: Path) -> bool:
    """A file that holds data. SQLite's log holds new rows, and is empty for a mere reader."""
    if not os.path.isfile(path) or path.parent.name == "__pycache__":  # noqa: PTH113
        return False
    return not (
        path.name.endswith("-shm") or (path.name.endswith("-wal") and not path.stat().st_size)
    )


def tail_of(path: Path) -> str:
    """Enough of a path to tell a declared file from the others."""
    return "/".join(path.parts[1:][-3:])


@contextmanager
def moved_to(places: Mapping[str, Path]) -> Iterator[None]:
    """While a saved recipe's code runs: where each declared file is now, by its `tail_of`."""
    token = _moved.set(places)
    try:
        yield
    finally:
        _moved.reset(token)


def _best_match(path: Path, places: Mapping[str, Path]) -> Path:
    """A file that only a `fit` read was not saved, and need not exist."""

    def shared(tail: str) -> int:
        same = map(operator.eq, reversed(path.parts), reversed(tail.split("/")))
        return len(list(takewhile(bool, same)))

    best = max(places, key=shared, default="")
    return places[best] if shared(best) else path


def matching(path: Path) -> list[Path]:
    """The file at `path`, or else the files that it matches as a glob, in the order of numbers."""
    if path.is_file():
        return [path]
    folder, pattern = split_at_glob(path)
    return [folder / name for name in names_matching(folder, pattern)]


def names_matching(folder: Path, pattern: str) -> list[str]:
    """As text, since a folder of documents has so many that making a `Path` of each is slow."""
    found = glob.iglob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    files = (name for name in found if os.path.isfile(f"{folder}/{name}"))  # noqa: PTH113
    return in_numeric_order({name.replace(os.sep, "/") for name in files})


def in_numeric_order(names: Iterable[str]) -> list[str]:
    """`part-2` comes before `part-10`."""
    return sorted(names, key=lambda name: (_DIGITS.sub(lambda n: n[0].zfill(20), name), name))


def split_at_glob(path: Path) -> tuple[Path, str]:
    """The deepest folder that exists, and the name or glob below it."""
    folder = next(parent for parent in path.absolute().parents if parent.is_dir())
    return folder, path.absolute().relative_to(folder).as_posix()
