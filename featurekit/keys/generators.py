"""Random generators that a recipe seeded, and that every fit must find in the same state."""

import pickle
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

Snapshot: TypeAlias = tuple[Any, Any]
"""A generator, or a module that has a global one, with its state."""


def is_generator(value: object) -> bool:
    kinds = {kind.__name__ for kind in type(value).__mro__}
    return type(value) is random.Random or (
        type(value).__module__.startswith("numpy.random")
        and bool(kinds & {"BitGenerator", "RandomState"})
    )


def snapshot(generator: Any) -> Snapshot:
    getter = getattr(generator, "getstate", None) or getattr(generator, "get_state", None)
    return generator, getter() if getter else generator.state


def global_snapshots() -> list[Snapshot]:
    return [snapshot(random), snapshot(np.random)]


def global_states() -> bytes:
    """In a form that can be compared."""
    return pickle.dumps([state for _, state in global_snapshots()])


@contextmanager
def rewound(snapshots: Iterable[Snapshot]) -> Iterator[None]:
    """Otherwise what a fit draws would depend on which fits had to run before it."""
    snapshots = list(snapshots)
    now = [snapshot(generator) for generator, _ in snapshots]
    _restore(snapshots)
    try:
        yield
    finally:
        _restore(now)


def _restore(snapshots: Iterable[Snapshot]) -> None:
    for generator, state in snapshots:
        if setter := getattr(generator, "setstate", None) or getattr(generator, "set_state", None):
            setter(state)
        else:
            generator.state = state
