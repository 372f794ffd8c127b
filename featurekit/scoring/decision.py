"""The last few numbers of a model: the weights of its blend, and where it cuts.

They are fitted to out-of-fold predictions. A fold is scored with those of the other folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import Struct

from featurekit.core.cuts import Cut
from featurekit.errors import FeaturekitError
from featurekit.scoring.cutting import Cutting, cutting_for
from featurekit.scoring.goals import Goal, are_probabilities, goals_of, members_of, predictions_of
from featurekit.scoring.metrics import METRICS, Array
from featurekit.steps.models.linear import probabilities
from featurekit.store.records import Task

_RANK_STEPS, _FAR_WORSE = 1000, 2

Predicted = Sequence[Sequence[Array]]
"""By model, then by goal: rows by the goal's columns."""


class Scale(Struct, frozen=True):
    """How one model's predictions of one goal are brought in line with the others'."""

    are_margins: bool = False
    quantiles: list[list[float]] = []
    """For ranks: those of each column among the training rows."""

    def applied(self, values: Array) -> Array:
        if self.quantiles:
            steps = np.linspace(0, 1, len(self.quantiles[0]))
            pairs = zip(values.T, self.quantiles, strict=True)
            return np.column_stack([np.interp(column, own, steps) for column, own in pairs])
        return probabilities(np.nan_to_num(values, nan=-1e9)) if self.are_margins else values


class Decision(Struct, frozen=True):
    metric: str
    task: Task
    goals: list[Goal]
    scales: list[list[Scale]]
    weights: list[float]
    cuttings: list[Cutting | None]
    is_one_hot: bool
    """Whether the targets are the classes of one, so that each row has exactly one of them."""

    def classes(self) -> dict[str, list[Any]]:
        """Each target's values in order, as they are written."""
        return {
            goal.name: [back.get(label, label) for label in goal.classes]
            for goal in self.goals
            for back in [dict(zip(*self.task.written.get(goal.name, ([], [])), strict=True))]
        }

    def answers(self, predicted: Predicted) -> list[Array]:
        """For each goal, what the metric reads: probabilities, places of classes, or numbers."""
        reads, answers = METRICS[self.metric].reads, []
        blended = _blended(_scaled(predicted, self.scales), self.weights)
        if self.is_one_hot:
            shares = np.hstack(blended).clip(1e-15) / np.hstack(blended).clip(1e-15).sum(1)[:, None]
            if reads == "labels":
                return [(shares.argmax(axis=1) == k).astype(int) for k in range(len(blended))]
            return np.hsplit(shares, len(blended))
        for goal, values, cutting in zip(self.goals, blended, self.cuttings, strict=True):
            if cutting is not None:
                places = cutting.classes(values)
                answers.append(places if reads == "labels" else np.take(goal.classes, places))
            elif reads == "numbers":
                low, high = (None, None) if self.task.ranks else goal.bounds
                answers.append(values[:, 0].clip(-np.inf if low is None else low, high))
            else:
                answers.append(values / values.sum(1)[:, None] if values.shape[1] > 1 else values)
        return answers

    def of_table(self, table: pl.DataFrame) -> list[Array]:
        return self.answers([predictions_of(member, self.goals) for member in members_of(table)])


@dataclass(frozen=True)
class Contest:
    """Out-of-fold predictions beside the truth."""

    metric: str
    task: Task
    goals: list[Goal]
    truths: list[Array]
    predicted: Predicted

    @classmethod
    def of(cls, labels: pl.DataFrame, table: pl.DataFrame, task: Task) -> Self:
        goals, metric = goals_of(labels, task, task.metric)
        predicted = [predictions_of(member, goals) for member in members_of(table)]
        return cls(metric, task, goals, [g.truth(labels[g.name]) for g in goals], predicted)

    def decision(self, rows: Array) -> Decision:
        predicted, truths = _rows(self.predicted, rows), [truth[rows] for truth in self.truths]
        scales = [
            [self._scale(goal, values, rows) for goal, values in zip(self.goals, own, strict=True)]
            for own in self.predicted
        ]
        scaled = _scaled(predicted, scales)
        weights = np.array(self.task.weights or np.ones(len(scaled)))
        if len(scaled) > 1 and not (self.task.weights or self.task.ranks):
            weights = self._weights(scaled, truths)
        shares = (weights / weights.sum()).tolist()
        cuttings = [
            cutting_for(self.metric, *each)
            for each in zip(self.goals, truths, _blended(scaled, shares), strict=True)
        ]
        are_flags = len(self.goals) > 1 and all(len(goal.classes) == 2 for goal in self.goals)
        is_one_hot = (
            self.metric in ("log_loss", "accuracy")
            and are_flags
            and bool((np.sum(self.truths, axis=0) == 1).all())
        )
        return Decision(self.metric, self.task, self.goals, scales, shares, cuttings, is_one_hot)

    def scores(self, cuts: Sequence[Cut], usable: Array) -> Array:
        """Each fold's mean over the goals, or NaN. A decision is fitted on `usable` rows only."""
        return np.array([self._score(self.decision(fit[usable[fit]]), held) for fit, held in cuts])

    def _score(self, decision: Decision, rows: Array) -> float:
        metric, scores = METRICS[self.metric], []
        answers = decision.answers(_rows(self.predicted, rows))
        if decision.is_one_hot and len(rows):
            own, said = np.argmax(self.truths, axis=0)[rows], np.column_stack(answers)
            if metric.reads == "labels":
                return metric.function(own, said.argmax(axis=1), len(answers))
            return metric.function(own, said)
        for goal, truth, answer in zip(self.goals, self.truths, answers, strict=True):
            own = truth[rows]
            needs_both = self.metric not in ("accuracy", "log_loss", "rmse", "mae")
            if len(np.unique(own)) <= needs_both:
                continue
            if metric.reads == "labels":
                own = np.searchsorted(goal.classes, own) if goal.is_amount else own
                scores.append(metric.function(own, answer, len(goal.classes)))
            else:
                scores.append(metric.function(own, answer))
        return float(np.mean(scores)) if scores else np.nan

    def _scale(self, goal: Goal, values: Array, rows: Array) -> Scale:
        if not self.task.ranks:
            return Scale(are_margins=not (goal.is_amount or are_probabilities(values)))
        steps = np.linspace(0, 1, _RANK_STEPS + 1)
        return Scale(quantiles=np.quantile(values[rows], steps, axis=0).T.tolist())

    def _weights(self, scaled: Predicted, truths: Sequence[Array]) -> Array:
        """Those of least squared error, with a sum of 1 and none below 0."""
        from scipy.optimize import nnls

        products = np.zeros((len(scaled), len(scaled)))
        for place, truth in enumerate(truths):
            width = scaled[0][place].shape[1]
            wanted = truth[:, None] == np.arange(width) if width > 1 else truth[:, None]
            errors = np.array([(own[place] - wanted).ravel() for own in scaled])
            products += np.einsum("ar,br->ab", errors, errors) / (wanted.var() or np.inf)
        # A far worse model could only cancel the others' errors on these rows, by chance.
        products /= products.diagonal().min() or 1
        errors = products.diagonal().copy()
        products += np.diag(np.where(errors > _FAR_WORSE, 1e6 * errors, 1e-9))
        system = np.vstack([np.linalg.cholesky(products).T, np.ones(len(scaled))])
        return nnls(system, np.eye(len(system))[-1])[0]


def _rows(predicted: Predicted, rows: Array) -> Predicted:
    return [[values[rows] for values in own] for own in predicted]


def _scaled(predicted: Predicted, scales: list[list[Scale]]) -> Predicted:
    scaled = [list(map(Scale.applied, *pair)) for pair in zip(scales, predicted, strict=True)]
    if missing := max((~np.isfinite(v)).any(axis=1).sum() for own in scaled for v in own):
        raise FeaturekitError(f"the model gives no number for {missing:,} rows. Fill its nulls in.")
    return scaled


def _blended(scaled: Predicted, weights: Sequence[float]) -> list[Array]:
    return [np.average(each, axis=0, weights=weights) for each in zip(*scaled, strict=True)]
