"""Copies: how often a value occurs, and where a row stands among its copies."""

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State
from featurekit.errors import FeaturekitError
from featurekit.steps.groups import groups
from featurekit.steps.groups.own_rows import small_group_limit

_FEW_ROWS, _SMALL_SHARE = 100, 0.15


class Copies(groups.Keyed):
    """`copies` (the row included), `earlier`, `later`, `is_first` and `is_last`.

    Copies are sought among the `fit_on` rows. Any other row counts as one more, and comes last
    unless `order` places it. If it has the key and the order of a fitted row, it is that row.
    It does not add to the `copies` of a large group, where one more would give it away.

    by: what copies have in common. Several columns make one key together.
    order: a column that says which comes first. The default is source order, split by split.
        Where over 15% of the fitted rows have a later copy, other rows need it.
    """

    by: Input
    order: "Input | None" = None

    def fit(self, rows: Rows) -> State:
        keys, group = groups.numbered(rows.table("by"))
        order = pl.int_range(len(rows), eager=True) if self.order is None else _order(rows)
        steps = order.unique().sort()
        # One sorted number for each row, so that a binary search counts those before and after.
        codes = group.cast(pl.Int64) * len(steps) + steps.search_sorted(order)
        return {"keys": keys, "orders": steps, "codes": codes.sort().to_numpy()}

    def prepare(self, state: State) -> State:
        sizes = np.bincount(state["codes"] // max(1, len(state["orders"])))
        return super().prepare(state) | {"limit": small_group_limit(sizes)}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        steps, codes = state["orders"], state["codes"]
        group = state["keys"].places(rows.table("by")).cast(pl.Int64).to_numpy()
        if self.order is not None:
            order = _order(rows)
        elif rows.positions is not None:
            order = pl.Series(rows.positions)
        else:
            if len(rows):
                _require_few_copies(len(codes), len(state["keys"]))
            order = pl.Series(np.full(len(rows), len(steps)))
        low, high = (steps.search_sorted(order, side).to_numpy() for side in ("left", "right"))
        first, own, after, end = (
            np.searchsorted(codes, group * len(steps) + step) for step in (0, low, high, len(steps))
        )
        earlier, later = own - first, end - after
        copies = end - first + ((after == own) & (end - first <= state["limit"]))
        return pl.DataFrame({"copies": copies, "earlier": earlier, "later": later}).with_columns(
            is_first=pl.col("earlier") == 0, is_last=pl.col("later") == 0
        )


def _require_few_copies(rows: int, keys: int) -> None:
    if rows - keys > max(_FEW_ROWS, _SMALL_SHARE * rows):
        raise FeaturekitError(
            f"{1 - keys / rows:.0%} of the fitted rows have a later copy, but a new row would "
            "always come last, so a model would misread it. Place the rows with order=, such as "
            "the id, or only count them with fk.Aggregate(by, rows=pl.len())."
        )


def _order(rows: Rows) -> pl.Series:
    order = rows["order"]
    if order.has_nulls():
        raise FeaturekitError(f"order= must place every row, but {order.null_count():,} are null.")
    return order
