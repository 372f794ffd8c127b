"""Labels as numbers that can be averaged."""

from collections.abc import Mapping

import polars as pl

_MOST_CLASSES = 100


def is_quantity(values: pl.Series) -> bool:
    """Whether a target's distinct values are amounts: fractions, or too many to be classes."""
    if not values.dtype.is_numeric() or len(values) <= 2:
        return False
    return len(values) > _MOST_CLASSES or bool((values.cast(pl.Float64) % 1 != 0).any())


def outcomes(
    table: pl.DataFrame, all_classes: Mapping[str, pl.Series], regression: bool | None
) -> pl.DataFrame:
    """An amount as it is; else a Boolean for the later of two classes, or for each of more."""
    columns = []
    for labels in table:
        classes = all_classes[labels.name]
        if is_quantity(classes) if regression is None else regression:
            columns.append(labels.cast(pl.Float64))
        elif len(classes) <= 2:
            columns.append(labels == classes[-1])
        else:
            columns += [(labels == label).alias(f"{labels.name}={label}") for label in classes]
    return pl.DataFrame(columns)
