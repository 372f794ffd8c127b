"""Neighbors: how near a row's nearest other rows are."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.core.values import kind_of
from featurekit.errors import FeaturekitError, Site

_MOST_NEIGHBORS = 1000


class Neighbors(Step):
    """Cosine similarity to the k-th nearest other row of the `fit_on` splits, for each rank k.

    It is 0 where fewer than k rows share a term. A copy is another row, with similarity 1.
    A row is compared by the terms that a vocabulary learned from the other rows would have.

    vectors: a sparse matrix, such as an `fk.Tfidf`, or a dense one, such as an `fk.Encoder`.
    effort: how many rows a search may visit, by way of its rarest terms or its nearest cells. This
        keeps the time about linear in the rows. None is exact, and quadratic.
    """

    vectors: Input
    ranks: Sequence[int] = (1, 2, 5, 10)
    effort: int | None = 5000

    def __post_init__(self) -> None:
        _check_ranks(self.ranks, _MOST_NEIGHBORS, self.site)
        if self.effort is not None and self.effort < 1:
            raise FeaturekitError(f"effort must be 1 or more, not {self.effort}.", self.site)
        _ = self.search  # Made now, its errors point at the recipe's line.

    @cached_property
    def search(self) -> "Search":
        """One search serves this step and all that are given it."""
        return Search(self.vectors, max(self.ranks), self.effort)

    def inputs(self) -> Mapping[str, Input]:
        return {"vectors": self.search}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        similarity = rows.table("vectors")["similarity"]
        return pl.DataFrame({f"similarity_{k}": similarity.arr.get(k - 1) for k in self.ranks})


class Search(Step):
    """Each row's own `position` among the fitted rows, its `nearest` ones, and their `similarity`.

    -1 stands for no row.
    """

    vectors: Input
    count: int
    effort: int | None

    def fit(self, rows: Rows) -> State:
        if kind_of(vectors := _vectors(rows)) == "dense":
            from featurekit.engines.neighbors.dense import EXACT_ROWS, cell_centres, unit_vectors

            vectors, is_exact = (
                unit_vectors(vectors),
                self.effort is None or len(rows) <= EXACT_ROWS,
            )
            return {"vectors": vectors, "centres": None if is_exact else cell_centres(vectors)}
        from featurekit.engines.neighbors.index import unit_rows

        return {"vectors": unit_rows(vectors)}

    def rows_kept(self, state: State) -> str:
        return "the vector of each fitted row, which shows its terms"

    def prepare(self, state: State) -> Any:
        if "centres" in state:
            from featurekit.engines.neighbors.dense import DenseIndex

            return DenseIndex(state["vectors"], state["centres"], self.effort)
        from featurekit.engines.neighbors.index import Index

        return Index(state["vectors"], self.effort)

    def transform(self, rows: Rows, index: Any) -> pl.DataFrame:
        own = np.full(len(rows), -1) if rows.positions is None else rows.positions
        if kind_of(queries := _vectors(rows)) == "sparse":
            queries = index.comparable(queries, is_fitted=rows.positions is not None)
        nearest, similarity = index.search(queries, self.count, own)
        return pl.DataFrame({"position": own, "nearest": nearest, "similarity": similarity})


class OfNeighbors(Step):
    """What the steps that read an `fk.Neighbors` share."""

    neighbors: Neighbors

    def inputs(self) -> Mapping[str, Input]:
        return {"neighbors": self.neighbors.search, **super().inputs()}

    def check(self, ranks: Sequence[int] | None) -> None:
        if not isinstance(self.neighbors, Neighbors):
            raise FeaturekitError(
                f"fk.{type(self).__name__} takes an fk.Neighbors itself, not {self.neighbors!r}. "
                'Write near = fk.Neighbors("chars") above the recipe, and pass near.',
                self.site,
            )
        if ranks is not None:
            _check_ranks(ranks, max(self.neighbors.ranks), self.site)

    def found(self, rows: Rows) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        table = rows.table("neighbors")
        return table["nearest"].to_numpy(), table["similarity"].to_numpy()


def neighbor_means(
    values: NDArray[Any], nearest: NDArray[np.int32], similarity: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Column k - 1 is the mean value of the k nearest, weighted by their squared similarity.

    NaN values are left out, and the mean of none is NaN.
    """
    theirs = values[nearest]
    known = (nearest >= 0) & ~np.isnan(theirs)
    weights = np.where(known, similarity.astype(np.float64) ** 2, 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.cumsum(np.where(known, theirs, 0) * weights, 1) / weights.cumsum(1))


def _vectors(rows: Rows) -> Any:
    given = [value for _, value in rows.inputs["vectors"]]
    if all(isinstance(value, pl.Series) and not value.dtype.is_nested() for value in given):
        raise FeaturekitError(
            "fk.Neighbors compares vectors, but got a plain column. Give it terms, as in "
            'fk.Neighbors(fk.Tfidf("text")), or a dense matrix.'
        )
    vectors = rows.numbers("vectors")
    if not np.isfinite(vectors if isinstance(vectors, np.ndarray) else vectors.data).all():
        raise FeaturekitError("fk.Neighbors cannot compare null or infinite values. Fill them in.")
    return vectors


def _check_ranks(ranks: object, most: int, site: Site) -> None:
    listed = list(ranks) if isinstance(ranks, Sequence) else []
    if not (listed and all(isinstance(k, int) and 1 <= k <= most for k in listed)):
        raise FeaturekitError(f"ranks must list numbers from 1 to {most}, not {ranks!r}.", site)
