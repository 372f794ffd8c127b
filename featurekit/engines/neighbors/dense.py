"""The nearest rows by dense vectors: all of them compared in blocks, or some through faiss."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from featurekit.engines.threads import on_threads
from featurekit.errors import lacking

Vectors = NDArray[np.float32]

EXACT_ROWS = 50_000
_SCORES_AT_ONCE, _SPARE = 8_000_000, 5


def unit_vectors(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def cell_centres(vectors: Vectors) -> Vectors:
    """k-means on a sample, into about √rows cells."""
    means = _faiss().Kmeans(
        vectors.shape[1],
        int(len(vectors) ** 0.5),
        niter=8,
        spherical=True,
        max_points_per_centroid=48,
    )
    with threadpool_limits(1):
        means.train(vectors)
    return np.asarray(means.centroids)


class DenseIndex:
    """With `centres`, a query visits the nearest cells, until they hold about `effort` rows."""

    def __init__(self, vectors: Vectors, centres: Vectors | None, effort: int | None) -> None:
        self._vectors, self._cells = vectors, None
        if centres is not None and effort:
            faiss, width = _faiss(), vectors.shape[1]
            self._nearest_cell = faiss.IndexFlatIP(width)
            self._nearest_cell.add(centres)
            cells = faiss.IndexIVFFlat(
                self._nearest_cell, width, len(centres), faiss.METRIC_INNER_PRODUCT
            )
            cells.add(vectors)
            cells.nprobe = max(1, round(effort * len(centres) / len(vectors)))
            self._cells = cells

    def search(
        self, queries: Vectors, count: int, own: NDArray[np.int64]
    ) -> tuple[NDArray[np.int32], Vectors]:
        """As `Index.search`. A row with a cosine of 0 or less is no neighbour."""
        queries, wanted = unit_vectors(queries), count + 1 + _SPARE
        rows = np.full((len(queries), count), -1, np.int32)
        similarities = np.zeros(rows.shape, np.float32)
        size = (
            256
            if self._cells
            else int(np.clip(_SCORES_AT_ONCE // max(1, len(self._vectors)), 16, 1024))
        )

        def search(start: int) -> None:
            part = slice(start, start + size)
            candidates = np.sort(self._candidates(queries[part], wanted))
            # Scored again one by one, since a product of matrices rounds by their shapes.
            scores = np.einsum("qd,qcd->qc", queries[part], self._vectors[candidates])
            scores[(candidates == own[part, None]) | (candidates < 0)] = 0
            best = np.argsort(-scores, axis=1, kind="stable")[:, :count]
            scores, candidates = (
                np.take_along_axis(each, best, 1) for each in (scores, candidates)
            )
            rows[part, : best.shape[1]] = np.where(scores > 0, candidates, -1)
            similarities[part, : best.shape[1]] = scores.clip(0, 1)

        with threadpool_limits(1):
            on_threads(search, range(0, len(queries) * bool(len(self._vectors)), size))
        return rows, similarities

    def _candidates(self, queries: Vectors, count: int) -> NDArray[np.int64]:
        if self._cells:
            _faiss().omp_set_num_threads(1)
            return np.asarray(self._cells.search(queries, count)[1])
        count = min(count, len(self._vectors))
        return np.argpartition(queries @ self._vectors.T, -count, axis=1)[:, -count:]


def _faiss() -> Any:
    try:
        import faiss
    except ImportError:
        who = f"unless effort=None, a search among over {EXACT_ROWS:,} dense vectors"
        raise lacking("faiss", who) from None
    return faiss
