"""Occurrences of columns into a canonical CSR matrix."""

import threading
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import DTypeLike, NDArray

from featurekit.engines.kernels import inlined, lean_kernel
from featurekit.engines.ngrams.arrays import Ints, Longs, Stream, spans
from featurekit.engines.threads import on_threads, thread_count

if TYPE_CHECKING:
    from scipy import sparse

PIECE = 1 << 19
"""About how many entries are counted at once: few enough to stay in the cache."""

Bits = NDArray[np.uint64]
_ONE, _SIX, _LOW = np.uint64(1), np.uint64(6), np.uint64(63)
_lowest_bit: Any = numbers.trailing_zeros
_scratch = threading.local()
_ALONE = np.zeros(0, np.int32)


class Found(NamedTuple):
    """Each value of the streams is a column, or -1. With column c comes `shorter[c]`, and so on."""

    streams: list[Stream]
    shorter: Ints
    chains: Ints = _ALONE
    """For each column, how many come with it, itself included. Empty if each comes alone."""

    def pieces(self) -> list["_Piece"]:
        return [piece for own in on_threads(self._pieces_of, self.streams) for piece in own]

    def _pieces_of(self, stream: Stream) -> list["_Piece"]:
        rows, room = stream.rows, np.zeros(len(stream.rows), np.int64)
        _room(*stream, self.chains, len(self.shorter), np.empty_like(stream.starts), room)
        size = int(room[-1]) // (int(room[-1]) // PIECE + 1) + 1
        return [
            _Piece(Stream(*stream[:3], rows[a : b + 1]), self.shorter, int(room[b] - room[a]))
            for a, b in spans(room, size)
        ]


class _Piece(NamedTuple):
    stream: Stream
    shorter: Ints
    room: int


class Counted(NamedTuple):
    columns: Ints
    counts: Ints
    rows: Longs


class Weights(Protocol):
    def write(self, counted: Counted, values: NDArray[Any], /) -> None: ...


def matrix(found: Found, weights: Weights, dtype: DTypeLike) -> "sparse.csr_matrix[Any]":
    """It takes no more memory than the result, because each piece is written to its final place."""
    from scipy import sparse

    pieces = found.pieces()
    room = sum(piece.room for piece in pieces)
    # Pages that are never written take no memory.
    columns, values = np.empty(room, np.int32), np.empty(room, dtype)
    ends, wave = [np.zeros(1, np.int64)], thread_count() * 2

    def write(job: tuple[Counted, int]) -> None:
        counted, start = job
        place = slice(start, start + len(counted.columns))
        columns[place] = counted.columns
        weights.write(counted, values[place])

    for first in range(0, len(pieces), wave):
        jobs = []
        for counted in on_threads(_counted, pieces[first : first + wave]):
            jobs.append((counted, start := int(ends[-1][-1])))
            ends += [counted.rows[1:] + start] if len(counted.rows) > 1 else []
        on_threads(write, jobs)
    rows = np.concatenate(ends)
    columns.resize(rows[-1], refcheck=False)
    values.resize(rows[-1], refcheck=False)
    result = sparse.csr_matrix((values, columns, rows), (len(rows) - 1, len(found.shorter)))
    result.has_canonical_format = True
    return result


def totals(found: Found) -> Longs:
    """Two rows: how often each column occurs, and in how many rows."""
    sums = np.zeros((2, len(found.shorter)), np.int64)
    for columns, counts, _ in map(_counted, found.pieces()):
        np.add.at(sums[0], columns, counts.astype(np.int64))
        np.add.at(sums[1], columns, 1)
    return sums


def _counted(piece: _Piece) -> Counted:
    stream, shorter, room = piece
    # The kernel writes ahead of what it has counted.
    columns, counts = np.empty(room + 2, np.int32), np.empty(room + 2, np.int32)
    rows = np.zeros(len(stream.rows), np.int64)
    _count(*stream, shorter, np.empty(1024, np.int32), *_zeros(len(shorter)), columns, counts, rows)
    return Counted(columns[: rows[-1]], counts[: rows[-1]], rows)


def _zeros(width: int) -> tuple[Ints, Bits, Bits, Bits]:
    """This thread's counters and bitmaps, which the kernel leaves as it found them."""
    if getattr(_scratch, "width", -1) < width:
        bitmaps = [np.zeros((width >> shift) + 1, np.uint64) for shift in (6, 12, 18)]
        _scratch.arrays, _scratch.width = (np.zeros(width, np.int32), *bitmaps), width
    counters, low, middle, high = _scratch.arrays
    return counters, low, middle, high[: (width >> 18) + 1]


@lean_kernel
def _room(
    found: Ints,
    starts: Longs,
    runs: Ints,
    rows: Longs,
    chains: Ints,
    width: int,
    in_run: Longs,
    room: Longs,
) -> None:
    """`room[r]` is the most entries that the rows before r can have."""
    for run in range(len(starts) - 1):
        total = 0
        for column in found[starts[run] : starts[run + 1]]:
            total += (chains[np.uint32(max(column, 0))] if len(chains) else 1) * (column >= 0)
        in_run[run] = total
    for row in range(len(rows) - 1):
        total = 0
        for run in runs[rows[row] : rows[row + 1]]:
            total += in_run[run]
        room[row + 1] = room[row] + min(total, width)


@inlined
def _set(bits: Bits, place: np.uint64) -> np.uint64:
    """Set a bit, and give the place of its word."""
    bits[place >> _SIX] |= _ONE << (place & _LOW)
    return place >> _SIX


@inlined
def _mark(
    queue: Ints, size: np.uint64, shorter: Ints, counters: Ints, low: Bits, middle: Bits, high: Bits
) -> np.uint64:
    """Count each column in the queue and put its shorter one there, if any. Gives the new size."""
    left = np.uint64(0)
    for k in range(size):
        at = np.uint64(np.uint32(queue[k]))
        counters[at] += 1
        _set(high, _set(middle, _set(low, at)))
        queue[left] = column = shorter[at]
        left += np.uint64(column >= 0)
    return left


@inlined
def _drain(bits: Bits, words: Ints, word_count: int, places: Ints) -> int:
    """List the set bits of the given words, each of which has some, and clear them."""
    filled = np.uint64(0)
    for k in range(word_count):
        at = np.uint64(words[k])
        word, bits[at] = bits[at], 0
        while word:
            # Most words have few bits, and a branch on how many would be a guess.
            for _ in range(3):
                places[filled] = at << _SIX | _lowest_bit(word)
                filled += np.uint64(word != 0)
                word &= word - _ONE
    return np.int64(filled)  # type: ignore[return-value]


@lean_kernel
def _count(
    found: Ints,
    starts: Longs,
    runs: Ints,
    found_rows: Longs,
    shorter: Ints,
    queue: Ints,
    counters: Ints,
    low: Bits,
    middle: Bits,
    high: Bits,
    columns: Ints,
    counts: Ints,
    rows: Longs,
) -> None:
    """Each row's columns in order, with their counts.

    `low` has a bit for each column met, `middle` for each word of `low` that has one, and `high`
    likewise. Reading them from the top gives the order without a sort.
    """
    for row in range(len(rows) - 1):
        waiting = np.uint64(0)
        for run in runs[found_rows[row] : found_rows[row + 1]]:
            for column in found[starts[run] : starts[run + 1]]:
                queue[waiting] = column
                waiting += np.uint64(column >= 0)
                while waiting == len(queue):
                    waiting = _mark(queue, waiting, shorter, counters, low, middle, high)
        while waiting:
            waiting = _mark(queue, waiting, shorter, counters, low, middle, high)
        own_columns, own_counts, size = columns[rows[row] :], counts[rows[row] :], 0
        for word in range(len(high)):
            own_counts[size] = word
            size += high[word] != 0
        size = _drain(high, own_counts, size, own_columns)
        size = _drain(middle, own_columns, size, own_counts)
        size = _drain(low, own_counts, size, own_columns)
        for k in range(size):
            at = np.uint64(own_columns[k])
            own_counts[k], counters[at] = counters[at], 0
        rows[row + 1] = rows[row] + size
