"""A recipe as a scikit-learn transformer of a frame."""

import copy
import io
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from featurekit.building.build import build_loaded
from featurekit.building.connections import Connections
from featurekit.errors import FeaturekitError, quoted
from featurekit.portable.capture import Capture
from featurekit.portable.program import Program
from featurekit.recipe.loading import Loaded, load_recipe
from featurekit.recipe.plan import Plan
from featurekit.recipe.recipe import Recipe
from featurekit.results.built import Built
from featurekit.results.features import Features
from featurekit.results.fitted import FittedRecipe
from featurekit.results.saved.restoring import restore
from featurekit.results.split import Split
from featurekit.sources.conversion import dtype_named
from featurekit.sources.records import frame_of
from featurekit.sources.source import Source
from featurekit.sources.targets import Target
from featurekit.store.records import MODEL
from featurekit.store.store import Store


class RecipeTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a recipe's steps on the rows that `fit` is given, in place of the recipe's splits.

    `fit_transform` gives those rows their own out-of-fold values, so it differs from `fit` and
    then `transform` for a feature that uses labels or compares rows. The result is float32: CSR
    if any feature is sparse, else an array.

    features: the features to set side by side. The default is all that hold numbers.
    params: values for the recipe's `fk.param`s. `set_params` takes each by its own name too.
    cache: where fits are stored for later ones to reuse. By default nothing is kept.
    """

    def __init__(
        self,
        recipe_or_path: Recipe | str | os.PathLike[str],
        features: Sequence[str] | None = None,
        params: Mapping[str, object] | None = None,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self.recipe_or_path, self.features = recipe_or_path, features
        self.params, self.cache = params, cache

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own: dict[str, Any] = super().get_params(deep=False)
        return {**(self.params or {}), **own} if deep else own

    def set_params(self, **given: Any) -> Self:
        """A name that the recipe does not declare is refused by `fit`, which runs the recipe."""
        for name in given.keys() & self.get_params(deep=False):
            setattr(self, name, given.pop(name))
        if given:
            named = {name.removeprefix("params__"): value for name, value in given.items()}
            self.params = {**(self.params or {}), **named}
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if isinstance(self.recipe_or_path, FittedRecipe):
            raise FeaturekitError(
                "RecipeTransformer fits a recipe, and this one is fitted. Call its transform."
            )
        only = [self.features] if isinstance(self.features, str) else list(self.features or ())
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            store = Store(self.cache or scratch)
            loaded = load_recipe(self.recipe_or_path, None, self.params or {}, only, store)
            built = build_loaded(_on_rows(loaded, X, y), Connections(), is_own_run=False)
            assert isinstance(built.fitted, Built)
            self.fitted_ = built.fitted.in_memory()
            self.features_ = only or _numeric(built)
            forms = [built.manifest.features[name].outputs.get("train") for name in self.features_]
            self.sparse_output_ = any(form and form.kind == "sparse" for form in forms)
            return self._numbers(built["train"])

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = _named(X, list(self.fitted_.inputs))
        return self._numbers(self.fitted_.transform(rows, only=self.features_))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.fitted_.feature_names(*self.features_), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The recipe's code without its rows, as plain bytes, which skops can hold too."""
        state = dict(super().__getstate__())
        if "fitted_" in state:
            state["fitted_"] = state["fitted_"].to_bytes()
        if isinstance(recipe := self.recipe_or_path, Recipe):
            capture = Capture(Plan(recipe, recipe.data), {})
            files = {tail: str(path) for tail, path in capture.files.items()}
            saved = capture.best(lambda _: 0).program, files, str(recipe.data)
            state["recipe_or_path"] = msgspec.msgpack.encode(saved)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "fitted_" in state:
            state["fitted_"] = restore(io.BytesIO(state["fitted_"]))
        if isinstance(state["recipe_or_path"], bytes):
            program, files, data = msgspec.msgpack.decode(
                state["recipe_or_path"], type=tuple[Program, dict[str, str], str]
            )
            recipe = program.run({tail: Path(path) for tail, path in files.items()}).recipe
            state["recipe_or_path"], recipe.data = recipe, Path(data)
        super().__setstate__(state)

    def _numbers(self, split: Split) -> Any:
        return (split.matrix if self.sparse_output_ else split.array)(*self.features_)


def _on_rows(loaded: Loaded, X: Any, y: Any) -> Loaded:
    """The same features, with these rows as their one split. Resampled rows may share an id."""
    plan, recipe = loaded.plan, copy.copy(loaded.plan.recipe)
    if any(node.uses_labels for name, node in plan.features.items() if name != MODEL):
        labels = _labels(y, recipe.target) if y is not None else []
    else:
        labels, recipe.labels, recipe.folds = [], Target([]), None
    recipe.id, recipe.train, recipe.fit_on = None, "train", ["train"]
    with loaded.workspace.running():
        plan = Plan(
            recipe, plan.folder, [n for n in plan.features if n != MODEL], loaded.files.digest
        )
        for node in plan.nodes.values():
            node.signature()
    wanted = list(dict.fromkeys([*plan.columns, *([] if labels else recipe.target)]))
    frame = frame_of(_named(X, list(plan.columns)), wanted, {})[0]
    if labels and len(labels[0]) != frame.height:
        raise FeaturekitError(f"X has {frame.height:,} rows, but y has {len(labels[0]):,}.")
    recipe.splits = {"train": Source(frame.with_columns(labels), site=recipe.site)}
    return replace(loaded, plan=plan)


def _labels(y: Any, names: list[str]) -> list[pl.Series]:
    columns = np.asarray(y).reshape(len(y), -1).T
    if len(columns) != len(names):
        raise FeaturekitError(
            f"the recipe's target is {', '.join(map(quoted, names))}, but y has "
            f"{len(columns)} columns."
        )
    return [pl.Series(name, column.tolist()) for name, column in zip(names, columns, strict=True)]


def _named(X: Any, columns: list[str]) -> Any:
    """For a recipe that reads one column, a list of its values will do, as for a vectoriser."""
    if hasattr(X, "columns") or isinstance(X, Mapping | Source | str) or len(columns) != 1:
        return X
    cells = X.to_list() if hasattr(X, "to_list") else list(X)
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,):
        cells = list(X[:, 0])
    return cells if cells and isinstance(cells[0], Mapping) else {columns[0]: cells}


def _numeric(built: Features) -> list[str]:
    return [
        name
        for name, feature in built.manifest.features.items()
        if feature.outputs
        and all(
            dtype.is_numeric() or dtype == pl.Boolean
            for dtype in map(dtype_named, feature.outputs["train"].schema.values())
        )
    ]
