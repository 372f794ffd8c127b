"""The exact similarity of each query to each of its candidates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import kernel
from featurekit.engines.linear.lanes import prefetch

Csr = tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]
"""A CSR matrix as indptr, indices and data."""


@kernel
def dot_products(
    queries: Csr,
    vectors: Csr,
    candidates: NDArray[np.int32],
    spread: NDArray[np.float32],
    products: NDArray[np.float32],
) -> None:
    """products[i, j] = queries[i] · vectors[candidates[i, j]], unless that candidate is -1.

    `spread` has a zero for each column, before and after.
    """
    query_starts, query_terms, query_weights = queries
    starts, terms, weights = vectors
    for row in range(candidates.shape[0]):
        # Among many rows, each candidate lies in memory that no cache holds.
        for other in candidates[min(row + 1, len(candidates) - 1)]:
            prefetch(starts.ctypes.data + other * starts.itemsize)
        for other in candidates[row]:
            for ahead in (0, 16, 32):
                prefetch(terms.ctypes.data + (starts[other] + ahead) * terms.itemsize)
                prefetch(weights.ctypes.data + (starts[other] + ahead) * weights.itemsize)
        for at in range(query_starts[row], query_starts[row + 1]):
            spread[query_terms[at]] = query_weights[at]
        for place in range(candidates.shape[1]):
            other = candidates[row, place]
            if other >= 0:
                total = 0.0
                # Unsigned indices spare numba the test for negative ones.
                for at in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                    total += spread[np.uint32(terms[at])] * weights[at]
                products[row, place] = total
        for at in range(query_starts[row], query_starts[row + 1]):
            spread[query_terms[at]] = 0
