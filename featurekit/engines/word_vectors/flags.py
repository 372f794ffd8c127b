"""What a token's id does not tell, as the bits of one byte."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_CASES = {
    "all_capitals": r"^\P{Ll}*\p{Lu}\P{Ll}*$",
    "first_capital": r"^\p{Lu}",
    "only_first_capital": r"^\p{Lu}\P{Lu}*$",
}
FLAGS = (*_CASES, "no_vector")
"""From the lowest bit up."""


def packed(tokens: pl.Series, has_vector: NDArray[np.bool_]) -> NDArray[np.uint8]:
    cases = tokens.to_frame("token").select(
        **{name: pl.col("token").str.contains(pattern) for name, pattern in _CASES.items()}
    )
    flags = np.zeros(len(tokens), np.uint8)
    for bit, flag in enumerate([*(column.to_numpy() for column in cases), ~has_vector]):
        flags |= flag.view(np.uint8) << bit
    return flags


def unpacked(flags: NDArray[np.uint8]) -> NDArray[np.float32]:
    """With one more axis, of a 0 or 1 for each of FLAGS."""
    return _BITS.take(flags, axis=0)


_BITS = (np.arange(1 << len(FLAGS))[:, None] >> np.arange(len(FLAGS)) & 1).astype(np.float32)
