"""Open files and mappings each take a descriptor, of which a process may have as few as 256."""

import sys
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_held: WeakSet[Any] = WeakSet()


def are_spare() -> bool:
    """The store takes at most half, and leaves the rest to the user's program."""
    if sys.platform == "win32":
        return True
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit == resource.RLIM_INFINITY or len(_held) < limit // 2


def held(holder: T) -> T:
    """Count an object's descriptor for as long as it lives."""
    _held.add(holder)
    return holder
