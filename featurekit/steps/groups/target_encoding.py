"""TargetEncoding: the mean label of the rows that share a key."""

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError
from featurekit.steps.groups import groups
from featurekit.steps.models.outcomes import outcomes


class TargetEncoding(groups.Keyed):
    """(sum of the key's labels + smoothing × overall mean) / (its rows + smoothing).

    One column for two classes or a number, else one for each class or each target. A key that
    was never seen gets the overall mean.

    by: the key. Several columns make one key together.
    regression: whether the target is an amount. The default is yes for fractions, and for more
        than 100 different numbers.
    """

    by: Input
    smoothing: float = 10.0
    regression: bool | None = None

    supervised = True

    def __post_init__(self) -> None:
        if not self.smoothing >= 0:
            raise FeaturekitError(f"smoothing must be 0 or more, not {self.smoothing}.", self.site)

    def fit(self, rows: Rows) -> State:
        keys, group = groups.numbered(rows.table("by"))
        sizes = np.bincount(group)
        means = {}
        for outcome in outcomes(rows.labels, rows.classes, self.regression):
            overall = outcome.to_numpy().mean()
            sums = np.bincount(group, outcome.to_numpy()) + self.smoothing * overall
            means[outcome.name] = np.append(sums / (sizes + self.smoothing), overall)
        return {"keys": keys, "means": pl.DataFrame(means).cast(pl.Float32)}

    def transform(self, rows: Rows, state: State) -> pl.Series | pl.DataFrame:
        means: pl.DataFrame = state["means"][state["keys"].places(rows.table("by"))]
        return means.to_series() if means.width == 1 else means
