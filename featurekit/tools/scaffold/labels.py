"""Which columns of a training file are to be predicted, and in what form they come."""

from collections.abc import Collection, Sequence

import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.scoring.metrics import METRICS
from featurekit.sources.prose import is_prose, sample_of
from featurekit.sources.sheet import folded
from featurekit.steps.models.outcomes import is_quantity
from featurekit.tools.keys import is_key, is_number
from featurekit.tools.scaffold import names
from featurekit.tools.scaffold.names import is_called

_MOST_CLASSES = 1000


def held_back_target(
    columns: list[pl.Series], metric: str | None, sample: Collection[str]
) -> list[str]:
    """What only the training file has is a target, unless it is prose, a count or full of gaps."""
    asked = set(map(folded, sample))
    if named := [c for c in columns if folded(c.name) in asked] or _sure(columns):
        return [column.name for column in named]
    possible = [column for column in columns if _could_be_target(column, metric)]
    possible = [c for c in possible if not is_called(c.name, names.ID)] or possible
    possible = [c for c in possible if not is_called(c.name, names.COUNT)] or possible
    possible = [column for column in possible if not column.has_nulls()] or possible[-1:]
    if any(is_called(c.name, names.TARGET) and not _is_count(c) for c in possible):
        possible = [c for c in possible if is_called(c.name, names.TARGET) or not _is_count(c)]
    if any(c.dtype == pl.String for c in possible) and any(map(_is_amount, possible)):
        raise _unsure(possible)
    return [column.name for column in possible]


def likeliest_target(columns: list[pl.Series], metric: str | None) -> list[str]:
    """Among columns that could as well be features."""
    if sure := _sure(columns):
        return [column.name for column in sure]
    possible = [
        column
        for column in columns
        if not is_called(column.name, f"{names.ID}|{names.TEXT}|{names.COUNT}")
        and _could_be_target(column, metric)
    ]
    flags = [c for c in possible if is_number(c) and c.cast(pl.Float64).is_in([0.0, 1.0]).all()]
    named = [column for column in possible if is_called(column.name, names.TARGET)]
    if len(flags) > 1 and {c.name for c in named} <= {c.name for c in flags}:
        return [column.name for column in flags]
    likely = named or [column for column in possible if not column.has_nulls()]
    if len(likely := [column for column in likely if not _is_count(column)] or likely) > 1:
        raise _unsure(likely)
    return [column.name for column in likely]


def separator_in(cells: pl.Series) -> str | None:
    """What stands between the labels, if the cells are lists: few items in many combinations."""
    if cells.dtype != pl.String:
        return None
    distinct = sample_of(cells).unique()
    if distinct.str.contains(r"^\[.*\]$").all():
        return ","
    for separator in ",;| ":
        items = distinct.str.split(separator).explode().str.strip_chars().unique()
        stand_alone = items.is_in(distinct.implode()).sum() * 2 >= len(items)
        ratio = 1 if stand_alone and separator != " " else 2 if stand_alone else 4
        if distinct.str.contains(separator, literal=True).any() and len(distinct) > ratio * len(
            items
        ):
            return separator
    return None


def _sure(columns: list[pl.Series]) -> list[pl.Series]:
    return [column for column in columns if is_called(column.name, names.SURELY_TARGET)]


def _could_be_target(column: pl.Series, metric: str | None) -> bool:
    kinds = METRICS[metric].kinds if metric else ()
    if is_number(column):
        has_fractions = column.dtype.is_float() and column.n_unique() > 20
        return not (kinds and "amount" not in kinds and has_fractions)
    if "amount" in kinds or column.dtype not in (pl.String, pl.List):
        return False
    if column.dtype == pl.List or (not is_prose(column) and separator_in(column)):
        return True
    is_terse = is_called(column.name, names.TARGET) or not is_prose(column)
    return is_terse and (
        (column.n_unique() <= _MOST_CLASSES and is_key(column)) or bool(separator_in(column))
    )


def _is_amount(column: pl.Series) -> bool:
    return is_quantity(column.drop_nulls().unique())


def _is_count(column: pl.Series) -> bool:
    """Whole numbers with a long tail."""
    if not column.dtype.is_integer() or column.n_unique() <= 10:
        return False
    values = column.drop_nulls().to_numpy()
    return bool(values.min() >= 0 and values.max() > 4 * values.mean())


def _unsure(columns: Sequence[pl.Series]) -> FeaturekitError:
    listed = ", ".join(quoted(column.name) for column in columns[:10]) + " …" * (len(columns) > 10)
    return FeaturekitError(f"any of {listed} could be the target. Name it with --target.")
