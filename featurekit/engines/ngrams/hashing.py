"""Columns without a vocabulary: MurmurHash3 of each n-gram's UTF-8, as scikit-learn has it."""

import numpy as np

from featurekit.engines.kernels import inlined, lean_kernel
from featurekit.engines.ngrams.arrays import SPACE, Ints, Longs, Stream
from featurekit.engines.ngrams.matrix import Found
from featurekit.engines.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.engines.ngrams.words import Words

_WORD = 0xFFFFFFFF
_Hash = tuple[int, int, int]
"""The hash of the whole blocks of four bytes, the bytes after them, and the count of all."""


class Hashing:
    def __init__(self, reading: Reading, size: int) -> None:
        self._reading, self._shorter = reading, np.full(size, -1, np.int32)

    def find(self, documents: Documents) -> Found:
        reading = self._reading
        try:
            return Found(reading.map(self._columns_in, reading.parts(documents)), self._shorter)
        except SpacedToken:
            return Hashing(reading.spelling_out(), len(self._shorter)).find(documents)

    def _columns_in(self, part: Documents) -> Stream:
        words, (shortest, longest) = self._reading.new_words(), self._reading.lengths
        symbols, starts, runs, rows = self._reading.stream(part, words, adding=True)
        columns = np.full((len(symbols), longest - shortest + 1), -1, np.int32)
        spelling = (words or Words()).strings
        whole_runs = self._reading.analyzer == "char_wb"
        _hash(symbols, bool(words), *spelling, shortest, whole_runs, len(self._shorter), columns)
        return Stream(columns.ravel(), starts * columns.shape[1], runs, rows)


@inlined
def _rotated(value: int, by: int) -> int:
    return (value << by | value >> 32 - by) & _WORD


@inlined
def _scrambled(block: int) -> int:
    return _rotated(block * 0xCC9E2D51 & _WORD, 15) * 0x1B873593 & _WORD


@inlined
def _fed(state: _Hash, code: int) -> _Hash:
    hashed, rest, count = state
    size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    encoded = 0
    for _ in range(size - 1):
        encoded, code = encoded << 8 | 0x80 | code & 0x3F, code >> 6
    encoded = encoded << 8 | code | (0xF00 >> size & 0xFF) * (size > 1)
    rest |= encoded << (count & 3) * 8
    if (count & 3) + size >= 4:
        hashed = (_rotated(hashed ^ _scrambled(rest & _WORD), 13) * 5 + 0xE6546B64) & _WORD
        rest >>= 32
    return hashed, rest, count + size


@inlined
def _column(state: _Hash, size: int) -> int:
    hashed = state[0] ^ _scrambled(state[1]) ^ state[2]
    hashed = (hashed ^ hashed >> 16) * 0x85EBCA6B & _WORD
    hashed = (hashed ^ hashed >> 13) * 0xC2B2AE35 & _WORD
    hashed ^= hashed >> 16
    return np.uint32(min(hashed, _WORD + 1 - hashed)) % np.uint32(size)  # type: ignore[return-value]


@lean_kernel
def _hash(
    symbols: Ints,
    by_words: bool,
    codes: Ints,
    starts: Longs,
    ends: Longs,
    shortest: int,
    whole_runs: bool,
    size: int,
    columns: Ints,
) -> None:
    """`columns[i, k]` is for the n-gram at i of length `shortest + k`. Symbols end with a break.

    With `whole_runs`, a run between two breaks that is too short counts all the same.
    """
    for i in range(len(symbols)):
        state, length = (0, 0, 0), 0
        while length < shortest + columns.shape[1] - 1 and symbols[i + length] >= 0:
            symbol = np.int64(symbols[i + length])
            if not by_words:
                state = _fed(state, symbol)  # type: ignore[arg-type]
            else:
                state = _fed(state, SPACE) if length else state
                for k in range(starts[symbol], ends[symbol]):
                    state = _fed(state, np.int64(codes[k]))  # type: ignore[arg-type]
            length += 1
            if length >= shortest:
                columns[i, length - shortest] = _column(state, size)
        if whole_runs and 0 < length < shortest and symbols[i - 1] < 0:
            columns[i, 0] = _column(state, size)
