"""polars' threads do not survive a fork, and a query that waits for them waits for ever."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from featurekit.errors import FeaturekitError

_had_threads = False
_lost_threads = False


def can_query() -> bool:
    return not _lost_threads


def require_queries(what: str) -> None:
    if _lost_threads:
        raise FeaturekitError(
            f"{what} needs polars, which hangs in a process that was forked after using it. Start "
            'the workers with multiprocessing\'s "spawn" or "forkserver", or use threads.'
        )


def _before_fork() -> None:
    """Where the system does not list a process's threads, polars is taken to have some."""
    global _had_threads
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            names.append(path.read_text())
    _had_threads = not names or any(re.match(r"polars-\d|async-executor", name) for name in names)


def _in_child() -> None:
    global _lost_threads
    _lost_threads |= _had_threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def remove_own(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A web server's forked worker must leave it to the others.
        shutil.rmtree(folder, ignore_errors=True)
