"""A recipe's final model: one feature, or a blend of several."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.core.values import as_array
from featurekit.errors import FeaturekitError, Site


@dataclass(frozen=True)
class Blend:
    """Goes in `fk.Recipe(model=...)`: a weighted mean of several models' predictions.

    models: steps such as `fk.Linear` and `fk.OutOfFold`, or the names of features.
    weights: one for each. By default they are fitted to the out-of-fold predictions.
    ranks: average each prediction's rank among the training rows', for auc, f1 or spearman.
        The default weights are then equal.
    """

    models: Sequence[str | pl.Expr | Step]
    _: KW_ONLY
    weights: Sequence[float] | None = None
    ranks: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.models, list | tuple) and self.models):
            message = 'fk.Blend takes a list of models, as in fk.Blend(["linear", "trees"]).'
            raise FeaturekitError(message, Site.of_caller())
        weights = [1] * len(self.models) if self.weights is None else list(self.weights)
        if len(weights) != len(self.models) or not (min(weights) >= 0 and sum(weights) > 0):
            message = f"fk.Blend needs {len(self.models)} weights of 0 or more, not {weights}."
            raise FeaturekitError(message, Site.of_caller())


class Predictions(Step):
    """Each model's columns, as `place/column`. What `predict` makes of them is no step's work."""

    models: Input

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        return pl.DataFrame(
            pl.Series(f"{place}/{column}", values)
            for place, (name, value) in enumerate(rows.inputs["models"])
            for numbers in [as_array([(name, value)])]
            for column, values in zip(
                getattr(
                    value, "columns", [""] if numbers.shape[1] == 1 else range(numbers.shape[1])
                ),
                numbers.T,
                strict=True,
            )
        )
