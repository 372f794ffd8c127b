"""How good predictions are. Both arguments have a column for each class or target."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featurekit.modelling.ranking import ranks
from featurekit.modelling.thresholds import best_f1_threshold

Array = NDArray[Any]
Metric = Callable[[Array, Array], float | None]
"""It is None where the rows cannot tell, because they all have the same label."""


def _mean_over_columns(of_column: Callable[[Array, Array], float]) -> Metric:
    def metric(truth: Array, scores: Array) -> float | None:
        pairs = zip(truth.T, scores.T, strict=True)
        values = [of_column(labels, own) for labels, own in pairs if np.ptp(labels)]
        return float(np.mean(values)) if values else None

    return metric


def _auc(labels: Array, scores: Array) -> float:
    ranked = ranks(scores)
    return float(0.5 + ranked[labels == 1].mean() - ranked[labels == 0].mean())


def _r2(labels: Array, scores: Array) -> float:
    return float(1 - np.mean((labels - scores) ** 2) / labels.var())


def _accuracy(truth: Array, scores: Array) -> float:
    one_of_many = truth.shape[1] > 1 and (truth.sum(axis=1) == 1).all()
    if one_of_many:
        return float(np.mean(truth.argmax(axis=1) == scores.argmax(axis=1)))
    return float(np.mean(truth == (scores >= 0.5)))


METRICS: dict[str, Metric] = {
    "auc": _mean_over_columns(_auc),
    "f1": _mean_over_columns(lambda labels, scores: best_f1_threshold(labels, scores).f1),
    "accuracy": _accuracy,
    "r2": _mean_over_columns(_r2),
}
