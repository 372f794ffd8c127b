"""Cosine, Product and Difference: two vectors of a row, column by column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.core.values import Value, kind_of
from featurekit.errors import FeaturekitError
from featurekit.steps.ngrams.ngram_step import VocabularyStep


class OfVectors(Step):
    """Both are sparse or dense, with the same columns. `fk.Tfidf([a, b]).of(a)` gives such."""

    first: Input
    second: Input

    def check_inputs(self, steps: Mapping[str, Sequence[Step | None]]) -> None:
        sides = [
            step for each in steps.values() for step in each if isinstance(step, VocabularyStep)
        ]
        if len(sides) == 2 and len(set(map(_vocabulary, sides))) > 1:
            raise _unlike("each has a vocabulary of its own")

    def vectors(self, rows: Rows) -> tuple[Any, Any]:
        first, second = rows.numbers("first"), rows.numbers("second")
        if first.shape != second.shape:
            raise _unlike(f"one has {first.shape[1]:,} and the other {second.shape[1]:,}")
        if kind_of(first) != kind_of(second):
            return rows.matrix("first"), rows.matrix("second")
        return first, second


class Cosine(OfVectors):
    """The cosine of the angle between two vectors, or 0 if either is all zeros."""

    def transform(self, rows: Rows, state: State) -> pl.Series:
        first, second = (side.astype(np.float64) for side in self.vectors(rows))
        dot, *squares = (
            np.asarray(_product(*pair).sum(axis=1)).ravel()
            for pair in ((first, second), (first, first), (second, second))
        )
        lengths = np.sqrt(squares[0] * squares[1])
        return pl.Series(dot / np.where(lengths == 0, 1, lengths), dtype=pl.Float32)


class Product(OfVectors):
    """first × second in each column: what the two have in common."""

    def transform(self, rows: Rows, state: State) -> Value:
        return _product(*self.vectors(rows))  # type: ignore[no-any-return]


class Difference(OfVectors):
    """|first − second| in each column: what sets the two apart."""

    def transform(self, rows: Rows, state: State) -> Value:
        first, second = self.vectors(rows)
        return abs(first - second)  # type: ignore[no-any-return]


def _vocabulary(step: VocabularyStep) -> object:
    shared = step.shared
    return (
        _vocabulary(shared)
        if isinstance(shared, VocabularyStep)
        else shared or step.vocabulary or step
    )


def _product(first: Any, second: Any) -> Any:
    return first.multiply(second) if kind_of(first) == "sparse" else first * second


def _unlike(why: str) -> FeaturekitError:
    return FeaturekitError(
        f"the two vectors need the same columns, but {why}. Share one vocabulary: with "
        'words = fk.Tfidf(["a", "b"]), compare words.of("a") and words.of("b").'
    )
