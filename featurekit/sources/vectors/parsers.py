"""Kernels that turn the bytes of a vector file into words and numbers.

Both write the vectors into the rows of `vectors`, and the words into `names`, each with a line
break after it. They stop at the first fault.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import inlined, kernel

Bytes = NDArray[np.uint8]

_TAB, _NEWLINE, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E, _CAPITAL_E = b"\t\n\r +-.0eE"
_POWERS = np.array([float(10**power) for power in range(309)])
_LARGEST = float(np.finfo(np.float32).max)
_FULL_MANTISSA = 10**17


class Fault(IntEnum):
    NONE = 0
    COUNT = 1
    NUMBER = 2


@kernel
def parse_lines(
    data: Bytes, names: Bytes, vectors: NDArray[np.float32]
) -> tuple[int, int, int, Fault, int]:
    """Parse lines of a word and its numbers. `data` ends with a line break.

    Gives the rows, the bytes of names and the lines that were done, and the fault of the next line
    with a detail: how many numbers it has, or where the field that is no number starts.
    """
    width = vectors.shape[1]
    at = rows = named = lines = 0
    unnamed = False
    while at < len(data):
        line = at
        start = at = _after_blanks(data, at)
        if data[at] != _NEWLINE:
            if unnamed:
                start, end = line, at - 1
            else:
                end = at = _after_field(data, at)
            count = 0
            while True:
                field = at = _after_blanks(data, at)
                if data[at] == _NEWLINE:
                    break
                value, at = _number(data, at)
                if abs(value) <= _LARGEST:
                    if count < width and rows < len(vectors):
                        vectors[rows, count] = value
                    count += 1
                elif count == 0:  # The word goes on, as in "at name@domain.com".
                    end = at = _after_field(data, at)
                else:
                    return rows, named, lines, Fault.NUMBER, field
            # A line that starts with blanks and lacks a field has those blanks for its word.
            if count == width - 1 and start > line and abs(_number(data, start)[0]) <= _LARGEST:
                at, unnamed = line, True
                continue
            unnamed = False
            if count != width:
                return rows, named, lines, Fault.COUNT, count
            named = _name(data, start, end, names, named)
            rows += 1
        at += 1
        lines += 1
    return rows, named, lines, Fault.NONE, 0


@kernel
def parse_records(data: Bytes, names: Bytes, vectors: Bytes) -> tuple[int, int, int, bool]:
    """Parse binary records: a word, a space, a row of bytes, and perhaps a line break.

    Gives the rows, the bytes of names and the bytes of `data` that were done, and whether the next
    record's word holds a control character, as it does once the records are out of step.
    """
    size = vectors.shape[1]
    done = rows = named = 0
    while True:
        start = done
        while start < len(data) and data[start] == _NEWLINE:
            start += 1
        end = start
        if end + 1 < len(data) and data[end] == data[end + 1] == _SPACE:  # The word is a space.
            end += 1
        while end < len(data) and data[end] != _SPACE:
            if data[end] == 0 or data[end] == _NEWLINE:
                return rows, named, done, True
            end += 1
        if end + 1 + size > len(data):
            return rows, named, done, False
        named = _name(data, start, end, names, named)
        for place in range(size):
            vectors[rows, place] = data[np.uint64(end + 1 + place)]
        rows += 1
        done = end + 1 + size


@inlined
def _byte(data: Bytes, at: int) -> int:
    # An unsigned index spares numba its test for a negative one, a third of the parser's time.
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inlined
def _is_blank(byte: int) -> bool:
    return byte in (_SPACE, _RETURN, _TAB)


@inlined
def _after_blanks(data: Bytes, at: int) -> int:
    while _is_blank(_byte(data, at)):
        at += 1
    return at


@inlined
def _after_field(data: Bytes, at: int) -> int:
    while not (_is_blank(_byte(data, at)) or _byte(data, at) == _NEWLINE):
        at += 1
    return at


@inlined
def _name(data: Bytes, start: int, end: int, names: Bytes, named: int) -> int:
    for place in range(end - start):
        names[named + place] = data[start + place]
    names[named + end - start] = _NEWLINE
    return named + end - start + 1


@inlined
def _sign(data: Bytes, at: int) -> tuple[int, int]:
    """1 or -1, and the place after it. Signs are random, so a branch would be mispredicted."""
    minus = _byte(data, at) == _MINUS
    return 1 - 2 * minus, at + (minus | (_byte(data, at) == _PLUS))


@inlined
def _digits(data: Bytes, at: int, value: int) -> tuple[int, int, int]:
    """`value` with the digits at `at` added, the place after them, and how many did not fit."""
    dropped = 0
    while 0 <= _byte(data, at) - _ZERO <= 9:
        if value < _FULL_MANTISSA:
            value = value * 10 + _byte(data, at) - _ZERO
        else:
            dropped += 1
        at += 1
    return value, at, dropped


@inlined
def _number(data: Bytes, at: int) -> tuple[float, int]:
    """The decimal number in the field at `at`, or NaN, and the place where reading stopped."""
    sign, start = _sign(data, at)
    mantissa, at, power = _digits(data, start, 0)
    digits = at - start
    if _byte(data, at) == _POINT:
        start = at + 1
        mantissa, at, dropped = _digits(data, start, mantissa)
        power -= at - start - dropped
        digits += at - start
    if _byte(data, at) == _E or _byte(data, at) == _CAPITAL_E:
        direction, start = _sign(data, at + 1)
        exponent, at, _ = _digits(data, start, 0)
        power += direction * exponent
        digits = min(digits, at - start)
    if digits == 0 or not (_is_blank(_byte(data, at)) or _byte(data, at) == _NEWLINE):
        return np.nan, at
    scale = _POWERS[min(abs(power), len(_POWERS) - 1)]
    return sign * (mantissa / scale if power < 0 else mantissa * scale), at
