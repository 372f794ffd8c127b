"""The n-grams that are still in the running, in alphabetical order.

N-grams rank by count, then alphabetically. None ranks above its own prefix, and none is more
frequent than its suffix, so whatever falls out here takes all its extensions with it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.ngrams.arrays import BREAK, Ints, Longs
from featurekit.errors import FeaturekitError

TOO_RARE = BREAK
"""The fate of an n-gram that no kept one can hold."""
OUTRANKED = -1
"""The fate of one that lost a tie: a kept n-gram can end with it, but not start with it."""


@dataclass(frozen=True)
class Limits:
    fewest_rows: float = 1
    most_rows: float = np.inf
    max_features: int | None = None
    binary: bool = False

    @classmethod
    def of(
        cls, rows: int, min_df: float, max_df: float, max_features: int | None, binary: bool
    ) -> "Limits":
        """As in scikit-learn, a whole number counts rows, and a float is a share of them."""
        fewest, most = (df if isinstance(df, Integral) else df * rows for df in (min_df, max_df))
        if most < fewest:
            raise FeaturekitError(
                f"min_df and max_df leave nothing: of the {rows:,} rows, a term would have to be "
                f"in at least {fewest:g} and at most {most:g}."
            )
        return cls(fewest, most, max_features, binary)


class Ngrams(NamedTuple):
    """Entry 0 is the empty n-gram."""

    prefixes: Ints
    symbols: Ints
    counts: Longs
    row_counts: Longs
    eligible: NDArray[np.bool_]
    """Whether it may be a column. The others are here as prefixes."""

    @classmethod
    def empty(cls) -> "Ngrams":
        zero, most = np.zeros(1, np.int32), np.full(1, np.iinfo(np.int64).max)
        return cls(zero, zero, most, most, np.zeros(1, bool))

    def scores(self, limits: Limits) -> Longs:
        return self.row_counts if limits.binary else self.counts


def least_score(kept: Ngrams, longer: Ngrams, limits: Limits) -> int:
    """The score of the last n-gram to fit in `max_features`, or 0 while there is room."""
    if limits.max_features is None:
        return 0
    scores = np.concatenate([each.scores(limits)[each.eligible] for each in (kept, longer)])
    surplus = len(scores) - limits.max_features
    if surplus <= 0:
        return 0
    scores.sort()  # Partitioning is slower than this, with so many equal values.
    return int(scores[surplus])


def joined(
    kept: Ngrams, longer: Ngrams, chosen: NDArray[np.intp], least: int, limits: Limits
) -> tuple[Ngrams, Ints]:
    """Add the `chosen` longer n-grams, given in alphabetical order, and drop those outranked.

    Also gives the fate of each longer n-gram: its new place, or why it has none.
    """
    # Each goes straight after its prefix, which has had no extension until now.
    places = longer.prefixes[chosen] + np.arange(1, len(chosen) + 1)
    is_old = np.ones(len(kept.prefixes) + len(chosen), bool)
    is_old[places] = False
    old_places = np.flatnonzero(is_old)
    merged = Ngrams(*(np.empty(len(is_old), array.dtype) for array in kept))  # type: ignore[arg-type]
    fields: Iterable[tuple[Any, Any, Any]] = zip(merged, kept, longer, strict=True)
    for target, old, new in fields:
        target[old_places], target[places] = old, new[chosen]
    if least:
        stays = _within_limit(merged, least, limits)
        new_places = np.where(stays, np.cumsum(stays, dtype=np.int32) - 1, OUTRANKED)
        staying = np.flatnonzero(stays)
        merged = Ngrams(*(array[staying] for array in merged))  # type: ignore[arg-type]
        old_places, places = new_places[old_places], new_places[places]
    merged.prefixes[:] = old_places[merged.prefixes]
    fates = np.full(len(longer.prefixes), TOO_RARE, np.int32)
    fates[chosen] = places
    return merged, fates


def _within_limit(ngrams: Ngrams, least: int, limits: Limits) -> NDArray[np.bool_]:
    assert limits.max_features
    scores = ngrams.scores(limits)
    stays, tied = scores > least, scores == least
    room = limits.max_features - np.count_nonzero(stays & ngrams.eligible)
    end = np.flatnonzero(tied & ngrams.eligible)[room - 1] + 1
    stays[:end] |= tied[:end]
    return stays
