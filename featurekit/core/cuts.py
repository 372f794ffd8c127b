"""What each row's fold number means.

Folds that look back in time are numbered in order from 0. The rows before them, which have no
past to be scored from, are dealt into ordinary folds with numbers below 0.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Cut: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The rows to fit on, and the rows to score."""
Hidden: TypeAlias = frozenset[int]


def hidden_by_fold(fold_of_row: NDArray[np.integer]) -> dict[int, Hidden]:
    """For each fold, the folds whose labels its rows may not see."""
    first, last = int(fold_of_row.min()), int(fold_of_row.max())
    return {
        fold: frozenset([fold, *(range(max(fold, 0), last + 1) if first < 0 else ())])
        for fold in range(first, last + 1)
    }


def shown_rows(fold_of_row: NDArray[np.integer], hidden: Hidden) -> NDArray[np.bool_]:
    """The rows that a fit may see."""
    return ~np.isin(fold_of_row, list(hidden))


def cuts_of(fold_of_row: NDArray[np.integer], scored: NDArray[np.bool_]) -> list[Cut]:
    """A cut for each fold from 0 on."""
    return [
        (
            np.flatnonzero(shown_rows(fold_of_row, hidden)),
            np.flatnonzero((fold_of_row == fold) & scored),
        )
        for fold, hidden in hidden_by_fold(fold_of_row).items()
        if fold >= 0
    ]
