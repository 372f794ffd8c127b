"""The groups of training rows that the report compares: classes, or ranges of an amount."""

from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.steps.models.outcomes import is_quantity

Groups: TypeAlias = dict[str, NDArray[np.bool_]]
"""Which rows are in each group. With several targets, a row may be in several."""


def groups_of(labels: pl.DataFrame) -> Groups:
    groups: Groups = {}
    for column in labels:
        own = _ranges(column) if is_quantity(column.unique()) else _classes(column)
        if labels.width > 1 and len(own) == 2:
            own = dict([own.popitem()])  # Of a flag among several, the rows that have it.
        is_word = labels.width == 1 and column.dtype == pl.String
        groups |= {name if is_word else f"{column.name} {name}": own[name] for name in own}
    return groups


def largest(groups: Groups, count: int) -> Groups:
    """The largest groups, in the order that they had."""
    kept = sorted(groups, key=lambda name: -groups[name].sum())[:count]
    return {name: rows for name, rows in groups.items() if name in kept}


def _classes(column: pl.Series) -> Groups:
    values = column.value_counts(name=f"{column.name} count").sort(column.name)
    commonest = values.top_k(100, by=values.columns[::-1]).to_series().sort()
    form = "{}" if column.dtype == pl.String else "= {}"
    return {form.format(value): (column == value).to_numpy() for value in commonest}


def _ranges(column: pl.Series) -> Groups:
    amounts = column.cast(pl.Float64).to_numpy()
    quarter = np.searchsorted(np.quantile(amounts, [0.25, 0.5, 0.75]), amounts)
    parts = (quarter == place for place in np.unique(quarter))
    return {f"{amounts[rows].min():.6g} to {amounts[rows].max():.6g}": rows for rows in parts}
