"""How a split is cut into blocks, and reading one of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from featurekit.core.values import Named
from featurekit.store.handle import Handle
from featurekit.store.records import Stored

MOST_ROWS = 65_536
MOST_STORED_TEXT = 8 << 20

Span: TypeAlias = tuple[int, int]
OpenInputs: TypeAlias = Mapping[str, Sequence[tuple[str, Handle]]]


def rows_in_block(count: int, stored_bytes: int) -> int:
    """Fewer for long texts. A power of two, so that appending rows seldom changes it."""
    fitting = max(1, count * MOST_STORED_TEXT // max(1, stored_bytes))
    return (
        MOST_ROWS
        if stored_bytes <= MOST_STORED_TEXT
        else min(MOST_ROWS, 1 << fitting.bit_length() - 1)
    )


def text_bytes(inputs: Iterable[Stored]) -> int:
    """Texts grow many times over on their way through a step. Matrices are only mapped."""
    return sum(stored.size for stored in inputs if stored.kind in ("column", "table"))


def spans(count: int, rows: int) -> list[Span]:
    """Where each block starts and stops. No rows make one empty block."""
    return [(start, min(start + rows, count)) for start in range(0, count or 1, rows)]


def read_block(
    inputs: OpenInputs, span: Span, members: NDArray[np.intp] | None
) -> dict[str, Named]:
    """The rows of a span, or only its `members`."""
    block = {f: [(name, each.read(*span)) for name, each in named] for f, named in inputs.items()}
    return {
        field: [(name, value if members is None else value[members]) for name, value in named]
        for field, named in block.items()
    }
