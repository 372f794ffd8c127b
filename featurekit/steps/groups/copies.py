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
        own, state = group.to_numpy(), State()
        step, span = np.arange(len(rows)), len(rows)
        if self.order is not None:
            order = _order(rows)
            state["orders"] = steps = order.unique().sort()
            step, span = steps.search_sorted(order).to_numpy(), len(steps)
        # One sorted number for each row, so that a binary search counts those before and after.
        codes = np.sort(own.astype(np.int64) * span + step)
        return state | {"keys": keys, "codes": codes, "own": own}

    def state_to_save(self, state: State) -> State:
        return super().state_to_save({name: state[name] for name in state if name != "own"})

    def prepare(self, state: State) -> State:
        span = len(state["codes" if self.order is None else "orders"])
        sizes = np.bincount(state["codes"] // max(1, span))
        found = {"span": span, "limit": small_group_limit(sizes)}
        return super().prepare(state) | found | {"starts": np.cumsum(np.r_[0, sizes, 0])}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        span, codes = state["span"], state["codes"]
        if rows.positions is None:
            group = state["keys"].places(rows.table("by")).to_numpy().astype(np.int64)
        else:
            group = state["own"][rows.positions].astype(np.int64)
        if self.order is not None:
            order, steps = _order(rows), state["orders"]
            low, high = (steps.search_sorted(order, side).to_numpy() for side in ("left", "right"))
        elif rows.positions is not None:
            low, high = rows.positions, rows.positions + 1
        else:
            if len(rows):
                _require_few_copies(len(codes), len(state["keys"]))
            low = high = span
        first, end = state["starts"][group], state["starts"][group + 1]
        own, after = (np.searchsorted(codes, group * span + step) for step in (low, high))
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
