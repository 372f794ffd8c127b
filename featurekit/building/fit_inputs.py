"""The rows of a `fit`: partition by partition, or all at once if they fit in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.building.executor import Executor
from featurekit.core import calls
from featurekit.core.rows import Rows
from featurekit.core.values import Named, stacked
from featurekit.engines.partitions import Partitions
from featurekit.errors import FeaturekitError
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node
from featurekit.results import describe
from featurekit.store import blocks
from featurekit.store.blocks import OpenInputs
from featurekit.store.handle import Handle

_SMALLEST_PARTITION = 4096
SURELY_FITS = 64 << 20
_GROWTH_OF_PARQUET = 4
"""At the least, for a column and one copy of it to work on, against its compressed file."""

_Place = tuple[int, blocks.Span, NDArray[np.intp] | None]


@dataclass(eq=False)
class FitInputs(Mapping[str, Named]):
    """By field. One is read whole only when a step asks for it."""

    splits: Sequence[OpenInputs]
    counts: Sequence[int]
    kept: NDArray[np.intp] | None
    """Which rows of the one split there is, if some folds are hidden."""
    _read: dict[str, Named] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Named:
        if name not in self._read:
            by_source = list(zip(*(split[name] for split in self.splits), strict=True))
            self._require_room([handle for parts in by_source for _, handle in parts])
            self._read[name] = [(p[0][0], self.gathered([h for _, h in p])) for p in by_source]
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return any(name in split for split in self.splits)

    def __iter__(self) -> Iterator[str]:
        return iter(self.splits[0] if self.splits else ())

    def __len__(self) -> int:
        return len(list(iter(self)))

    @property
    def count(self) -> int:
        return sum(self.counts) if self.kept is None else len(self.kept)

    def only(self, rows: NDArray[np.intp]) -> "FitInputs":
        """Some of the rows of a fit that hides no fold."""
        return FitInputs(self.splits, self.counts, rows)

    def gathered(self, parts: Sequence[Handle]) -> Any:
        value = stacked([part.read() for part in parts])
        return value if self.kept is None else value[self.kept]

    def partitions(
        self,
        executor: Executor,
        node: Node,
        seen: Seen,
        folder: Path,
        read: Callable[[Rows], Any],
        threaded: bool,
    ) -> Partitions:
        places: list[_Place] = []
        fair_share = max(_SMALLEST_PARTITION, -(-sum(self.counts) // executor.width()))
        for split, count in enumerate(self.counts):
            stored = (handle.stored for named in self.splits[split].values() for _, handle in named)
            rows = blocks.rows_in_block(count, blocks.text_bytes(stored))
            if count <= rows:
                rows = -(-count // max(1, round(count / fair_share))) or 1
            places += [(split, span, self._members(*span)) for span in blocks.spans(count, rows)]
        return executor.partitions(
            node, seen, places, folder, partial(_read, self.splits, read), threaded
        )

    def _members(self, start: int, stop: int) -> NDArray[np.intp] | None:
        if self.kept is None:
            return None
        return self.kept[slice(*np.searchsorted(self.kept, [start, stop]))] - start

    def _require_room(self, handles: Sequence[Handle]) -> None:
        stored = [handle.stored for handle in handles]
        text = blocks.text_bytes(stored)
        stays_mapped = len(stored) == 1 and self.kept is None
        needed = text * _GROWTH_OF_PARQUET + (
            0 if stays_mapped else sum(s.size for s in stored) - text
        )
        if needed > SURELY_FITS and needed > (free := free_memory()):
            raise FeaturekitError(
                f"its `fit` must see all {self.count:,} rows at once, which takes at least "
                f"{describe.size(needed)} of memory, and {describe.size(free)} are free. Fit it "
                "on a smaller split with fit_on=, or build it on a machine with more memory."
            )


def free_memory() -> int:
    import psutil

    limits = [int(psutil.virtual_memory().available)]
    with suppress(OSError, ValueError):  # psutil does not see a container's limit.
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def _read(splits: Sequence[OpenInputs], read: Callable[[Rows], Any], place: _Place) -> Any:
    split, (start, stop), members = place
    inputs = blocks.read_block(splits[split], (start, stop), members)
    return calls.on_partition(read, stop - start if members is None else len(members), inputs)
