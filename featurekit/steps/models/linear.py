"""Linear: logistic or ridge regression, with all its folds fitted in one pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.core.values import Matrix, Named, as_array, kind_of
from featurekit.errors import FeaturekitError, choices, pointing_at, quoted
from featurekit.steps.models.outcomes import outcomes
from featurekit.steps.models.supervised import Supervised
from featurekit.steps.scaled import moments, scaled
from featurekit.text.column import check_choice

if TYPE_CHECKING:
    from featurekit.engines.linear.solver import Problem

_MOST_COEFFICIENTS = 250_000_000


class Linear(Supervised):
    """Probabilities or amounts, in the columns that `fk.OutOfFold` would give.

    It minimises the log loss, or half the squared error, plus strength × ‖coefficients‖² / 2.
    Sparse features count as they are, and each dense one as `fk.Scaled` would give it.

    strength: scikit-learn's `alpha` for ridge, and 1 / `C` for classes. By default each fit
        chooses its own, on folds held out among the rows that it may see.
    class_weight: "balanced", or a weight by class.
    naive_bayes: scale the sparse columns by their log-count ratio, for each class or label.
    regression: whether the target is an amount, as for `fk.TargetEncoding`.
    method: "decision_function" gives log odds in place of probabilities.
    tolerance: a fit stops once its duality gap is about this share of its objective.
    """

    features: Input
    strength: float | None = None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None
    naive_bayes: bool = False
    regression: bool | None = None
    method: Literal["predict_proba", "decision_function"] = "predict_proba"
    tolerance: float = 0.02

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            check_choice(self.method, ("predict_proba", "decision_function"), "method")
        weights = self.class_weight
        listed = list(weights.values()) if isinstance(weights, Mapping) else []
        numbers = [1 if self.strength is None else self.strength, self.tolerance, *listed]
        if not all(isinstance(n, int | float | np.number) and 0 < n < np.inf for n in numbers):
            message = "fk.Linear takes numbers above 0 as strength, tolerance and class weights."
            advice = " An estimator goes in fk.OutOfFold." * hasattr(self.strength, "fit")
            raise FeaturekitError(message + advice, self.site)
        if not (listed or weights in (None, "balanced")):
            message = f'class_weight is "balanced" or a dict by class, not {weights!r}.'
            raise FeaturekitError(message, self.site)

    def fits_on_threads(self) -> bool:
        return True

    def fit_each(
        self, rows: Rows, memberships: Sequence[NDArray[np.bool_]], folds: NDArray[np.int16]
    ) -> Iterator[State]:
        from featurekit.engines.linear.solver import Design
        from featurekit.engines.linear.strengths import fits

        named = rows.inputs["features"]
        scales = dense_scales(named)
        design = Design(matrices_of(named, scales), [kind_of(v) == "sparse" for _, v in named])
        if not np.isfinite(design.lengths).all():
            raise FeaturekitError("a sparse feature has infinite values. Clip them.")
        # Two-class targets share their passes and their strength, and so do amounts.
        alike: dict[tuple[int, bool], list[tuple[list[str], Problem]]] = {}
        for columns, problem in self._problems(rows, design.width):
            alike.setdefault((len(columns), problem.is_logistic), []).append((columns, problem))
        solving = [
            fits(design, [p for _, p in group], memberships, folds, self.strength, self.tolerance)
            for group in alike.values()
        ]
        targets = [(columns, p.is_logistic) for group in alike.values() for columns, p in group]
        order = self.outcomes(rows, self.regression).columns
        for results in zip(*solving, strict=True):
            solved = [solution for _, group in results for solution in group]
            yield {
                "coefficients": np.hstack([solution.coefficients for solution in solved]),
                "intercepts": np.concatenate([solution.intercepts for solution in solved]),
                "strengths": [strength for strength, _ in results],
                "scales": scales,
                "targets": targets,
                "columns": order,
            }

    def transform(self, rows: Rows, state: State) -> pl.Series | pl.DataFrame:
        margins, start = np.tile(state["intercepts"], (len(rows), 1)), 0
        for matrix in matrices_of(rows.inputs["features"], state["scales"]):
            margins += matrix @ state["coefficients"][start : (start := start + matrix.shape[1])]
        names: list[str] = []
        for columns, is_logistic in state["targets"]:
            own = margins[:, len(names) : len(names) + len(columns)]
            own[:] = probabilities(own) if is_logistic and self.method == "predict_proba" else own
            names += columns
        table = pl.from_numpy(margins.astype(np.float32), names, orient="row")
        return table.to_series() if table.width == 1 else table[state["columns"]]

    def _problems(self, rows: Rows, width: int) -> Iterator[tuple[list[str], Problem]]:
        from featurekit.engines.linear.solver import Problem

        assert rows.labels is not None
        regression = rows.amounts if self.regression is None else self.regression
        for labels in rows.labels:
            if regression and not (labels.dtype.is_numeric() or labels.dtype == pl.Boolean):
                raise FeaturekitError(
                    f"{quoted(labels.name)} holds {labels.dtype}, not amounts. For words that have "
                    "an order, use fk.Target(order=[...])."
                )
            table = outcomes(labels.to_frame(), rows.classes, regression)
            if table.dtypes[0] != pl.Boolean and (self.naive_bayes or self.class_weight):
                raise FeaturekitError(
                    f"naive_bayes and class_weight need classes, but {quoted(labels.name)} is "
                    "taken as an amount."
                )
            if table.width * width > _MOST_COEFFICIENTS:
                raise FeaturekitError(
                    f"{table.width:,} classes by {width:,} columns are more than the limit of "
                    f"{_MOST_COEFFICIENTS:,} coefficients. Lower max_features, or merge classes."
                )
            weights = self._weights(rows.classes[labels.name].to_list())
            truth, everyone = table.to_numpy(order="c"), np.ones(len(rows), bool)
            yield table.columns, Problem(truth, everyone, 1, weights, self.naive_bayes)

    def _weights(self, classes: list[Any]) -> Sequence[float] | str | None:
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        for label in (label for label in self.class_weight if label not in classes):
            known = choices(str(label), map(repr, classes), "classes")
            raise FeaturekitError(f"class_weight names {label!r}, which no row has. {known}")
        return [self.class_weight.get(label, 1) for label in classes * (1 + (len(classes) == 1))]


def dense_scales(named: Named) -> NDArray[np.float64]:
    """The means and spreads of all the dense columns."""
    dense = [moments(as_array([each])) for each in named if kind_of(each[1]) != "sparse"]
    return np.hstack([np.empty((2, 0)), *dense])


def matrices_of(named: Named, scales: NDArray[np.float64]) -> list[Matrix]:
    """Each feature as CSR. A sparse one is copied only if it has nulls, which count as 0."""
    from scipy import sparse

    matrices: list[Any] = []
    for name, value in named:
        if isinstance(value, sparse.csr_matrix):
            if np.isnan(value.data.min(initial=0)):
                value = value.copy()
                value.data[np.isnan(value.data)] = 0
            matrices.append(value)
        else:
            dense = as_array([(name, value)])
            own, scales = np.hsplit(scales, [dense.shape[1]])
            count, width = dense.shape
            places = np.tile(np.arange(width, dtype=np.int32), count), np.arange(count + 1) * width
            matrices.append(sparse.csr_matrix((scaled(dense, *own).ravel(), *places), dense.shape))
    return matrices


def probabilities(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    """One column stands for two classes, and several for one class each."""
    if margins.shape[1] == 1:
        return np.asarray(np.exp(-np.logaddexp(0, -margins)))
    shares = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
