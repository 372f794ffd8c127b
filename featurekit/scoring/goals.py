"""Each target of a build as it is scored, and which of a model's columns predict it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.scoring.metrics import METRICS, Array
from featurekit.steps.models.linear import probabilities
from featurekit.steps.models.outcomes import is_quantity
from featurekit.store.records import Task

_MOST_STEPS = 100


class Goal(Struct, frozen=True):
    name: str
    classes: list[Any]
    """Its values in order. Empty for an amount with very many."""
    is_amount: bool
    """Whether a model predicts it by one number. Otherwise it gives probabilities."""
    bounds: list[float | None]
    """The least and the greatest amount, each if several rows have it, as a real limit would."""

    @property
    def columns(self) -> list[str]:
        """As `fk.Linear` calls them."""
        return [self.name] if self.is_amount or len(self.classes) <= 2 else self.by_class

    @property
    def by_class(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.classes]

    def truth(self, labels: pl.Series) -> Array:
        """Amounts, or the place of each row's class."""
        if self.is_amount:
            return labels.cast(pl.Float64).to_numpy()
        return labels.rank("dense").to_numpy().astype(np.int64) - 1


def goals_of(labels: pl.DataFrame, task: Task, metric: str | None) -> tuple[list[Goal], str]:
    """The goals, and the metric: the one given, or else the usual one for them."""
    kinds = METRICS[metric].kinds if metric else ()
    goals = []
    for column in labels:
        values = column.unique().sort()
        kind = task.kind if task.kind in kinds or not kinds else kinds[0]
        is_amount = is_quantity(values) if kind is None else kind != "classes"
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        is_endless = len(values) > _MOST_STEPS and (is_amount or column.dtype.is_float())
        if (is_amount and not is_number) or (is_endless and kind in ("classes", "ordered")):
            cure = " For words that have an order, use fk.Target(order=[...])."
            if is_number:
                cure = f" For two classes, use target=pl.col({quoted(column.name)}) >= 0.5."
            raise FeaturekitError(
                f"{quoted(metric or kind)} cannot score {quoted(column.name)}, which holds "
                f"{len(values):,} values of type {column.dtype}. Choose another metric.{cure}"
            )
        ends = (values[0], values[-1])
        bounds = [float(end) if is_amount and (column == end).sum() > 1 else None for end in ends]
        plain = values.cast(pl.String) if column.dtype.is_temporal() else values
        classes = [] if is_endless else plain.to_list()
        goals.append(Goal(column.name, classes, is_amount, bounds))
    if metric is None:
        if len({goal.is_amount for goal in goals}) > 1:
            raise FeaturekitError("some targets are classes and some amounts, so name a metric.")
        several = any(len(goal.columns) > 1 for goal in goals)
        by_number = "qwk" if task.kind == "ordered" else "rmse"
        metric = by_number if goals[0].is_amount else "accuracy" if several else "auc"
    return goals, metric


def members_of(table: pl.DataFrame) -> list[dict[str, Array]]:
    """The columns of each model of a blend, from those that its step gives."""
    members: dict[str, dict[str, Array]] = {}
    for column in table:
        place, _, name = column.name.partition("/")
        members.setdefault(place, {})[name] = column.cast(pl.Float64).to_numpy()
    return list(members.values())


def predictions_of(member: dict[str, Array], goals: Sequence[Goal]) -> list[Array]:
    """For each goal, rows by its columns. A table goes by its names, and a matrix by places."""
    expected = [name for goal in goals for name in goal.columns]
    if list(member) in ([""], list(map(str, range(len(member))))) and len(member) == len(expected):
        member = dict(zip(expected, member.values(), strict=True))
    found = []
    for goal in goals:
        if set(goal.columns) <= member.keys():
            found.append(np.column_stack([member[name] for name in goal.columns]))
        elif goal.is_amount and goal.classes and set(goal.by_class) <= member.keys():
            shares = np.column_stack([member[name] for name in goal.by_class])
            shares = shares if are_probabilities(shares) else probabilities(shares)
            found.append((shares * goal.classes).sum(axis=1, keepdims=True))
        else:
            missing = next(name for name in goal.columns if name not in member)
            known = "It gives one column." if "" in member else choices(missing, member, "columns")
            raise FeaturekitError(
                f"the model must predict {len(expected)} columns, and has no {quoted(missing)}. "
                f'{known} To round a number to classes, say fk.Target(..., kind="ordered").'
            )
    return found


def are_probabilities(values: Array) -> bool:
    return not ((values < 0) | (values > 1)).any()
