"""A number for each distinct pair. An n-gram is the pair (number of its prefix, last symbol)."""

import numpy as np

from featurekit.engines.kernels import inlined, lean_kernel
from featurekit.engines.ngrams.arrays import Ints, Longs, with_room

_BATCH = 1 << 16
_WINDOW = 1000
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Pairs:
    """Numbers pairs from 1 as they come. 0 is the empty n-gram, the prefix of all."""

    def __init__(self, expected: int = 0) -> None:
        self.count = 1
        self._slots, self._keys = np.zeros(2, np.int32), np.full(1, -1, np.int64)
        self._reserve(expected)

    @property
    def prefixes(self) -> Ints:
        return (self._keys[: self.count] >> 32).astype(np.int32)

    @property
    def symbols(self) -> Ints:
        return self._keys[: self.count].astype(np.int32)

    def add(self, prefixes: Ints, symbols: Ints, out: Ints | None = None) -> Ints:
        """The number of each pair, new ones too. A negative prefix stays as it is."""
        numbers = np.empty(len(prefixes), np.int32) if out is None else out
        for start in range(0, len(numbers), _BATCH):
            batch = slice(start, start + _BATCH)
            self._reserve(len(prefixes[batch]))
            table = self._slots, self._keys, self.count
            self.count = _number(prefixes[batch], symbols[batch], *table, numbers[batch])
        return numbers

    def in_order(self) -> tuple[Ints, Longs]:
        """The numbers from 1, sorted by prefix and then by symbol, and their keys."""
        order = np.arange(1, self.count, dtype=np.int32)
        for digits in (self.symbols, self.prefixes) if len(order) else ():
            digits -= digits[1:].min()
            unsorted, order = order, np.empty_like(order)
            _sort(digits, unsorted, np.zeros(digits[1:].max() + 2, np.int32), order)
        return order, self._keys.take(order)

    def longest(self, symbols: Ints, most: int, values: Ints) -> Ints:
        """For each place, `values` of the longest n-gram that starts there. Needs a final break."""
        found, window = np.empty_like(symbols), np.empty((4, _WINDOW), np.int64)
        _descend(symbols, self._slots, self._keys, most, values, window, found)
        return found

    def _reserve(self, more: int) -> None:
        self._keys = with_room(self._keys, self.count + more)
        if (self.count + more) * 2 > len(self._slots):
            self._slots = np.zeros(4 << (self.count + more - 1).bit_length(), np.int32)
            _place(self._keys[: self.count], self._slots)


@inlined
def _first_slot(key: np.signedinteger, slots: Ints) -> np.uint64:
    hashed = np.uint64(key) * _SCRAMBLE
    hashed = (hashed ^ hashed >> np.uint64(32)) * _SCRAMBLE
    return (hashed >> np.uint64(32)) & np.uint64(len(slots) - 1)


@inlined
def _is_other(number: np.signedinteger, key: np.signedinteger, keys: Longs) -> bool:
    """Whether a slot is taken by another key."""
    return (number != 0) & (keys[np.uint32(number)] != key)  # type: ignore[no-any-return]


@inlined
def _slot_of(key: np.signedinteger, slots: Ints, keys: Longs) -> np.uint64:
    """The slot that holds the key's number, or else the empty one where it would go."""
    slot = _first_slot(key, slots)
    while _is_other(slots[slot], key, keys):
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@lean_kernel
def _place(keys: Longs, slots: Ints) -> None:
    for number in range(1, len(keys)):
        slots[_slot_of(keys[number], slots, keys)] = number


@lean_kernel
def _number(
    prefixes: Ints, symbols: Ints, slots: Ints, keys: Longs, count: int, numbers: Ints
) -> int:
    """Look pairs up in a table with room for all of them, and give its new count."""
    for i in range(len(prefixes)):
        number = prefixes[i]
        if number >= 0:
            key = np.int64(number) << 32 | symbols[i]
            slot = _slot_of(key, slots, keys)
            # Without a branch, the processor can wait for several misses of its cache at once.
            is_new = slots[slot] == 0
            number = slots[slot] + is_new * count
            slots[slot], keys[np.uint64(count)] = number, key
            count += is_new
        numbers[i] = number
    return count


@lean_kernel
def _sort(digits: Ints, numbers: Ints, starts: Ints, in_order: Ints) -> None:
    """A stable counting sort of the numbers, which are all those from 1, by their digits."""
    for number in range(1, len(digits)):
        starts[np.uint32(digits[number] + 1)] += 1
    total = 0
    for digit in range(len(starts)):
        starts[digit] = total = total + starts[digit]
    for number in numbers:
        at = np.uint32(digits[np.uint32(number)])
        in_order[np.uint32(starts[at])] = number
        starts[at] += 1


@lean_kernel
def _descend(
    symbols: Ints, slots: Ints, keys: Longs, most: int, values: Ints, window: Longs, found: Ints
) -> None:
    """Lengthen the n-grams of a window of places together, since their look-ups are independent.

    Each loop has one kind of cache miss and few branches, so that the misses overlap.
    """
    live, wanted, numbers, collided = window[0], window[1], window[2], window[3]
    for start in range(0, len(symbols), len(live)):
        count = min(len(live), len(symbols) - start)
        stop, depth = start + count, 0
        for k in range(count):
            live[k], found[start + k] = start + k, 0
        while count and depth < most:
            for k in range(count):
                at = np.uint64(live[k])
                wanted[k] = np.int64(found[at]) << 32 | np.uint32(symbols[at + np.uint64(depth)])
                numbers[k] = slots[_first_slot(wanted[k], slots)]
            collisions = 0
            for k in range(count):
                collided[np.uint64(collisions)] = k
                collisions += _is_other(numbers[k], wanted[k], keys)
            for k in collided[:collisions]:
                numbers[k] = slots[_slot_of(wanted[k], slots, keys)]
            kept = 0
            for k in range(count):
                # An n-gram is numbered after its prefix.
                found[np.uint64(live[k])] = max(numbers[k], wanted[k] >> 32)
                live[np.uint64(kept)] = live[k]
                kept += numbers[k] != 0
            count = kept
            depth += 1
        for place in range(np.uint64(start), np.uint64(stop)):
            found[place] = values[np.uint32(found[place])]
