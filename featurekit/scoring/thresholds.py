"""Where to cut scores for the best F1. With a column for each label, each result is an array."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from featurekit.errors import FeaturekitError
from featurekit.scoring.ranking import as_scores, ranks


class Threshold(NamedTuple):
    """Predict 1 where `score >= value`."""

    value: Any
    f1: Any


class RankThreshold(NamedTuple):
    """Predict 1 where `ranks(scores) >= value`. `f1` is the mean over the folds."""

    value: Any
    f1: Any
    spread: Any


def best_f1_threshold(target: ArrayLike, scores: ArrayLike) -> Threshold:
    """The score at which F1 is highest, found in one sort. Of equally good ones, the highest."""
    labels, checked = _checked(target, scores)
    if labels.ndim == 2:
        return Threshold(*np.transpose(list(map(best_f1_threshold, labels.T, checked.T))))
    cuts, f1 = _f1_curve(labels, checked)
    best = len(f1) - 1 - np.argmax(f1[::-1])
    return Threshold(float(cuts[best]), float(f1[best]))


def steady_f1_threshold(target: ArrayLike, scores: ArrayLike) -> float:
    """The middle of the scores whose F1 is within chance of the peak, which itself wanders."""
    labels, checked = _checked(target, scores)
    cuts, f1 = _f1_curve(labels, checked)
    weights = np.cumsum(np.exp((f1 - f1.max()) * np.sqrt(labels.sum()) * 4))
    place = np.searchsorted(weights, weights[-1] / 2)
    return float((cuts[place] + cuts[max(place - 1, 0)]) / 2)


def robust_rank_threshold(
    target: ArrayLike,
    scores: ArrayLike,
    folds: Iterable[tuple[ArrayLike, ArrayLike]],
    caution: float = 1.0,
) -> RankThreshold:
    """The rank at which the folds' mean F1, less `caution` standard deviations, is highest.

    scores: out of fold. They are ranked within each fold.
    folds: pairs of training and validation rows, as `split.folds(None)` gives them.
    """
    labels, checked = _checked(target, scores)
    if labels.ndim == 2:
        each = partial(robust_rank_threshold, folds=list(folds), caution=caution)
        return RankThreshold(*np.transpose(list(map(each, labels.T, checked.T))))
    held = [np.asarray(rows) for _, rows in folds]
    if not (held and all(map(len, held))):
        raise FeaturekitError("expected at least one fold, each with rows to validate on.")
    curves = [_f1_curve(labels[rows], ranks(checked[rows])) for rows in held]
    cuts = np.unique(np.concatenate([own for own, _ in curves]))
    f1 = np.array([np.append(curve, 0)[np.searchsorted(own, cuts)] for own, curve in curves])
    mean, spread = f1.mean(axis=0), f1.std(axis=0)
    best = np.argmax(mean - caution * spread)
    return RankThreshold(float(cuts[best]), float(mean[best]), float(spread[best]))


def _f1_curve(
    labels: NDArray[np.bool_], scores: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each distinct score, ascending, with the F1 of cutting there."""
    order = np.argsort(scores)
    ascending = scores[order]
    starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
    hits = np.cumsum(labels[order][::-1])[::-1][starts]
    return ascending[starts], 2 * hits / (len(scores) - starts + labels.sum())


def _checked(target: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    labels, checked = np.asarray(target), as_scores(scores)
    if labels.shape != checked.shape:
        raise FeaturekitError(
            f"expected labels and scores of one shape, but got {labels.shape} and {checked.shape}. "
            "Of predict_proba, take [:, 1]."
        )
    if not (np.isin(labels, (0, 1)).all() and labels.any()):
        raise FeaturekitError("F1 needs labels that are 0 or 1, and at least one 1.")
    return labels.astype(bool), checked
