"""Remembered hashes, so that a large file is read again only after something touched it.

A stamp includes the inode and the change time. Unlike the modification time, the system sets
them itself, so an edit that restores size and modification time still changes the stamp.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from featurekit.core.digests import digest, file_digest

SMALL_FILE = 1 << 20

# Clocks of file systems tick coarsely, so a file this fresh could change again under one stamp.
_SETTLING_NS = 2 * 10**9


def stamp(file: Path | int) -> str:
    status = os.stat(file)  # noqa: PTH116 (a descriptor has no Path)
    # A mere reader of an SQLite database sets the owner of its log, and so the change time.
    changed = 0 if str(file).endswith("-wal") else status.st_ctime_ns
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {changed}"


class Stamps:
    """A folder of memos. Losing one costs a hash, so nobody needs a lock or leave to write."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of_input(self, path: Path, trust_above: int = SMALL_FILE) -> str:
        """The hash of a user's file."""
        status = path.stat()
        # Windows reports the creation time where others report the change time.
        if status.st_size <= SMALL_FILE or os.name == "nt":
            return file_digest(path)
        name = digest(os.fsencode(path.resolve()))
        if status.st_size > trust_above and (known := self._recall(name, stamp(path))):
            return known
        before, found = stamp(path), file_digest(path)
        if stamp(path) == before and time.time_ns() - status.st_ctime_ns > _SETTLING_NS:
            self.remember(name, before, found)
        return found

    def is_intact(self, descriptor: int, expected: str, is_valid: Callable[[], bool]) -> bool:
        """Whether an open file of the store has the hash that it is named by, and is valid."""
        before = stamp(descriptor)
        large = os.fstat(descriptor).st_size > SMALL_FILE
        if large and self._recall(expected, before) == expected:
            return True
        if file_digest(descriptor) != expected or not is_valid():
            self.forget(expected)
            return False
        if large:
            self.remember(expected, before, expected)
        return True

    def remember(self, name: str, file_stamp: str, found: str) -> None:
        if self._recall(name, file_stamp) != found:
            self.forget(name)
            with suppress(OSError), (self._folder / name).open("xb") as memo:
                memo.write(f"{found}={file_stamp}.".encode())

    def forget(self, name: str) -> None:
        with suppress(OSError):
            (self._folder / name).unlink()

    def _recall(self, name: str, file_stamp: str) -> str | None:
        with suppress(OSError, UnicodeDecodeError):
            found, _, remembered = (self._folder / name).read_text("ascii").partition("=")
            # The full stop shows that the memo was written to its end.
            if remembered == f"{file_stamp}.":
                return found
        return None
