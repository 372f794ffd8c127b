"""What pushing and pulling share: a progress bar, and a count of what was copied."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from featurekit.store.records import Stored

AT_ONCE = 4


@dataclass(frozen=True)
class Transfer:
    build: str
    files: int
    bytes: int


def move_all(
    files: Collection[Stored], move: Callable[[Stored, Any], None], progress: bool
) -> None:
    """Call `move` with each file, and with an fsspec callback for its bytes."""
    from fsspec.callbacks import Callback
    from tqdm import tqdm

    total = sum(stored.size for stored in files)
    hidden = None if progress and files else True  # None hides it where there is no terminal.
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, disable=hidden) as bar:
        hooks = {"bar": lambda *_, **__: bar.update(sum(c.value for c in callbacks) - bar.n)}
        callbacks: list[Any] = [Callback(hooks=hooks) for _ in files]
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            list(pool.map(move, files, callbacks))
        finally:
            pool.shutdown(cancel_futures=True)
