"""The shapes in which text passes between kernels."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]

_WORTH_A_QUERY = 500

SPACE = ord(" ")
BREAK = -2
"""The symbol that no n-gram crosses. It ends each row, and stands for each unknown word."""


class Strings(NamedTuple):
    """String i is the code points `codes[starts[i]:ends[i]]`."""

    codes: Ints
    starts: Longs
    ends: Longs

    @classmethod
    def of(cls, strings: Sequence[str] | pl.Series) -> "Strings":
        """A null is an empty string."""
        if isinstance(strings, pl.Series) and len(strings) < _WORTH_A_QUERY:
            strings = [string or "" for string in strings.to_list()]
        if isinstance(strings, pl.Series):
            joined = strings.str.join("").item()
            lengths = strings.str.len_chars().fill_null(0).to_numpy()
        else:
            joined = "".join(strings)
            lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        # A fixed-width string array is UTF-32 already, and takes lone surrogates as they are.
        codes, offsets = np.array([joined]).view(np.int32)[: len(joined)], offsets_of(lengths)
        return cls(codes, offsets[:-1], offsets[1:])

    @property
    def lengths(self) -> Longs:
        return self.ends - self.starts

    def to_list(self) -> list[str]:
        text = self._joined()
        return [text[a:b] for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def to_column(self) -> pl.Series:
        """For strings that lie end to end."""
        import pyarrow as pa

        utf8 = np.frombuffer(self._joined().encode() + b" ", np.uint8)
        offsets = np.flatnonzero(utf8 & 0xC0 != 0x80)[np.append(0, self.ends)]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(utf8)]
        array = pa.Array.from_buffers(pa.large_string(), len(self.ends), buffers)
        # Given the array itself, polars would import pyarrow.compute.
        return pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__))

    def _joined(self) -> str:
        return self.codes.astype("<i4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


class Tokens(NamedTuple):
    """Row r has the strings from `rows[r]` up to `rows[r + 1]`."""

    strings: Strings
    rows: Longs

    @classmethod
    def of(cls, lists: Iterable[Iterable[str]]) -> "Tokens":
        rows = [row if isinstance(row, list) else list(row) for row in lists]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(Strings.of(list(chain.from_iterable(rows))), offsets_of(lengths))

    def to_lists(self) -> list[list[str]]:
        strings = self.strings.to_list()
        return [strings[a:b] for a, b in pairwise(self.rows.tolist())]


class Stream(NamedTuple):
    """Symbols, or the columns found at them, in runs that any number of rows may share.

    Run i is `values[starts[i]:starts[i + 1]]`, and row r has the runs `runs[rows[r]:rows[r + 1]]`.
    """

    values: Ints
    starts: Longs
    runs: Ints
    rows: Longs

    @classmethod
    def of_rows(cls, values: Ints, starts: Longs) -> "Stream":
        """Each row is a run of its own."""
        rows = np.arange(len(starts))
        return cls(values, starts, rows[:-1].astype(np.int32), rows)


def offsets_of(lengths: NDArray[Any]) -> Longs:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def spans(offsets: Longs, size: int) -> list[tuple[int, int]]:
    """The first and the end row of runs that each hold about `size` values."""
    if offsets[-1] <= size:
        return [(0, len(offsets) - 1)]
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return list(pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1})))


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array if it is long enough, else a copy with zeros after it and room to spare."""
    if length <= len(array):
        return array
    larger = np.zeros(max(length, len(array) * 2), array.dtype)
    larger[: len(array)] = array
    return larger
