"""A number for each distinct word."""

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import BREAK, Ints, Longs, Stream, Strings, Tokens, with_room

_BATCH = 1 << 15
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Words:
    """Numbers words from 0 as they come. The first are the stop words, which streams leave out."""

    def __init__(self, stop_words: frozenset[str] = frozenset()) -> None:
        self.count, self.stop_count = 0, len(stop_words)
        self._slots = np.zeros(2, np.int64)
        self._codes, self._offsets = np.zeros(0, np.int32), np.zeros(1, np.int64)
        if stop_words:
            self.add(Strings.of(sorted(stop_words)))

    @property
    def strings(self) -> Strings:
        offsets = self._offsets[: self.count + 1]
        return Strings(self._codes[: offsets[-1]], offsets[:-1], offsets[1:])

    def add(self, strings: Strings) -> Ints:
        """The number of each string, new ones too."""
        numbers = np.empty(len(strings.starts), np.int32)
        for start in range(0, len(numbers), _BATCH):
            batch = slice(start, start + _BATCH)
            starts, ends = strings.starts[batch], strings.ends[batch]
            self._reserve(len(starts), int(ends[-1] - starts[0]))
            self._number(Strings(strings.codes, starts, ends), True, numbers[batch])
        return numbers

    def stream(self, tokens: Tokens, adding: bool) -> Stream:
        """The rows as numbers. Without `adding`, a new word is a break."""
        if adding:
            numbers = self.add(tokens.strings)
        else:
            numbers = np.empty(len(tokens.strings.starts), np.int32)
            self._number(tokens.strings, False, numbers)
        symbols = np.empty(len(numbers) + len(tokens.rows), np.int32)
        rows = np.zeros(len(tokens.rows), np.int64)
        _without_stop_words(numbers, tokens.rows, self.stop_count, symbols, rows)
        return Stream.of_rows(symbols[: rows[-1]], rows)

    def in_order(self) -> Ints:
        """The numbers, in the order of their words' code points."""
        order, strings = np.arange(self.count, dtype=np.int32), self.strings
        width, depth = int(strings.codes.max(initial=0) + 1).bit_length(), 0
        # Each round sorts the groups that are still tied, by as many more letters as fit in a key.
        tied, keys = np.arange(self.count), np.zeros(self.count, np.int64)
        while len(tied) > 1:
            letters, numbers = (63 - int(keys[-1]).bit_length()) // width, order[tied]
            _append_letters(*strings, numbers, depth, letters, width, keys)
            by_key = keys.argsort()
            order[tied], keys = numbers[by_key], keys[by_key]
            count = _ties(keys, tied)
            tied, keys, depth = tied[:count], keys[:count], depth + letters
        return order

    def _number(self, strings: Strings, adding: bool, numbers: Ints) -> None:
        table = self._slots, self._codes, self._offsets
        count = _number(*strings, *table, self.count, adding, numbers)
        self.count = count if adding else self.count

    def _reserve(self, words: int, codes: int) -> None:
        self._codes = with_room(self._codes, self._offsets[self.count] + codes)
        self._offsets = with_room(self._offsets, self.count + words + 1)
        if (self.count + words) * 2 > len(self._slots):
            self._slots = np.zeros(4 << (self.count + words - 1).bit_length(), np.int64)
            known, self.count = self.strings, 0
            self._number(known, True, np.empty(len(known.starts), np.int32))


@lean_kernel
def _number(
    codes: Ints,
    starts: Longs,
    ends: Longs,
    slots: Longs,
    known_codes: Ints,
    known_offsets: Longs,
    count: int,
    adding: bool,
    numbers: Ints,
) -> int:
    """Look strings up in an open hash table with room for all of them, and give its new count.

    A slot is 0, or 31 bits of a word's hash above its number plus one.
    """
    mask = len(slots) - 1
    for i in range(len(starts)):
        start, length = np.uint64(starts[i]), np.uint64(ends[i] - starts[i])
        hashed = np.uint64(1)
        for k in range(length):
            hashed = (hashed + np.uint64(codes[start + k])) * _SCRAMBLE
        hashed = (hashed ^ hashed >> np.uint64(32)) * _SCRAMBLE
        tag = np.int64(hashed >> np.uint64(33))
        slot, number = tag & mask, BREAK
        while slots[slot]:
            if slots[slot] >> 32 == tag:
                other = (slots[slot] & 0xFFFFFFFF) - 1
                known = np.uint64(known_offsets[other])
                if np.uint64(known_offsets[other + 1]) == known + length:
                    difference = 0
                    for k in range(length):
                        difference |= codes[start + k] ^ known_codes[known + k]
                    if not difference:
                        number = other
                        break
            slot = (slot + 1) & mask
        if adding and number == BREAK:
            known = np.uint64(known_offsets[count])
            for k in range(length):
                known_codes[known + k] = codes[start + k]
            number = count
            count += 1
            known_offsets[count], slots[slot] = known + length, tag << 32 | count
        numbers[i] = number
    return count


@lean_kernel
def _append_letters(
    codes: Ints,
    starts: Longs,
    ends: Longs,
    numbers: Ints,
    depth: int,
    letters: int,
    width: int,
    keys: Longs,
) -> None:
    """Each takes `width` bits, and is its code point plus one, or 0 past the word's end."""
    for i in range(len(numbers)):
        key, start, end = keys[i], starts[numbers[i]] + depth, ends[numbers[i]]
        for at in range(start, start + letters):
            key = key << width | (codes[np.uint64(min(at, len(codes) - 1))] + 1) * (at < end)
        keys[i] = key


@lean_kernel
def _ties(keys: Longs, places: Longs) -> int:
    """Keep the places whose sorted keys equal a neighbour's, with their group's number as key."""
    count, group, before = 0, 0, -1
    for i in range(len(keys)):
        key, following = keys[i], keys[i + 1] if i + 1 < len(keys) else -1
        group += (key != before) & (key == following)
        keys[np.uint64(count)], places[np.uint64(count)] = group, places[i]
        count += (key == before) | (key == following)
        before = key
    return count


@lean_kernel
def _without_stop_words(
    numbers: Ints, token_rows: Longs, stop_count: int, symbols: Ints, rows: Longs
) -> None:
    """Each row's numbers but those from 0 up to `stop_count`, and a break."""
    filled = 0
    for row in range(len(rows) - 1):
        for i in range(token_rows[row], token_rows[row + 1]):
            symbols[filled] = numbers[i]
            filled += not 0 <= numbers[i] < stop_count
        symbols[filled] = BREAK
        filled += 1
        rows[row + 1] = filled
