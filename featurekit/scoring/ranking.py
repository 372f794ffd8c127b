"""Scores as ranks, so that models on different scales can be averaged and cut alike."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from featurekit.errors import FeaturekitError


def ranks(scores: ArrayLike) -> NDArray[np.float64]:
    """The share of the scores that lie below each one. Equal scores, itself too, count half.

    With a column for each label, each is ranked on its own.
    """
    checked = as_scores(scores)
    if checked.ndim == 2:
        return np.column_stack(list(map(ranks, checked.T)))
    return np.asarray((pl.Series(checked).rank().to_numpy() - 0.5) / max(len(checked), 1))


def rank_average(
    predictions: Sequence[ArrayLike] | NDArray[np.floating], weights: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The mean rank of each row. `predictions` has one array of scores for each model."""
    ranked = [ranks(scores) for scores in predictions]
    if len(shapes := sorted({each.shape for each in ranked})) != 1:
        raise FeaturekitError(f"expected predictions of one length and width, but got {shapes}.")
    shares = np.ones(len(ranked)) if weights is None else np.asarray(weights, float)
    if shares.shape != (len(ranked),) or not (shares.min() >= 0 and shares.sum() > 0):
        raise FeaturekitError(f"expected {len(ranked)} weights of 0 or more, but got {shares}.")
    return np.asarray(np.average(ranked, axis=0, weights=shares))


def as_scores(scores: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(scores, np.float64)
    if array.ndim not in (1, 2):
        raise FeaturekitError(f"expected a score for each row, but got shape {array.shape}.")
    if np.isnan(array).any():
        raise FeaturekitError(f"{np.isnan(array).sum():,} scores are NaN, which has no rank.")
    return array
