"""A search whose cost for each query is bounded, however many rows there are.

An exact search follows every term of a query to every row that has it, so common terms make it
quadratic. But a near-copy shares the rare terms too. So only a query's rarest terms are followed,
up to a budget of visits, and the best candidates are then scored on all terms.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from featurekit.engines.neighbors.candidates import best_candidates
from featurekit.engines.neighbors.scoring import Csr, dot_products
from featurekit.engines.threads import on_threads

Matrix: TypeAlias = "sparse.csr_matrix[np.float32]"
Found = tuple[NDArray[np.int32], NDArray[np.float32]]
"""Each query's nearest rows and their similarities, best first. The rest is -1 and 0."""

_FREE_VISITS = 500_000_000
"""A few seconds' work. Shared among few rows, it is enough for an exact search."""
_MANY_TERMS = 20
_PART = 1024


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row scaled to length 1. A row of zeros is left without entries."""
    scaled = matrix.copy()
    scaled.eliminate_zeros()
    sizes = np.diff(scaled.indptr)
    squares = np.add.reduceat(scaled.data**2, scaled.indptr[:-1][sizes > 0])
    scaled.data /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
    return scaled


class Index:
    """`vectors` have unit rows. `effort` is the budget of visits, or None for no limit."""

    def __init__(self, vectors: Matrix, effort: int | None) -> None:
        self._vectors = vectors
        self._budget = max(effort or vectors.nnz, _FREE_VISITS // max(vectors.shape[0], 1))
        postings = vectors.T.tocsr()
        self._rows_with = np.diff(postings.indptr)
        # A vocabulary that was cut at a number of rows has many terms with just that number.
        least = self._rows_with[self._rows_with > 0].min(initial=vectors.shape[0])
        self._fewest = least if (self._rows_with == least).sum() >= _MANY_TERMS else 1
        self._rarest_first = np.argsort(self._rows_with, kind="stable").astype(np.int32)
        self._postings = _capped(postings, self._budget)
        self._rank = np.argsort(self._rarest_first).astype(np.int32)

    def comparable(self, queries: Matrix, is_fitted: bool) -> Matrix:
        """Without the terms that are in the vocabulary only thanks to the query itself.

        A new row loses its unseen words, and so seems nearer to others than a fitted row would.
        """
        known = self._rows_with[queries.indices] - is_fitted >= self._fewest
        kept = queries.copy()
        kept.data *= known
        return kept

    def search(self, queries: Matrix, count: int, own: NDArray[np.int64]) -> Found:
        """The `count` nearest rows of each query, other than its `own` row."""
        starts = range(0, len(own) or 1, _PART)
        parts = [slice(start, start + _PART) for start in starts]
        found = on_threads(lambda part: self._search(queries[part], count, own[part]), parts)
        rows, similarities = zip(*found, strict=True)
        return np.concatenate(rows), np.concatenate(similarities)

    def _search(self, queries: Matrix, count: int, own: NDArray[np.int64]) -> Found:
        queries = unit_rows(queries)
        ranked = (queries.data.copy(), self._rank[queries.indices], queries.indptr.copy())
        rarest_first = sparse.csr_matrix(ranked, queries.shape)
        rarest_first.sort_indices()
        ordered = rarest_first.indptr, self._rarest_first[rarest_first.indices], rarest_first.data
        candidates = np.empty((len(own), 3 * count + 20), np.int32)
        best_candidates(ordered, _arrays(self._postings), self._budget, candidates)
        candidates[candidates == own[:, None]] = -1
        candidates.sort(axis=1)  # Of equally near rows, the earlier comes first.
        scores = np.zeros(candidates.shape, np.float32)
        spread = np.zeros(queries.shape[1], np.float32)
        dot_products(_arrays(queries), _arrays(self._vectors), candidates, spread, scores)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :count]
        rows, scores = np.take_along_axis(candidates, best, 1), np.take_along_axis(scores, best, 1)
        return np.where(scores > 0, rows, -1), scores.clip(0, 1)


def _arrays(matrix: Matrix) -> Csr:
    return matrix.indptr, matrix.indices, matrix.data


def _capped(postings: Any, longest: int) -> Any:
    """A term that too many rows have keeps those in which it weighs most."""
    for term in np.flatnonzero(np.diff(postings.indptr) > longest):
        weights = postings.data[postings.indptr[term] : postings.indptr[term + 1]]
        sizes = np.abs(weights)
        least = np.partition(sizes, -longest)[-longest]
        room = longest - np.count_nonzero(sizes > least)
        weights[np.flatnonzero(sizes == least)[room:]] = 0
        weights *= sizes >= least
    postings.eliminate_zeros()
    return postings
