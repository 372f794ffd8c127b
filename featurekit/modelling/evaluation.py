"""Did a feature help? A ridge model's cross-validated score with it alone, and without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from featurekit.core import calls
from featurekit.engines.threads import on_threads
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.modelling.metrics import METRICS
from featurekit.modelling.ridge import ridge_predictions
from featurekit.results.features import Features
from featurekit.results.split import Cut, Split, chosen
from featurekit.steps.models.folds import Folds
from featurekit.steps.models.outcomes import is_quantity, outcomes

_PENALTIES = (1.0, 4.0, 16.0, 64.0)
"""For features whose rows have a length of about 1, as those of TF-IDF do."""
_MOST_CLASSES = 200


@dataclass(frozen=True)
class Score:
    """The mean and standard deviation of a value over the folds."""

    mean: float
    spread: float
    folds: list[float]

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        return cls(float(values.mean()), float(values.std()), values.tolist())


@dataclass(frozen=True)
class FeatureScore:
    alone: Score
    change_without: Score | None
    """Below 0, the feature helps. None if it is the only one."""


@dataclass(frozen=True)
class Evaluation:
    metric: str
    rows: int
    penalty: float
    together: Score
    features: dict[str, FeatureScore]
    skipped: list[str]
    """The features without numbers."""


def evaluate(
    features: Features, *names: str, metric: str | None = None, max_rows: int = 100_000
) -> Evaluation:
    """Score features, by default all, on the build's folds, or else on five stratified ones.

    metric: auc, f1, accuracy or r2. The default is accuracy for more than two classes, r2 for
        amounts, and else auc.
    max_rows: a larger training split is sampled down to so many rows. Of more than 200
        classes, only the rows of the 200 largest are scored.
    """
    split = "train" if "train" in features else next(iter(features))
    train = features[split]
    if max_rows < 10:
        raise FeaturekitError(f"an evaluation needs at least 10 rows, not {max_rows}.")
    labels = _labels(train)
    sample = _sample(labels, max_rows)
    classes = {column.name: column.unique().sort() for column in labels}
    if labels.width == 1 and not is_quantity(classes["0"]):
        classes = {"0": labels["0"][sample].unique().sort()}
    truth = outcomes(labels[sample], classes, None)
    metric = _metric(metric, truth, labels.width)
    wanted = chosen(names or tuple(train.names), dict.fromkeys(train.names))
    scaled = {name: _scaled(features, train, name, sample) for name in wanted}
    matrices = {name: matrix for name, matrix in scaled.items() if matrix is not None}
    if not matrices:
        raise FeaturekitError("no feature holds numbers. Add one, such as an fk.Tfidf.")
    labelled = [name for name in matrices if name in features.manifest.using_labels()]
    if labelled:
        views = train.cv(*labelled).views
    elif features.manifest.splits[split].folds:
        views = [(cut, train) for cut in train.folds(*matrices, repeat=None)]
    else:
        views = [(cut, train) for cut in _default_cuts(labels, train.extra)]
    folds = [
        _Fold(
            np.flatnonzero(np.isin(sample, fit)),
            np.flatnonzero(np.isin(sample, held)),
            matrices | {name: _scaled(features, view, name, sample) for name in labelled},
        )
        for (fit, held), view in views
    ]
    validation = _Validation(truth.cast(pl.Float32).to_numpy(), folds, metric)
    penalty = validation.best_penalty()
    scores = cache(partial(validation.scores, penalty=penalty))
    together, each = scores(tuple(matrices)), {}
    for name in matrices:
        others = tuple(other for other in matrices if other != name)
        change = Score.of(scores(others) - together) if others else None
        each[name] = FeatureScore(Score.of(scores((name,))), change)
    skipped = [name for name in wanted if name not in matrices]
    return Evaluation(metric, len(sample), penalty, Score.of(together), each, skipped)


def _labels(train: Split) -> pl.DataFrame:
    target = train.target
    if target is None:
        raise FeaturekitError("an evaluation needs labels, but the recipe names no target=.")
    columns = target.reshape(len(train), -1).T
    return pl.DataFrame({str(place): column.tolist() for place, column in enumerate(columns)})


def _sample(labels: pl.DataFrame, most: int) -> NDArray[np.intp]:
    """Time and memory grow with the classes, so only the rows of the largest are taken."""
    rows, first = np.random.default_rng(0).permutation(len(labels)), labels["0"]
    if labels.width == 1 and not is_quantity(first.unique()):
        counts = first.value_counts().sort("count", "0", descending=True)
        rows = rows[first.is_in(counts["0"].head(_MOST_CLASSES).implode()).to_numpy()[rows]]
    return np.sort(rows[:most])


def _default_cuts(labels: pl.DataFrame, extra: NDArray[np.bool_]) -> list[Cut]:
    state = calls.fit(Folds(), len(labels), {}, labels=labels, extra=pl.Series(extra))
    fold, own = state["folds"].to_series().to_numpy(), ~extra
    return [(np.flatnonzero(fold != k), np.flatnonzero((fold == k) & own)) for k in np.unique(fold)]


def _metric(given: str | None, truth: pl.DataFrame, targets: int) -> str:
    if any(dtype != pl.Boolean for dtype in truth.dtypes):
        suitable = ["r2"]
    else:
        suitable = ["accuracy", "auc", "f1"] if truth.width > targets else ["auc", "f1", "accuracy"]
    if given is not None and given not in suitable:
        known = choices(given, suitable, "metrics for it")
        raise FeaturekitError(f"{quoted(given)} cannot score this target. {known}")
    return given or suitable[0]


def _scaled(features: Features, split: Split, name: str, sample: NDArray[np.intp]) -> Any:
    """A feature's numbers, with rows of about length 1 so that no feature drowns the others."""
    matrix: Any
    if features.manifest.features[name].outputs[split.name].kind == "sparse":
        matrix = split.matrix(name)[sample]
        # A hashed feature leaves most of its columns empty.
        matrix = matrix[:, np.flatnonzero(np.bincount(matrix.indices, minlength=1))]
        values = np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
    else:
        table = split.table(name)[sample]
        table = table.select(pl.selectors.numeric() | pl.selectors.boolean())
        if not table.width:
            return None
        matrix = values = _standardized(table.cast(pl.Float64).to_numpy())
    values /= np.sqrt(np.square(values, dtype=np.float64).sum() / len(sample)) or 1
    return matrix


def _standardized(array: NDArray[np.float64]) -> NDArray[np.float32]:
    """A missing value is the mean, and an outlier is pulled in."""
    known = np.ma.masked_invalid(array)
    scores = np.ma.filled((known - known.mean(axis=0)) / known.std(axis=0), 0)
    return np.ascontiguousarray(scores.clip(-5, 5), np.float32)


class _Fold(NamedTuple):
    fit: NDArray[np.intp]
    held: NDArray[np.intp]
    matrices: dict[str, Any]
    """Made without the labels of the rows that are held out."""


@dataclass(frozen=True)
class _Validation:
    target: NDArray[np.float32]
    cuts: list[_Fold]
    metric: str

    def best_penalty(self) -> float:
        """Chosen once, with all the features, on the first fold that can be scored."""
        for cut in self.cuts:
            scores = _side_by_side(partial(self._score, list(cut.matrices), cut=cut), _PENALTIES)
            if None not in scores:
                return _PENALTIES[np.argmax(scores)]
        raise FeaturekitError("no fold has rows with different labels, so nothing can be scored.")

    def scores(self, names: Sequence[str], penalty: float) -> NDArray[np.float64]:
        scores = _side_by_side(partial(self._score, names, penalty), self.cuts)
        return np.array([score for score in scores if score is not None])

    def _score(self, names: Sequence[str], penalty: float, cut: _Fold) -> float | None:
        fit, held, matrices = cut
        if not (len(fit) and len(held)):
            return None
        known, unknown = ([matrices[name][rows] for name in names] for rows in (fit, held))
        predicted = ridge_predictions(known, self.target[fit], unknown, penalty)
        return METRICS[self.metric](self.target[held], predicted)


def _side_by_side(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    with threadpool_limits(1):
        return on_threads(work, items)
