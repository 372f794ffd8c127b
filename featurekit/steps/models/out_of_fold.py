"""OutOfFold: an estimator's predictions, each made without the labels of its row's fold."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.steps.models import fitting, storing
from featurekit.steps.models.estimator_inputs import Categories, categories_in, estimator_inputs
from featurekit.steps.models.supervised import Supervised
from featurekit.text.column import check_choice

_METHODS = ("predict_proba", "decision_function", "predict")


class OutOfFold(Supervised):
    """One column for two classes or a number, else one for each class or each target.

    Rows outside the training split are predicted by the estimator fitted on all of it.

    estimator: anything with scikit-learn's methods. Several targets get a copy each, unless it
        takes them all at once.
    method: the default is the first that it has of predict_proba, decision_function and predict.
    seed: stands in for each `random_state` that is None.
    trusted: more classes and functions that the fitted estimator may hold.
    """

    features: Input
    estimator: Any
    method: Literal["predict_proba", "decision_function", "predict"] | None = None
    seed: int = 0
    trusted: Sequence[Any] = ()

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            if self.method is not None:
                check_choice(self.method, _METHODS, "method")
            fitting.check_estimator(self.estimator, *([self.method] if self.method else _METHODS))

    def fit(self, rows: Rows) -> State:
        categories = categories_in(rows) if fitting.wants_codes(self.estimator) else None
        inputs, target = estimator_inputs(rows, categories), rows.target
        tags = fitting.tags_of(self.estimator)
        at_once = target.ndim == 1 or (
            tags.target_tags.multi_output
            or (tags.classifier_tags and tags.classifier_tags.multi_label)
        )
        columns, seen = [target] if at_once else list(target.T), []
        if any(fitting.is_a(part, "XGBClassifier") for part in fitting.parts(self.estimator)):
            # XGBoost takes no labels but 0 to n - 1, and a hidden fold may leave a gap in those.
            coded = [
                np.unique(labels, return_inverse=True) for labels in target.reshape(len(rows), -1).T
            ]
            seen, columns = [own.tolist() for own, _ in coded], [codes for _, codes in coded]
        models = [self._fitted(inputs, labels, categories) for labels in columns]
        if self._method == "predict" and target.dtype == object:
            raise FeaturekitError(
                'a feature holds numbers, but "predict" would give the names of classes. '
                "Use an estimator with predict_proba or decision_function."
            )
        classes = {
            name: [] if self._method == "predict" else values.to_list()
            for name, values in rows.classes.items()
        }
        estimators = storing.dumped(models, self._declared)
        return {
            "estimators": estimators,
            "classes": classes,
            "seen": seen,
            "categories": categories,
        }

    def fits_on_threads(self) -> bool:
        return fitting.is_trees(self.estimator)

    def rows_kept(self, state: State) -> str | None:
        return storing.rows_kept(state["estimators"])

    def prepare(self, state: State) -> State:
        return state | {"estimators": storing.loaded(state["estimators"], self._declared)}

    def transform(self, rows: Rows, state: State) -> pl.Series | pl.DataFrame:
        classes = state["classes"]
        names = [
            f"{target}={label}" if len(labels) > 2 else target
            for target, labels in classes.items()
            for label in (labels if len(labels) > 2 else [None])
        ]
        scores = np.empty((0, len(names)))
        if len(rows):
            inputs = estimator_inputs(rows, state["categories"])
            answers = self._answers(state["estimators"], inputs, len(rows), len(classes))
            for place, seen in enumerate(state["seen"]):
                found = answers[place][0]
                answers[place] = np.take(seen, found) if self._method == "predict" else found, seen
            scores = np.column_stack(
                [self._by_class(*a, c) for a, c in zip(answers, classes.values(), strict=True)]
            )
        table = pl.from_numpy(scores.astype(np.float32), names, orient="row")
        return table.to_series() if table.width == 1 else table

    @property
    def _method(self) -> str:
        return self.method or next(name for name in _METHODS if hasattr(self.estimator, name))

    @property
    def _declared(self) -> list[Any]:
        return [self.estimator, *self.trusted]

    def _fitted(self, inputs: Any, labels: NDArray[Any], categories: Categories | None) -> Any:
        from sklearn.dummy import DummyClassifier

        # A rare label's only rows may be hidden, and most classifiers refuse a single class.
        certain = self._method == "predict_proba" and (labels == labels[0]).all()
        estimator = DummyClassifier() if certain else self.estimator
        is_told = categories and fitting.is_a(estimator, "LGBMModel")
        options = {"categorical_feature": list(map(int, categories or ()))} if is_told else {}
        return fitting.fitted(estimator, inputs, labels, self.seed, **options)

    def _answers(
        self, models: list[Any], inputs: Any, count: int, targets: int
    ) -> list[tuple[Any, Any]]:
        """For each target: the scores, and the classes that their columns stand for."""
        answers: list[tuple[Any, Any]] = [
            (fitting.answer(model, self._method, inputs, count), getattr(model, "classes_", None))
            for model in models
        ]
        if len(answers) == targets:
            return answers
        ((scores, seen),) = answers
        if isinstance(scores, list):
            return list(zip(scores, seen, strict=True))
        return [(column, None) for column in scores.T]

    def _by_class(self, scores: NDArray[Any], seen: Any, classes: list[Any]) -> NDArray[Any]:
        """A class that the fit never saw has probability 0, and no decision value."""
        if not classes or (scores.ndim == 1 and len(classes) <= 2):
            return scores
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        absent = 0.0 if self._method == "predict_proba" else np.nan
        aligned = np.full((len(scores), len(classes)), absent)
        aligned[:, [classes.index(label) for label in (classes if seen is None else seen)]] = scores
        return aligned if len(classes) > 2 else aligned[:, -1]
