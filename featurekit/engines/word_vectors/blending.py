"""Matched vectors into one matrix: weighted means, and rows for the words that have none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.engines.word_vectors.tokens import flattened

Unknown: TypeAlias = Literal["zeros", "mean", "random", "shared"]
Vectors: TypeAlias = NDArray[np.float32]

_SAMPLE = 20_000
_BLOCK = 16_384


@dataclass(frozen=True)
class Part:
    """One set in a weighted mean."""

    vectors: Vectors
    rows: pl.Series
    """For each word, the rows of `vectors` whose mean stands for it. None of them, if unknown."""
    weight: float

    def gathered(self, start: int, stop: int) -> tuple[Vectors, NDArray[np.bool_]]:
        """The vectors of some words, with zeros for the unknown ones, and which are known."""
        rows, offsets = flattened(self.rows[start:stop])
        counts = np.diff(offsets)
        found = np.zeros((len(counts), self.vectors.shape[1]), np.float32)
        for place in range(counts.max(initial=0)):
            has = np.flatnonzero(counts > place)
            found[has] += self.vectors[rows.to_numpy()[offsets[has] + place]]
        return found / np.maximum(counts, 1).astype(np.float32)[:, None], counts > 0

    def spread(self) -> float:
        """From the head of the file, so that it is the same for every corpus."""
        return float(self.vectors[:_SAMPLE].std(dtype=np.float64))


def blend(
    parts: Sequence[Part],
    rescale: bool,
    unknown: Unknown,
    random: np.random.Generator,
    out: Vectors,
) -> None:
    """Fill `out` with each word's weighted mean over the sets that have it.

    With `rescale`, each set is first brought to the standard deviation of the first.
    """
    spreads = [part.spread() for part in parts]
    scales = [spreads[0] / s if rescale and s and spreads[0] else 1.0 for s in spreads]
    known = np.zeros(len(out), bool)
    for start in range(0, len(out), _BLOCK):
        block = out[start : start + _BLOCK]
        found = [part.gathered(start, start + _BLOCK) for part in parts]
        total = sum(part.weight * has for part, (_, has) in zip(parts, found, strict=True))
        known[start : start + _BLOCK] = total > 0
        block[:] = 0
        for part, scale, (vectors, _) in zip(parts, scales, found, strict=True):
            share = part.weight * scale / np.where(total > 0, total, 1)
            block += vectors * share.astype(np.float32)[:, None]
    if unknown != "zeros" and known.any():
        _fill(out, known, unknown, random)


def _fill(
    out: Vectors, known: NDArray[np.bool_], unknown: Unknown, random: np.random.Generator
) -> None:
    """Random vectors have the mean and the spread of the frequent known words, in each column."""
    sample = out[np.flatnonzero(known)[:_SAMPLE]].astype(np.float64)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    missing = np.flatnonzero(~known)
    if unknown == "random":
        for block in np.array_split(missing, len(missing) // _BLOCK + 1):
            out[block] = random.normal(mean, spread, (len(block), len(mean)))
    else:
        out[missing] = mean if unknown == "mean" else random.normal(mean, spread)
