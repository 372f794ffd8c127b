"""What each partition does while a vocabulary is learned: it tallies one length after another.

Between lengths, each place of its stream has the partition's own number for the n-gram that starts
there. Once that can grow no longer, it has `~(2 * n + rare)`, where n is the shared number of the
longest that was kept, and `rare` says that no kept n-gram can end with the next. A break is the
case of n = 0 and rare.
"""

from typing import NamedTuple

import numpy as np

from featurekit.engines.kernels import inlined, lean_kernel
from featurekit.engines.ngrams.arrays import BREAK, Ints, Longs, Stream, Strings
from featurekit.engines.ngrams.pairs import Pairs
from featurekit.engines.ngrams.ranking import COUNT, KEY, ROWS, Fates, Tallies
from featurekit.engines.ngrams.reading import Documents, Reading
from featurekit.engines.partitions import Arrays

SAMPLED = 1 << 12
_SPARE = 8
"""Counters for the places that have ended. With one, each addition would wait for the last."""


class _State(NamedTuple):
    """It follows the arrays of the stream."""

    numbers: Ints
    tallies: Tallies
    own_numbers: Ints
    """Of each row of `tallies`."""


def read(reading: Reading, documents: Documents) -> tuple[Arrays, Strings | None]:
    words = reading.new_words()
    return tuple(reading.stream(documents, words, adding=True)), words.strings if words else None


def tally_symbols(arrays: Arrays, renumbering: Ints | None) -> tuple[Arrays, Longs]:
    """As `tally_longer`, for length 1. `renumbering` gives the shared symbol of each own word."""
    stream = Stream(*arrays)
    if renumbering is not None:
        # A break indexes the end, and so stays as it is.
        lookup = np.append(renumbering, np.int32([BREAK, BREAK]))  # type: ignore[arg-type]
        stream = stream._replace(values=lookup.take(stream.values))
    symbols = stream.values
    counts = _counts(1, symbols, stream, int(symbols.max(initial=0)) + 1)
    met = np.flatnonzero(counts[_SPARE:, 0]).astype(np.int32)
    return _results(stream, symbols, counts, met, met.astype(np.int64))


def tally_longer(length: int, arrays: Arrays, fates: Fates) -> tuple[Arrays, Longs]:
    """Tally the n-grams that the shorter ones' fates leave possible. Gives a sample of keys."""
    stream, numbers = _settled(arrays, fates)
    pairs, lasts = Pairs(), stream.values[length - 1 :]
    pairs.add(numbers[: len(lasts)], lasts, out=numbers[: len(lasts)])
    counts = _counts(length, numbers, stream, pairs.count)
    return _results(stream, numbers, counts, *pairs.in_order())


def between(arrays: Arrays, bounds: tuple[int, int]) -> tuple[Arrays, Tallies]:
    """The tallies from one key up to another."""
    tallies = _State(*arrays[-3:]).tallies
    # A copy, so that the rest need not stay in memory.
    return arrays, tallies[slice(*tallies[:, KEY].searchsorted(bounds))].copy()


def found(columns: Ints, arrays: Arrays, fates: Fates) -> tuple[Arrays, Stream]:
    """`columns` of the longest n-gram that was kept at each place, after the last length."""
    stream, numbers = _settled(arrays, fates)
    _look_up(columns, numbers)
    return (), stream._replace(values=numbers)


def _settled(arrays: Arrays, fates: Fates) -> tuple[Stream, Ints]:
    numbers, tallies, own_numbers = _State(*arrays[-3:])
    own_fates, settled = np.empty(own_numbers.max(initial=0) + 1, np.int32), np.empty_like(numbers)
    _own_fates(tallies, own_numbers, *fates, own_fates)
    _settle(numbers, own_fates, settled)
    return Stream(*arrays[:-3]), settled


def _counts(length: int, numbers: Ints, stream: Stream, size: int) -> Ints:
    counts = np.zeros((size + _SPARE, 3), np.int32)
    _count(length, numbers, *stream[1:], counts)
    return counts


def _results(
    stream: Stream, numbers: Ints, counts: Ints, own_numbers: Ints, keys: Longs
) -> tuple[Arrays, Longs]:
    tallies = np.empty((len(keys), 3), np.int64)
    _tabulate(keys, own_numbers, counts, tallies)
    return (*stream, *_State(numbers, tallies, own_numbers)), keys[SAMPLED::SAMPLED].copy()


@lean_kernel
def _count(
    length: int, numbers: Ints, starts: Longs, runs: Ints, rows: Longs, counts: Ints
) -> None:
    """`counts[number + _SPARE]` is how often it occurs, in how many rows, and the last one."""
    for row in range(1, len(rows)):
        for run in runs[rows[row - 1] : rows[row]]:
            for place in range(np.uint64(starts[run]), np.uint64(max(0, starts[run + 1] - length))):
                number, spare = numbers[place], np.int64(place) | -_SPARE
                at = np.uint32((number if number >= 0 else spare) + _SPARE)
                counts[at, 0] += 1
                counts[at, 1] += counts[at, 2] != row
                counts[at, 2] = row


@lean_kernel
def _tabulate(keys: Longs, own_numbers: Ints, counts: Ints, tallies: Tallies) -> None:
    for i in range(len(keys)):
        at = np.uint32(own_numbers[i] + _SPARE)
        tallies[i, KEY], tallies[i, COUNT], tallies[i, ROWS] = keys[i], counts[at, 0], counts[at, 1]


@inlined
def _ended(number: int, rare: bool) -> int:
    return ~(2 * number + rare)


@lean_kernel
def _own_fates(tallies: Tallies, own_numbers: Ints, keys: Longs, fates: Ints, own: Ints) -> None:
    """For each own number, the shared one or how it ended. Both sets of keys ascend."""
    for i in range(len(tallies)):
        own[np.uint32(own_numbers[i])] = _ended(tallies[i, KEY] >> 32, True)
    mine = theirs = np.uint64(0)
    while mine < len(tallies) and theirs < len(keys):
        key, other, fate = tallies[mine, KEY], keys[theirs], fates[theirs]
        ended = _ended(key >> 32, key != other)
        own[np.uint32(own_numbers[mine])] = fate if (key == other) & (fate >= 0) else ended
        mine += np.uint64(key <= other)
        theirs += np.uint64(other <= key)


@lean_kernel
def _settle(numbers: Ints, fates: Ints, settled: Ints) -> None:
    """The fate of the n-gram at each place. It ends if the next, its future suffix, is rare."""
    for i in range(len(numbers)):
        fate = fates[np.uint32(max(numbers[i], 0))]
        settled[i] = numbers[i] if numbers[i] < 0 else fate
    for i in range(len(settled) - 1):
        fate, following = settled[i], settled[i + 1]
        ended = _ended(fate, True) if fate >= 0 else fate & ~1
        settled[i] = ended if (following < 0) & (following & 1 == 0) else fate


@lean_kernel
def _look_up(columns: Ints, numbers: Ints) -> None:
    for i in range(len(numbers)):
        numbers[i] = columns[np.uint32(max(numbers[i], ~numbers[i] >> 1))]
