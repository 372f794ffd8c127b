"""Kernels that pool the vectors of each row's tokens.

Row i has the ids from offsets[i] to offsets[i + 1]. A token whose id has a weight of 0 is left
out, and `out` starts as zeros, which a row keeps if no token is left.
"""

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import kernel

Floats = NDArray[np.float32]


@kernel
def weighted_mean(
    ids: NDArray[np.int32], offsets: NDArray[np.int64], weights: Floats, matrix: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        sums, total = np.zeros(out.shape[1], np.float64), 0.0
        for word in ids[offsets[row] : offsets[row + 1]]:
            weight, vector = np.float64(weights[word]), matrix[word]
            total += weight
            for column in range(len(sums)):
                sums[column] += weight * vector[column]
        if total:
            for column in range(len(sums)):
                out[row, column] = sums[column] / total


@kernel
def maximum(
    ids: NDArray[np.int32], offsets: NDArray[np.int64], weights: Floats, matrix: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        best, is_first = out[row], True
        for word in ids[offsets[row] : offsets[row + 1]]:
            if weights[word]:
                vector = matrix[word]
                for column in range(len(best)):
                    best[column] = vector[column] if is_first else max(best[column], vector[column])
                is_first = False
