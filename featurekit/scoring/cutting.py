"""How predictions become labels, so that a metric is as good as it can be."""

from itertools import product

import numpy as np
from msgspec import Struct

from featurekit.scoring.goals import Goal
from featurekit.scoring.metrics import METRICS, Array
from featurekit.scoring.thresholds import steady_f1_threshold

# Few and smooth settings, the plainest first. A free point for each cut fits the noise.
_STRETCHES = (1, 1.1, 1.2, 1.3, 1.45, 1.6, 1.8, 2.1, 2.5)
_SHIFTS = (0, -0.06, 0.06, -0.12, 0.12, -0.2, 0.2)
_BOOSTS = (0, 0.25, 0.5, 0.75, 1)
_MOST_ROUNDED = 20


class Cutting(Struct, frozen=True):
    points: list[float] = []
    """For one column: the least value of each class but the first."""
    boosts: list[float] = []
    """For a column by class: what each is multiplied by, before the largest is taken."""

    def classes(self, predicted: Array) -> Array:
        if self.boosts:
            return np.asarray((predicted * self.boosts).argmax(axis=1))
        return np.searchsorted(self.points, predicted[:, 0], "right")


def cutting_for(metric: str, goal: Goal, truth: Array, predicted: Array) -> Cutting | None:
    """None if the predictions are best left as they are."""
    if metric == "mae" and 1 < len(goal.classes) <= _MOST_ROUNDED and len(truth):
        # The median of a few steps is one of them.
        cutting = _stretched(metric, goal, truth, predicted)
        rounded = np.take(goal.classes, cutting.classes(predicted))
        is_better = np.abs(rounded - truth).sum() < np.abs(predicted[:, 0] - truth).sum()
        return cutting if is_better else None
    if METRICS[metric].reads != "labels":
        return None
    if goal.is_amount:
        return _stretched(metric, goal, truth, predicted)
    if predicted.shape[1] == 1:
        is_tuned = metric == "f1" and truth.any()
        points = [steady_f1_threshold(truth, predicted[:, 0]) if is_tuned else 0.5]
        return Cutting(points[: len(goal.classes) - 1])
    # A rare class counts as much as any other in a macro F1.
    sizes = np.bincount(truth, minlength=len(goal.classes)) + 1.0
    powers = _BOOSTS if metric != "accuracy" and len(truth) else _BOOSTS[:1]
    options = [Cutting(boosts=(sizes**-power).tolist()) for power in powers]
    if len(options) == 1:
        return options[0]
    return max(
        options, key=lambda o: METRICS[metric].function(truth, o.classes(predicted), len(sizes))
    )


def _stretched(metric: str, goal: Goal, truth: Array, predicted: Array) -> Cutting:
    """Rounding, after the predictions are drawn away from their mean. Kappa needs that most."""
    values, count = np.array(goal.classes, float), len(goal.classes)
    halves = (values[1:] + values[:-1]) / 2
    if not (len(truth) and np.ptp(truth)):
        return Cutting(halves.tolist())
    mean, spread, codes = truth.mean(), truth.std(), np.searchsorted(values, truth)

    def merit(cutting: Cutting) -> float:
        # Scored by the cells of its confusion matrix, since the rows would take far longer.
        counts = np.bincount(codes * count + cutting.classes(predicted))
        own, said = np.divmod(cells := np.flatnonzero(counts), count)
        if metric == "mae":
            return -float(np.abs(values[own] - values[said]) @ counts[cells])
        return METRICS[metric].function(own, said, count, sample_weight=counts[cells])

    options = (
        Cutting((mean + (halves - mean) / stretch + shift * spread).tolist())
        for stretch, shift in product(_STRETCHES, _SHIFTS)
    )
    return max(options, key=merit)
