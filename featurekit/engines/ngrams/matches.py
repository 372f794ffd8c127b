"""The terms that two rows of one matrix have in common."""

from typing import Any, NamedTuple

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import Ints, Longs


class Matches(NamedTuple):
    pairs: Longs
    first: Longs
    second: Longs
    """Where the term stands among the matrix's entries, in each row of the pair."""


def matches(matrix: Any, first: Longs, second: Longs) -> Matches:
    """For each pair of rows. The time follows the shorter, so a long row may be in any number."""
    starts = matrix.indptr.astype(np.int64)
    sizes = np.diff(starts)
    found = np.empty((3, np.minimum(sizes[first], sizes[second]).sum()), np.int64)
    return Matches(
        *found[:, : _match(starts, matrix.indices.astype(np.int32), first, second, found)]
    )


@lean_kernel
def _match(starts: Longs, columns: Ints, first: Longs, second: Longs, found: Longs) -> int:
    """Each row's columns ascend. Fills `found` with the fields of `Matches`, and counts them."""
    count = 0
    for pair in range(len(first)):
        short, long, side = first[pair], second[pair], 1
        if starts[short + 1] - starts[short] > starts[long + 1] - starts[long]:
            short, long, side = long, short, 2
        low = starts[long]
        for at in range(starts[short], starts[short + 1]):
            high = starts[long + 1]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if columns[middle] < columns[at] else (low, middle)
            if low < starts[long + 1] and columns[low] == columns[at]:
                found[0, count], found[side, count], found[3 - side, count] = pair, at, low
                count += 1
    return count
