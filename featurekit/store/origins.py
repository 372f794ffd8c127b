"""Whether the files that a build was made from have changed since."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from featurekit.core.digests import digest
from featurekit.core.files import File, is_content, matching
from featurekit.store.records import Origin
from featurekit.store.store import Store


def origin(store: Store, folder: Path, pattern: str, hash_file: Callable[[Path], str]) -> Origin:
    """Describe the files at `pattern`, by the hashes that they had when the build read them."""
    try:
        paths = _files(folder / pattern)
        read = list(map(hash_file, paths))
    except (OSError, ValueError, NotImplementedError):
        paths, read = [], []
    return Origin(
        str(folder), from_cache(store, folder), pattern, digest(read), _names(folder, paths)
    )


def _names(folder: Path, paths: list[Path]) -> str:
    return digest([os.fsencode(path)[len(os.fsencode(folder)) :] for path in paths])


def _files(path: Path) -> list[Path]:
    return File(path).contents() if path.is_file() else list(filter(is_content, matching(path)))


def from_cache(store: Store, path: Path) -> str:
    """A path that still holds when a project is copied together with its cache."""
    return os.path.relpath(path, store.root) if path.drive == store.root.drive else str(path)


def changed(store: Store, origins: Iterable[Origin]) -> list[Path]:
    """The origins that are still on disk, with other content."""
    found = []
    for source in origins:
        # A project copied together with its cache is checked against its own files.
        for folder in (
            Path(os.path.normpath(store.root / source.folder_from_cache)),
            Path(source.folder),
        ):
            try:
                paths = _files(folder / source.pattern)
                digests = list(map(store.stamps.of_input, paths))
            except (OSError, ValueError, NotImplementedError):
                continue  # What this user cannot read is as good as not on disk.
            if digests:
                if digest(digests) != source.digest or source.names not in (
                    "",
                    _names(folder, paths),
                ):
                    found.append(folder / source.pattern)
                break
    return found
