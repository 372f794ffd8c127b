"""Did a feature help? A linear model's cross-validated score with it alone, and without it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core import calls
from featurekit.core.cuts import Cut, cuts_of
from featurekit.core.values import as_array
from featurekit.errors import FeaturekitError
from featurekit.results.features import Features
from featurekit.results.split import Split, chosen
from featurekit.scoring.decision import Contest
from featurekit.scoring.goals import Goal, goals_of
from featurekit.scoring.metrics import Score, check_metric
from featurekit.steps.models.folds import Folds
from featurekit.steps.models.linear import Linear
from featurekit.steps.models.outcomes import is_quantity
from featurekit.store.records import Task

_MOST_CLASSES = 200


@dataclass(frozen=True)
class FeatureScore:
    alone: Score
    change_without: Score | None
    """If it is for the worse, the feature helps. None if it is the only one."""


@dataclass(frozen=True)
class Evaluation:
    metric: str
    rows: int
    penalty: float
    """The strength that the first fold chose, with all the features."""
    together: Score
    features: dict[str, FeatureScore]
    skipped: list[str]
    """The features without numbers."""


def evaluate(
    features: Features, *names: str, metric: str | None = None, max_rows: int = 100_000
) -> Evaluation:
    """Score features, by default all, on the build's folds, or else on five stratified ones.

    metric: the default is the recipe's; else accuracy for more than two classes, r2 for amounts,
        and auc for the rest.
    max_rows: a larger training split is sampled down to so many rows. Of more than 200
        classes, only the rows of the 200 largest are scored.
    """
    manifest, train = features.manifest, features[features.manifest.train]
    if max_rows < 10:
        raise FeaturekitError(f"an evaluation needs at least 10 rows, not {max_rows}.")
    if metric is not None:
        check_metric(metric)
    labels = _labels(train, list(manifest.splits[train.name].target))
    sample = _sample(labels, max_rows, manifest.task)
    goals, usual = goals_of(labels[sample], manifest.task, metric or manifest.task.metric)
    metric = metric or manifest.task.metric or {"rmse": "r2"}.get(usual, usual)
    wanted = chosen(names or tuple(train.names), dict.fromkeys(train.names))
    numbers = {name: _numbers(features, train, name, sample) for name in wanted}
    values = {name: value for name, value in numbers.items() if value is not None}
    if not values:
        raise FeaturekitError("no feature holds numbers. Add one, such as an fk.Tfidf.")
    if labelled := [name for name in values if name in manifest.using_labels()]:
        rounds = [
            ([cut], values | {name: _numbers(features, view, name, sample) for name in labelled})
            for cut, view in train.cv(*labelled).views
        ]
        repeats = [rounds]
    else:
        repeats = [[(cuts, values)] for cuts in _cuts(features, labels, list(values))]
    trial = _Trial(labels[sample], sample, ~train.extra[sample], goals, metric)

    @cache
    def scores(names: tuple[str, ...]) -> NDArray[np.float64]:
        return np.concatenate([trial.scores(names, rounds) for rounds in repeats])

    together, each = scores(tuple(values)), {}
    if np.isnan(together).all():
        raise FeaturekitError("no fold has rows with different labels, so nothing can be scored.")
    for name in values:
        others = tuple(other for other in values if other != name)
        change = Score.of(scores(others) - together) if others else None
        each[name] = FeatureScore(Score.of(scores((name,))), change)
    skipped = [name for name in wanted if name not in values]
    return Evaluation(metric, len(sample), trial.strengths[0], Score.of(together), each, skipped)


def _labels(train: Split, names: list[str]) -> pl.DataFrame:
    target = train.target
    if target is None:
        raise FeaturekitError("an evaluation needs labels, but the recipe names no target=.")
    columns = target.reshape(len(train), -1).T
    return pl.DataFrame(dict(zip(names, (column.tolist() for column in columns), strict=True)))


def _sample(labels: pl.DataFrame, most: int, task: Task) -> NDArray[np.intp]:
    """Time and memory grow with the classes, so only the rows of the largest are taken."""
    rows, first = np.random.default_rng(0).permutation(len(labels)), labels.to_series().alias("y")
    are_classes = task.kind == "classes" if task.kind else not is_quantity(first.unique())
    if labels.width == 1 and are_classes:
        counts = first.value_counts().sort("count", "y", descending=True)
        rows = rows[first.is_in(counts["y"].head(_MOST_CLASSES).implode()).to_numpy()[rows]]
    return np.sort(rows[:most])


def _cuts(features: Features, labels: pl.DataFrame, names: list[str]) -> list[list[Cut]]:
    """For each repeat."""
    train = features[features.manifest.train]
    if stored := features.manifest.splits[train.name].folds:
        return [train.folds(*names, repeat=repeat) for repeat in range(stored.shape[1])]
    state = calls.fit(Folds(), len(labels), {}, labels=labels, extra=pl.Series(train.extra))
    return [cuts_of(state["folds"].to_series().to_numpy(), ~train.extra)]


def _numbers(features: Features, split: Split, name: str, sample: NDArray[np.intp]) -> Any:
    """A feature's numbers. Sparse rows get a length of about 1, so that none drowns the others."""
    if features.manifest.features[name].outputs[split.name].kind != "sparse":
        table = split.table(name)[sample].select(pl.selectors.numeric() | pl.selectors.boolean())
        return table if table.width else None
    matrix: Any = split.matrix(name)[sample]
    # A hashed feature leaves most of its columns empty.
    matrix = matrix[:, np.flatnonzero(np.bincount(matrix.indices, minlength=1))]
    values = np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
    values /= np.sqrt(np.square(values, dtype=np.float64).sum() / len(sample)) or 1
    return matrix


@dataclass
class _Trial:
    labels: pl.DataFrame
    sample: NDArray[np.intp]
    own: NDArray[np.bool_]
    goals: list[Goal]
    metric: str
    strengths: list[float] = field(default_factory=list)

    def scores(
        self, names: Sequence[str], rounds: Sequence[tuple[list[Cut], dict[str, Any]]]
    ) -> NDArray[np.float64]:
        """A round has some of one repeat's cuts, and features made without their scored labels."""
        count, step = len(self.sample), Linear(list(names))
        cuts = [self._sampled(cut) for own, _ in rounds for cut in own]
        folds = np.full(count, -1, np.int16)
        for fold, (_, held) in enumerate(cuts):
            folds[held] = fold
        context = {
            "labels": self.labels,
            "classes": {column.name: column.unique().sort() for column in self.labels},
            "amounts": self.goals[0].is_amount,
        }
        widths = [len(goal.columns) for goal in self.goals]
        predicted = np.zeros((count, sum(widths)))
        for own, values in rounds:
            own = list(map(self._sampled, own))
            masks = [np.isin(np.arange(count), fit) for fit, _ in own]
            named = [(name, values[name]) for name in names]
            states = calls.fit_each(step, count, {"features": named}, masks, folds, **context)
            for (_, held), state in zip(own, states, strict=True):
                inputs = {"features": [(name, value[held]) for name, value in named]}
                found = calls.Prepared(step, state).transform(len(held), inputs)
                predicted[held] = as_array([("", found)])
                self.strengths += state["strengths"]
        truths = [goal.truth(self.labels[goal.name]) for goal in self.goals]
        by_goal = np.hsplit(predicted, np.cumsum(widths)[:-1])
        contest = Contest(self.metric, Task(), self.goals, truths, [by_goal])
        return contest.scores(cuts, self.own & (folds >= 0))

    def _sampled(self, cut: Cut) -> Cut:
        fit, held = (np.flatnonzero(np.isin(self.sample, rows)) for rows in cut)
        return fit, held
