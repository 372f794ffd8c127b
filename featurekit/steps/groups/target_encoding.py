"""TargetEncoding: the mean label of the rows that share a key."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError
from featurekit.steps.groups import groups
from featurekit.steps.models.supervised import Supervised


class TargetEncoding(groups.Keyed, Supervised):
    """(sum of the key's labels + smoothing × overall mean) / (its rows + smoothing).

    One column for two classes or a number, else one for each class or each target. A key that
    was never seen gets the overall mean.

    by: the key. Several columns make one key together.
    regression: whether the target is an amount. The default is what the recipe says, or else
        yes for fractions and for more than 100 different numbers.
    """

    by: Input
    smoothing: float = 10.0
    regression: bool | None = None

    def __post_init__(self) -> None:
        if not self.smoothing >= 0:
            raise FeaturekitError(f"smoothing must be 0 or more, not {self.smoothing}.", self.site)

    def fit_each(
        self, rows: Rows, memberships: Sequence[NDArray[np.bool_]], folds: NDArray[np.int16]
    ) -> Iterator[State]:
        from scipy import sparse

        # A key that only hidden rows have gets no rows, and so counts as never seen.
        keys, group = groups.numbered(rows.table("by"))
        labels = self.outcomes(rows, self.regression)
        for members in map(np.flatnonzero, memberships):
            own, entries, means = group.to_numpy()[members].astype(np.intp), [], {}
            for column in labels:
                values = column.to_numpy()[members]
                means[column.name], sums = values.mean(), np.bincount(own, values)
                # With many classes, nearly every sum is 0, so only the others are kept.
                entries.append((having := np.flatnonzero(sums), sums[having]))
            places, sums = map(np.concatenate, zip(*entries, strict=True))
            starts = np.cumsum([0, *(len(having) for having, _ in entries)])
            yield {
                "keys": keys,
                "rows": np.bincount(own, minlength=len(keys) + 1),
                "sums": sparse.csc_matrix((sums, places, starts), (len(keys) + 1, labels.width)),
                "means": means,
            }

    def transform(self, rows: Rows, state: State) -> pl.Series | pl.DataFrame:
        places = state["keys"].places(rows.table("by")).to_numpy()
        sizes, sums = state["rows"][places], state["sums"][places].tocsc()
        # A new key has no rows, and gets the overall mean even without smoothing.
        weights = np.where(sizes > 0, self.smoothing, 1.0)
        columns = []
        for place, (name, overall) in enumerate(state["means"].items()):
            own, total = slice(*sums.indptr[place : place + 2]), weights * overall
            total[sums.indices[own]] += sums.data[own]
            columns.append(pl.Series(name, (total / (sizes + weights)).astype(np.float32)))
        return columns[0] if len(columns) == 1 else pl.DataFrame(columns)
