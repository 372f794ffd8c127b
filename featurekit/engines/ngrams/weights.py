"""What a count is worth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import Ints, Longs
from featurekit.engines.ngrams.matrix import Counted

Floats = NDArray[np.float64]
_NO_IDF = np.zeros(0)
_SMALL_COUNTS = np.arange(1, 256, dtype=np.float64)
_PLAIN, _SUBLINEAR, _BINARY = (
    np.append(0, worth) for worth in (_SMALL_COUNTS, 1 + np.log(_SMALL_COUNTS), _SMALL_COUNTS**0)
)


@dataclass(frozen=True)
class Plain:
    binary: bool = False

    def write(self, counted: Counted, values: NDArray[Any]) -> None:
        values[:] = 1 if self.binary else counted.counts


@dataclass(frozen=True)
class TfIdf:
    idf: Floats | None = None
    norm: str | None = None
    binary: bool = False
    sublinear_tf: bool = False

    def write(self, counted: Counted, values: NDArray[Any]) -> None:
        worth = _BINARY if self.binary else _SUBLINEAR if self.sublinear_tf else _PLAIN
        power = (None, "l1", "l2").index(self.norm)
        idf = _NO_IDF if self.idf is None else self.idf
        _tfidf(*counted, worth, self.binary, self.sublinear_tf, idf, power, values)


@dataclass(frozen=True)
class Saturating:
    """BM25: each further occurrence adds less, and less still in a long row."""

    idf: Floats
    mean_length: float
    k1: float
    b: float
    binary: bool = False

    def write(self, counted: Counted, values: NDArray[Any]) -> None:
        columns, counts, rows = counted
        counts = np.ones_like(counts) if self.binary else counts
        _bm25(columns, counts, rows, self.idf, self.mean_length, self.k1, self.b, values)


def idf(row_counts: Longs, rows: int, smooth: bool) -> Floats:
    """ln(rows / rows with the term) + 1. Smoothing adds one row that has every term."""
    return np.log((rows + smooth) / (row_counts + float(smooth))) + 1


def bm25_idf(row_counts: Longs, rows: int) -> Floats:
    return np.log1p((rows - row_counts + 0.5) / (row_counts + 0.5))


@lean_kernel
def _tfidf(
    columns: Ints,
    counts: Ints,
    rows: Longs,
    worth: Floats,
    binary: bool,
    sublinear: bool,
    idf: Floats,
    power: int,
    values: NDArray[Any],
) -> None:
    """`worth` holds the tf of small counts. An empty `idf` is none, and so is a `power` of 0."""
    for row in range(len(rows) - 1):
        start, stop, total = np.uint64(rows[row]), np.uint64(rows[row + 1]), 0.0
        for k in range(start, stop):
            count = np.uint32(counts[k])
            if count < len(worth):
                value = worth[count]
            else:
                value = 1.0 if binary else 1 + np.log(count) if sublinear else count
            if len(idf):
                value *= idf[np.uint32(columns[k])]
            values[k] = value
            total += value * value if power == 2 else abs(value)
        if power and total:
            scale = 1 / (np.sqrt(total) if power == 2 else total)
            for k in range(start, stop):
                values[k] *= scale


@lean_kernel
def _bm25(
    columns: Ints,
    counts: Ints,
    rows: Longs,
    idf: Floats,
    mean_length: float,
    k1: float,
    b: float,
    values: NDArray[Any],
) -> None:
    for row in range(len(rows) - 1):
        length = 0
        for k in range(rows[row], rows[row + 1]):
            length += counts[k]
        damping = k1 * (1 - b + b * length / mean_length)
        for k in range(rows[row], rows[row + 1]):
            values[k] = idf[columns[k]] * counts[k] * (k1 + 1) / (counts[k] + damping)
