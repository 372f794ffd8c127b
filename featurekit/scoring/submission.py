"""Predictions as a competition wants them written."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.scoring.decision import Decision
from featurekit.scoring.goals import Goal
from featurekit.scoring.metrics import METRICS, Array
from featurekit.sources.sheet import folded
from featurekit.sources.splits import ROW


def submission(
    decision: Decision, id: str | None, ids: pl.Series, table: pl.DataFrame
) -> pl.DataFrame:
    """The ids, then each target in the form in which it came. `table` has the model's columns."""
    pairs = zip(decision.goals, decision.of_table(table), strict=True)
    columns = [column for goal, answer in pairs for column in _written(decision, goal, answer)]
    if decision.task.listed and METRICS[decision.metric].reads == "labels":
        name, separator = decision.task.listed
        each = [pl.when(pl.lit(c) == 1).then(pl.lit(c.name[len(name) + 1 :])) for c in columns]
        columns = [
            pl.select(pl.concat_str(each, separator=separator, ignore_nulls=True))
            .to_series()
            .alias(name)
        ]
    return pl.DataFrame([ids.alias(id or ROW.strip("_")), *columns])


def _written(decision: Decision, goal: Goal, answer: Array) -> Iterator[pl.Series]:
    learned, written = decision.task.written.get(goal.name, ([], []))
    back = dict(zip(learned, written, strict=True))
    classes: list[Any] = [back.get(label, label) for label in goal.classes]
    match METRICS[decision.metric].reads:
        case "labels":
            labels = pl.Series(goal.name, classes)
            is_whole = labels.dtype.is_float() and (labels % 1 == 0).all()
            yield (labels.cast(pl.Int64) if is_whole else labels).gather(answer)
        case "probabilities" if len(classes) > 2:
            yield from map(pl.Series, [f"{goal.name}={label}" for label in classes], answer.T)
        case "probabilities":
            yield pl.Series(goal.name, answer[:, 0])
        case "numbers" if len(back) > 1 and not (
            isinstance(written[0], str) or decision.task.ranks
        ):
            from scipy.interpolate import PchipInterpolator

            curve = PchipInterpolator(learned, np.array(written, float))
            yield pl.Series(goal.name, curve(answer.clip(learned[0], learned[-1])))
        case "numbers":
            yield pl.Series(goal.name, answer)


def like_sample(own: pl.DataFrame, sample: pl.DataFrame, has_ids: bool) -> pl.DataFrame:
    """With the sample's columns and rows, in its order. Its cells are text, as they are written."""
    id, *answers = own.columns
    places = {folded(name.partition("=")[2]): name for name in answers if "=" in name}
    places |= {folded(name): name for name in ([id] * has_ids + answers)}
    sources = {name: places.get(folded(name)) for name in sample.columns}
    unknown = [name for name, source in sources.items() if source is None]
    unused = [name for name in answers if name not in sources.values()]
    if id not in sources.values() and len(unknown) > len(unused):
        sources[unknown.pop(0)] = id
    if len(unknown) == len(unused) == 1:
        sources[unknown.pop()] = unused.pop()
    for name in unknown:
        known = choices(name, answers, "predicted columns")
        raise FeaturekitError(f"it has a column {quoted(name)}, which the model lacks. {known}")
    if sample.height != own.height:
        raise FeaturekitError(f"it has {sample.height:,} rows, but {own.height:,} were predicted.")
    if key := next((name for name, source in sources.items() if source == id), None):
        if has_ids:
            own = own[_places(sample[key].cast(pl.String), own[id].cast(pl.String))]
        own = own.with_columns(sample[key].alias(id))
    return pl.DataFrame([own[str(source)].alias(name) for name, source in sources.items()])


def _places(wanted: pl.Series, ids: pl.Series) -> pl.Series:
    if wanted.equals(ids):
        return pl.int_range(len(ids), eager=True)
    places = wanted.replace_strict(ids, range(len(ids)), default=None, return_dtype=pl.Int64)
    if (odd := places.is_null() | places.is_duplicated()).any():
        raise FeaturekitError(
            f"its id {quoted(wanted.filter(odd)[0])} is repeated or not predicted."
        )
    return places
