"""Transformer: any scikit-learn transformer as a step."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.core.values import Value, kind_of
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.steps.models import fitting, storing
from featurekit.steps.models.estimator_inputs import estimator_inputs
from featurekit.steps.models.supervised import Supervised


class Transformer(Supervised):
    """A float32 matrix, sparse if the transformer's is.

    Where labels reach it, each fold has a fit of its own, and a column must mean the same in all.
    So a selection keeps every column and zeroes the rejected, and a projection is refused.

    labels: whether `fit` is given the target. The default is to ask the transformer's parts.
    seed: stands in for each `random_state` that is None.
    trusted: more classes and functions that the fitted transformer may hold.
    """

    features: Input
    transformer: Any
    labels: bool | None = None
    seed: int = 0
    trusted: Sequence[Any] = ()

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            fitting.check_estimator(self.transformer, "transform")

    @cached_property
    def supervised(self) -> bool:  # type: ignore[override]
        if self.labels is not None:
            return self.labels
        estimators = filter(fitting.is_estimator, fitting.parts(self.transformer))
        # SelectKBest and its like do not require a target, because a score function may need none.
        return any(
            fitting.tags_of(part).target_tags.required or hasattr(part, "score_func")
            for part in estimators
        )

    def fit(self, rows: Rows) -> State:
        inputs = estimator_inputs(rows)
        target = rows.target if self.supervised else None
        model = fitting.fitted(self.transformer, inputs, target, self.seed)
        sample = _applied(model, inputs[:1])
        state = {
            "transformer": storing.dumped(model, self._declared),
            "sparse": kind_of(sample) == "sparse",
            "width": sample.shape[1],
        }
        if rows.by_fold:
            state |= {"places": _places(model, inputs), "width": inputs.shape[1]}
        elif isinstance(inputs, list | pl.DataFrame):
            # A matrix has no names to pass on, and not every part of a pipeline tells its own.
            with suppress(AttributeError):
                state["names"] = pl.Series(list(model.get_feature_names_out()), dtype=pl.String)
        return state

    def column_names(self, state: State) -> pl.Series | None:
        return state.get("names")

    def rows_kept(self, state: State) -> str | None:
        return storing.rows_kept(state["transformer"])

    def prepare(self, state: State) -> State:
        return state | {"transformer": storing.loaded(state["transformer"], self._declared)}

    def transform(self, rows: Rows, state: State) -> Value:
        from scipy import sparse

        shape = (len(rows), state["width"])
        result: Any = np.empty(shape, np.float32)
        if len(rows):
            result = _applied(state["transformer"], estimator_inputs(rows))
        if len(rows) and "places" in state:
            kept = sparse.csr_matrix(result)
            result = sparse.csr_matrix(
                (kept.data, state["places"][kept.indices], kept.indptr), shape
            )
        if state["sparse"]:
            return sparse.csr_matrix(result)
        return np.asarray(result.toarray() if kind_of(result) == "sparse" else result)

    @property
    def _declared(self) -> list[Any]:
        return [self.transformer, *self.trusted]


def _applied(model: Any, inputs: Any) -> Any:
    with fitting.one_thread():
        result = model.transform(inputs)
    if kind_of(result) == "sparse":
        return result.astype(np.float32)
    return np.asarray(result, np.float32).reshape(len(result), -1)


def _places(model: Any, inputs: Any) -> Any:
    """Which column of the input each column of the output is."""
    if not isinstance(inputs, list) and hasattr(model, "get_feature_names_out"):
        numbered = [f"x{place}" for place in range(inputs.shape[1])]
        names = inputs.columns if isinstance(inputs, pl.DataFrame) else numbered
        places = {name: place for place, name in enumerate(names)}
        found = [places.get(name) for name in model.get_feature_names_out(names)]
        if None not in found:
            return np.array(found, np.int64)
    raise FeaturekitError(
        f"labels reach this {type(model).__name__}, so each fold has its own, and the new columns "
        "that they make would not mean the same from row to row. Put it in a pipeline with the "
        "model that reads it: fk.OutOfFold(features, make_pipeline(transformer, model))."
    )
