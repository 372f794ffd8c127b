"""The rows that share most with a query on its rarest terms."""

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import inlined, kernel
from featurekit.engines.neighbors.scoring import Csr

STRETCH = 1 << 18
"""Rows are summed so many at a time, so that their sums stay in the processor's cache."""


@kernel
def best_candidates(queries: Csr, postings: Csr, budget: int, found: NDArray[np.int32]) -> None:
    """Fill each row of `found` with the rows whose products with that query are largest, or -1.

    A query's terms are followed in order until `budget` rows were visited. `postings` has each
    term's rows in ascending order. A product of 0 or less makes no candidate.
    """
    query_starts, query_terms, query_weights = queries
    starts, rows, weights = postings
    sums, lowest_first = np.zeros(STRETCH, np.float32), np.empty(found.shape[1], np.float32)
    for query in range(len(found)):
        first = last = query_starts[query]
        visits = np.int64(0)
        while last < query_starts[query + 1] and visits < budget:
            visits += starts[query_terms[last] + 1] - starts[query_terms[last]]
            last += 1
        terms = query_terms[first:last]
        done, ends = starts[terms].astype(np.uint64), starts[terms + 1].astype(np.uint64)
        reached = done.copy()
        found[query], lowest_first[:] = -1, 0
        bound, least = 0, np.float32(0)
        while visits:
            bound += STRETCH
            for term in range(len(terms)):
                at, end, weight = done[term], ends[term], query_weights[first + term]
                while at < end and rows[at] < bound:
                    sums[_slot(rows[at])] += weight * weights[at]
                    at += np.uint64(1)
                reached[term] = at
            for term in range(len(terms)):
                for at in range(done[term], reached[term]):
                    slot = _slot(rows[at])
                    total, sums[slot] = sums[slot], 0
                    if total > least:
                        _replace_lowest(lowest_first, found[query], total, rows[at])
                        least = lowest_first[0]
                visits -= np.int64(reached[term] - done[term])
                done[term] = reached[term]


@inlined
def _slot(row: int) -> np.uint64:
    return np.uint64(row & (STRETCH - 1))


@inlined
def _replace_lowest(
    heap: NDArray[np.float32], rows: NDArray[np.int32], total: np.float32, row: int
) -> None:
    # Unsigned indices spare numba the test for negative ones.
    place, one, last = np.uint64(0), np.uint64(1), np.uint64(len(heap) - 1)
    while place + place < last:
        child = place + place + one
        child += np.uint64(heap[min(child + one, last)] < heap[child])
        if heap[child] >= total:
            break
        heap[place], rows[place], place = heap[child], rows[child], child
    heap[place], rows[place] = total, row
