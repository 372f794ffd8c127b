"""Whether a fitted row is left out of the counts and statistics that it is given."""

import numpy as np
from numpy.typing import NDArray

_LEAST, _MOST, _UNNOTICED = 4, 50, 0.02


def small_group_limit(sizes: NDArray[np.integer]) -> int:
    """In a group of up to so many rows, a fitted row is left out, as a new row is.

    A large group's values are a fingerprint, and if they differed by one row between fitted and
    new rows, a tree could tell the two apart. There one row makes little difference, so all get
    the same. Only new rows can have the limit as their count, so it is a size that few rows have.
    """
    rows_by_size = np.bincount(sizes, sizes, _MOST + 1)[_LEAST : _MOST + 1]
    return _LEAST + int(np.argmin(np.maximum(rows_by_size, _UNNOTICED * sizes.sum())))
