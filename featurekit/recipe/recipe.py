"""A recipe: which rows there are, and which features to make of them."""

import ast
import linecache
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl

from featurekit.core.step import Step
from featurekit.errors import FeaturekitError, Site, choices, pointing_at, quoted, refuse_unknown
from featurekit.recipe.scope import Scope
from featurekit.scoring.metrics import METRICS, check_metric
from featurekit.sources.source import as_source
from featurekit.sources.targets import Kind, Target
from featurekit.steps.models.blend import Blend, Predictions
from featurekit.steps.models.folds import Folds
from featurekit.store.records import BUILD_NAME, MODEL


class Recipe:
    """Declares features. Nothing is read or computed until `fk.build`.

    splits: each an `fk.read` source or a frame. Labels come from "train", else from the first.
    features: each a row-wise polars expression, an `fk.Columns` or a step.
    id: the column that identifies a row. Without it, rows are numbered.
    target: the label column, an expression of it, several of these, or an `fk.Target`.
    fit_on: the splits that steps learn from. The default is train alone.
    data: the folder of the sources, relative to the recipe's file.
    folds: how the training rows are cut for validation and for out-of-fold features.
    name: what `fk.load` calls it. The default is the file's stem, or "notebook".
    metric: how predictions are scored. It also says whether the target is classes or an amount.
    model: what `predict` uses: a step such as `fk.Linear`, a feature's name, or an `fk.Blend`.
    """

    def __new__(cls, *_: Any, **named: Any) -> Self:
        refuse_unknown(cls, named, Site.of_caller())
        return super().__new__(cls)

    def __init__(
        self,
        *,
        splits: Mapping[str, Any],
        features: Mapping[str, pl.Expr | Step],
        id: str | None = None,
        target: str | pl.Expr | Iterable[str | pl.Expr] | Target | None = None,
        fit_on: str | Iterable[str] | None = None,
        data: str | os.PathLike[str] = ".",
        folds: Folds | None = None,
        name: str | None = None,
        metric: str | None = None,
        model: str | pl.Expr | Step | Blend | None = None,
    ) -> None:
        self.site, self.scope = Site.of_caller(), Scope.of_caller()
        self._fit_on_train = fit_on is None
        with pointing_at(self.site):
            self.splits = {
                k: as_source(v).with_id(id) for k, v in _by_name(splits, "splits").items()
            }
            self.features = _by_name(features, "features")
            self.id = id
            self.labels, self.metric, self.model = _target(target), metric, model
            self.train = "train" if "train" in splits else next(iter(splits))
            fitted = [self.train] if fit_on is None else _names(fit_on, "fit_on")
            self.fit_on = self._fitted_splits(fitted)
            self.data = self.site.folder / Path(data).expanduser()
            self.folds = folds
            self.name = name
            self._check()
            self.definitions = self.features | self._model()
            """The features, and the model under a name of its own."""

    @property
    def target(self) -> list[str]:
        """The source columns that the labels come from."""
        return self.labels.columns

    @property
    def kind(self) -> Kind | None:
        """What the target is, if the recipe says so or its metric does."""
        by_order: Kind | None = None if self.labels.order is None else "ordered"
        kinds = METRICS[self.metric].kinds if self.metric else (by_order,)
        return self.labels.kind or kinds[0]

    @property
    def blend(self) -> Blend | None:
        if self.model is None or isinstance(self.model, Blend):
            return self.model
        return Blend([self.model])

    def _model(self) -> dict[str, Step]:
        if self.blend is None:
            return {}
        if not self.target:
            raise FeaturekitError("a recipe with a model= needs a target=.")
        for model in self.blend.models:
            if not isinstance(model, str | pl.Expr | Step):
                raise FeaturekitError(
                    "model= takes a step, a feature's name or an fk.Blend of these, not a "
                    f"{type(model).__name__}. An estimator goes in fk.OutOfFold."
                )
        if self.blend.ranks and self.metric not in ("auc", "f1", "spearman"):
            raise FeaturekitError('a blend by ranks needs metric="auc", "f1" or "spearman".')
        return {MODEL: Predictions(list(self.blend.models))}

    def replace(self, **changes: Any) -> "Recipe":
        """A recipe that differs in the given arguments of `fk.Recipe`."""
        names = ("splits", "features", "id", "data", "folds", "name", "metric", "model")
        arguments = {name: getattr(self, name) for name in names}
        fit_on = None if self._fit_on_train else self.fit_on
        recipe = Recipe(**{**arguments, "target": self.labels, "fit_on": fit_on, **changes})
        recipe._sites |= {
            name: self.site_of(name)
            for name, definition in recipe.features.items()
            if self.features.get(name) is definition
        }
        return recipe

    def name_in(self, file: Path | None) -> str:
        """The name of its builds, when it is built from `file`."""
        file = file or (Path(self.site.file) if self.site.is_file else None)
        name = self.name or (file.stem if file else "notebook")
        if not re.fullmatch(BUILD_NAME, name):
            raise FeaturekitError(
                f"{quoted(name)} cannot name a build: a name has at most 100 characters, does not "
                'start with a dot, and has none of / \\ : * ? " < > | @. Give the recipe a name=.',
                self.site,
            )
        return name

    def site_of(self, feature: str) -> Site:
        """The line that defines a feature. An expression does not know its own."""
        definition = self.features.get(feature)
        if isinstance(definition, Step):
            return definition.site
        return self._sites.get(feature, self.site)

    def _fitted_splits(self, wanted: list[str]) -> list[str]:
        for split in wanted or [""]:
            if split not in self.splits:
                known = choices(split, self.splits, "splits")
                raise FeaturekitError(f"fit_on names {quoted(split)}, which is no split. {known}")
        return [split for split in self.splits if split in wanted]

    def _check(self) -> None:
        lines = _lines_of_features(self.site, self.features)
        self._sites = {name: Site(self.site.file, line) for name, line in lines.items()}
        if not isinstance(self.id, str | None):
            raise FeaturekitError(f"id must be the name of one column, not {self.id!r}.")
        if self.id in self.target:
            raise FeaturekitError(f"{quoted(self.id)} cannot be both the id and the target.")
        if not (self.folds is None or isinstance(self.folds, Folds)):
            raise FeaturekitError(
                f"folds must be an fk.Folds, such as fk.Folds(5), not {self.folds!r}."
            )
        if self.metric is not None:
            check_metric(self.metric)
            if self.kind not in METRICS[self.metric].kinds:
                raise FeaturekitError(f'{self.metric} cannot score a target of kind "{self.kind}".')
        for name, definition in self.features.items():
            if name in (*self.target, MODEL):
                whose = "model" if name == MODEL else "target"
                message = f"feature {quoted(name)} has the {whose}'s name. Call it something else."
                raise FeaturekitError(message, self.site_of(name))
            if not isinstance(definition, pl.Expr | Step):
                raise FeaturekitError(
                    f"feature {quoted(name)} must be a polars expression or a step, but it is "
                    f"a {type(definition).__name__}. {_advice(definition)}",
                    self.site_of(name),
                )

    def __sklearn_clone__(self) -> Self:
        """scikit-learn would copy its frames for each fold of a search."""
        return self

    def __repr__(self) -> str:
        return f"Recipe(splits={list(self.splits)}, features={list(self.features)})"


def _by_name(items: Mapping[str, Any], what: str) -> dict[str, Any]:
    if not (isinstance(items, Mapping) and items and all(isinstance(k, str) and k for k in items)):
        raise FeaturekitError(f"{what} must be a dict by name, with at least one item.")
    return dict(items)


def _target(given: Any) -> Target:
    if isinstance(given, Target):
        return given
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return Target(list(given) if is_several else [] if given is None else given)


def _names(given: object, what: str) -> list[str]:
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise FeaturekitError(f"{what} must be a name or a list of names, not {given!r}.")
    return list(map(str, names))


def _advice(definition: object) -> str:
    if isinstance(definition, Blend):
        return "A blend goes in fk.Recipe(model=...)."
    if isinstance(definition, str):
        return f"For a column as it is, write pl.col({quoted(definition)})."
    if isinstance(definition, type) and issubclass(definition, Step):
        return f"Call it, as in {definition.__name__}(...)."
    if isinstance(definition, list | tuple | dict):
        return "Wrap several expressions in fk.Columns."
    if hasattr(definition, "get_params"):
        return "Wrap a scikit-learn estimator in fk.Transformer or fk.OutOfFold."
    return "A step of your own is an instance of a class that derives from fk.Step."


def _lines_of_features(site: Site, features: Collection[str]) -> dict[str, int]:
    """Where each name stands as the key of a dict, up to the end of the call at `site`."""
    linecache.checkcache(site.file)
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(site.file)))))
    except (SyntaxError, ValueError):
        return {}
    ends = [n.end_lineno or 0 for n in nodes if isinstance(n, ast.Call) and n.lineno == site.line]
    dicts = [n for n in nodes if isinstance(n, ast.Dict) and n.lineno <= max(ends, default=0)]
    lines: dict[str, int] = {}
    for node in sorted(dicts, key=lambda node: node.lineno):
        keys = [(str(k.value), k.lineno) for k in node.keys if isinstance(k, ast.Constant)]
        if all(name in features for name, _ in keys):
            for place, (name, line) in enumerate(keys):
                if name in dict(keys[:place]):  # Python would keep the last without a word.
                    message = f"feature {quoted(name)} is defined twice. Rename one, or remove it."
                    raise FeaturekitError(message, Site(site.file, line))
            lines |= keys
    return lines
