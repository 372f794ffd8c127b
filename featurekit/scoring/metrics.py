"""The metrics, as scikit-learn and scipy compute them, each for one target."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError
from featurekit.text.column import check_choice

Array = NDArray[Any]


@dataclass(frozen=True)
class Metric:
    function: Callable[..., float]
    """Of the truth and the predictions. Classes are numbered from 0."""
    reads: Literal["probabilities", "labels", "numbers"]
    kinds: tuple[Literal["classes", "ordered", "amount"], ...]
    """The targets that it can score. The first is assumed."""
    sign: int = 1
    """-1 if lower is better."""


@dataclass(frozen=True)
class Score:
    """The mean and standard deviation of a value over the folds."""

    mean: float
    spread: float
    folds: list[float]

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        known = values[~np.isnan(values)]
        if not len(known):
            return cls(np.nan, np.nan, [])
        return cls(float(known.mean()), float(known.std()), known.tolist())


def _scikit(name: str) -> Callable[..., float]:
    return lambda *given, **named: float(
        getattr(import_module("sklearn.metrics"), name)(*given, **named)
    )


def _correlation(name: str) -> Callable[..., float]:
    def function(truth: Array, predicted: Array) -> float:
        if not np.ptp(predicted):
            return 0
        return float(getattr(import_module("scipy.stats"), name)(truth, predicted).statistic)

    return function


def _auc(truth: Array, probabilities: Array) -> float:
    area = _scikit("roc_auc_score")
    if probabilities.shape[1] == 1:
        return area(truth, probabilities[:, 0])
    return float(np.mean([area(truth == k, probabilities[:, k]) for k in np.unique(truth)]))


def _log_loss(truth: Array, probabilities: Array) -> float:
    labels = np.arange(max(2, probabilities.shape[1]))
    return _scikit("log_loss")(truth, probabilities.clip(1e-15, 1 - 1e-15), labels=labels)


def _f1(truth: Array, predicted: Array, classes: int, **more: Any) -> float:
    average = "binary" if classes <= 2 else "macro"
    return _scikit("f1_score")(truth, predicted, average=average, zero_division=0, **more)


def _accuracy(truth: Array, predicted: Array, classes: int, **more: Any) -> float:
    return _scikit("accuracy_score")(truth, predicted, **more)


def _qwk(truth: Array, predicted: Array, classes: int, **more: Any) -> float:
    kappa = _scikit("cohen_kappa_score")
    return kappa(truth, predicted, labels=np.arange(classes), weights="quadratic", **more)


def check_metric(name: str) -> None:
    if name == "rmsle":
        raise FeaturekitError('rmsle is metric="rmse" with target=pl.col("price").log1p().')
    check_choice(name, METRICS, "metric")


METRICS = {
    "auc": Metric(_auc, "probabilities", ("classes",)),
    "f1": Metric(_f1, "labels", ("classes", "ordered")),
    "accuracy": Metric(_accuracy, "labels", ("classes", "ordered")),
    "log_loss": Metric(_log_loss, "probabilities", ("classes",), -1),
    "rmse": Metric(_scikit("root_mean_squared_error"), "numbers", ("amount", "ordered"), -1),
    "mae": Metric(_scikit("mean_absolute_error"), "numbers", ("amount", "ordered"), -1),
    "r2": Metric(_scikit("r2_score"), "numbers", ("amount", "ordered")),
    "pearson": Metric(_correlation("pearsonr"), "numbers", ("amount", "ordered")),
    "spearman": Metric(_correlation("spearmanr"), "numbers", ("amount", "ordered")),
    "qwk": Metric(_qwk, "labels", ("ordered", "classes")),
}
