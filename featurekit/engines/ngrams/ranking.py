"""The n-grams that are still in the running, in alphabetical order.

N-grams rank by count, then alphabetically. None ranks above its own prefix, and none is more
frequent than its suffix, so whatever falls out here takes all its extensions with it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import SPACE, Ints, Longs
from featurekit.engines.ngrams.reading import Reading
from featurekit.errors import FeaturekitError

Tallies: TypeAlias = Longs
"""A row for each n-gram of one length, in the order of their keys, with these three columns."""
KEY, COUNT, ROWS = range(3)

OUTRANKED = -1
"""The fate of an n-gram that lost a tie: a kept one can end with it, but not start with it."""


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


class Fates(NamedTuple):
    """The number of each n-gram of one length, or OUTRANKED. Those not here are too rare."""

    keys: Longs
    numbers: Ints


class Kept(NamedTuple):
    """The n-grams that are left, in alphabetical order. The first is the empty one."""

    prefixes: Ints
    symbols: Ints
    columns: Ints
    """-1 for one that is here only as a prefix."""
    counts: Longs
    row_counts: Longs
    """These two are by column."""
    places: Ints
    """For each number that was given out, the place here of its longest start that is left."""


class Ranking:
    """Numbers n-grams by length, then alphabetically. 0 is the empty one.

    A mark is twice an n-gram's score, plus one if it may be a column.
    """

    def __init__(self, reading: Reading, limits: Limits) -> None:
        self._reading, self._limits = reading, limits
        self._by_length, self._count = [np.zeros((1, 3), np.int64)], 1
        self._numbers, self._marks = np.zeros(1, np.int32), np.full(1, 1 << 62)

    def extend(self, shares: Iterable[Tallies]) -> Fates:
        """Add the next length. Its n-grams come in shares, of which only the best are held."""
        longer, marks, least, room = np.zeros((0, 3), np.int64), np.zeros(0, np.int64), 0, 0
        for share in shares:
            marks = np.append(marks, self._marks_of(share))
            longer = np.concatenate([longer, share]) if len(longer) else share
            least, room = self._bar(marks)
            if len(chosen := np.flatnonzero(marks >= 2 * max(1, least))) < len(marks):
                longer, marks = longer.take(chosen, axis=0), marks[chosen]
        # The kernel reads one past the end of each.
        old = np.append(self._numbers, np.int32(-1)), np.append(self._marks, 0)
        keys, size = np.append(longer[:, KEY], -2 << 32), len(self._marks) + len(marks)
        joined = np.empty(size, np.int32), np.empty(size, np.int64)
        fates = np.empty(len(keys), np.int32)
        size = _join(*old, keys, np.append(marks, 0), self._count, least, room, *joined, fates)
        self._numbers, self._marks = joined[0][:size], joined[1][:size]
        self._by_length.append(longer)
        self._count += len(longer)
        return Fates(keys[:-1], fates[:-1])

    def kept(self) -> Kept:
        size, width = len(self._numbers), np.count_nonzero(self._marks & 1)
        prefixes, symbols, columns = (np.zeros(size, np.int32) for _ in range(3))
        counts, row_counts = (np.empty(width, np.int64) for _ in range(2))
        places = np.full(self._count, -1, np.int32)
        kept = Kept(prefixes, symbols, columns, counts, row_counts, places)
        _list(self._numbers, self._marks, columns, places)
        first = 0
        for tallies in self._by_length:
            _describe(tallies, first, *kept)
            first += len(tallies)
        return kept

    def _marks_of(self, tallies: Tallies) -> Longs:
        """0 for those in too few rows."""
        limits, length, rows = self._limits, len(self._by_length), tallies[:, ROWS]
        marks = tallies[:, ROWS if limits.binary else COUNT] * 2
        if length >= self._reading.lengths[0]:
            marks += rows <= limits.most_rows
        elif length > 1 and self._reading.analyzer == "char_wb":
            marks += (rows <= limits.most_rows) & self._are_whole_words(tallies[:, KEY])
        return marks * (rows >= limits.fewest_rows) if limits.fewest_rows > 1 else marks

    def _are_whole_words(self, keys: Longs) -> Longs:
        """Which begin and end with a space. char_wb keeps a word too short for any n-gram."""
        firsts, start = keys, self._count
        for shorter in self._by_length[:0:-1]:
            start -= len(shorter)
            firsts = shorter[(firsts >> 32) - start, KEY]
        return np.asarray((firsts == SPACE) & (keys.astype(np.int32) == SPACE))

    def _bar(self, longer: Longs) -> tuple[int, int]:
        """The score of the last n-gram to fit in `max_features`, and how many with it fit."""
        most = self._limits.max_features
        if most is None or len(self._marks) + len(longer) <= most:
            return 0, 0
        marks = np.append(self._marks, longer)
        marks *= marks & 1
        marks.sort()  # Partitioning is slower than this, with so many equal values.
        last = marks[-most]
        return int(last >> 1), int(most - len(marks) + marks.searchsorted(last, "right"))


@lean_kernel
def _join(
    numbers: Ints,
    marks: Longs,
    new_keys: Longs,
    new_marks: Longs,
    first_number: int,
    least: int,
    room: int,
    joined_numbers: Ints,
    joined_marks: Longs,
    fates: Ints,
) -> int:
    """Put each new n-gram straight after its prefix, leave out those outranked, and count the rest.

    Those that score `least` stay until `room` of them have become columns.
    """
    old = new = filled = np.uint64(0)
    prefix = -1
    for _ in range(len(joined_numbers)):
        is_new = new_keys[new] >> 32 == prefix
        old_number, old_mark, new_mark = numbers[old], marks[old], new_marks[new]
        number = first_number + np.int64(new) if is_new else old_number
        mark = new_mark if is_new else old_mark
        prefix = prefix if is_new else old_number
        is_tied = mark >> 1 == least
        stays = (mark >> 1 > least) | is_tied & (room > 0)
        room -= is_tied & mark
        joined_numbers[filled], joined_marks[filled] = number, mark
        fates[new] = number if stays else OUTRANKED
        filled += np.uint64(stays)
        new += np.uint64(is_new)
        old += np.uint64(not is_new)
    return np.int64(filled)  # type: ignore[return-value]


@lean_kernel
def _list(numbers: Ints, marks: Longs, columns: Ints, places: Ints) -> None:
    """Fill those two fields of `Kept`, for the n-grams that are left."""
    column = 0
    for place in range(len(numbers)):
        column += marks[place] & 1
        places[np.uint32(numbers[place])] = place
        columns[place] = column * (marks[place] & 1) - 1


@lean_kernel
def _describe(
    tallies: Tallies,
    first_number: int,
    prefixes: Ints,
    symbols: Ints,
    columns: Ints,
    counts: Longs,
    row_counts: Longs,
    places: Ints,
) -> None:
    """Fill in the rest of `Kept` for one length, after the shorter ones."""
    for i in range(len(tallies)):
        place, prefix = places[first_number + i], places[tallies[i, KEY] >> 32]
        if place < 0:
            places[first_number + i] = prefix
            continue
        prefixes[place], symbols[place] = prefix, tallies[i, KEY] & 0xFFFFFFFF
        if columns[place] >= 0:
            counts[columns[place]], row_counts[columns[place]] = tallies[i, COUNT], tallies[i, ROWS]
