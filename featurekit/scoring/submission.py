"""Predictions as a competition wants them written."""

from collections.abc import Iterator, Mapping
from itertools import takewhile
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
        name, separator, quote, opening, closing = decision.task.listed
        each = [
            pl.when(pl.lit(column) == 1).then(pl.lit(quote + column.name[len(name) + 1 :] + quote))
            for column in columns
        ]
        cells = pl.concat_str(each, separator=separator, ignore_nulls=True)
        columns = pl.select((pl.lit(opening) + cells + closing).alias(name)).get_columns()
    return pl.DataFrame([ids.alias(id or ROW.strip("_")), *columns])


def _written(decision: Decision, goal: Goal, answer: Array) -> Iterator[pl.Series]:
    learned, written = decision.task.written.get(goal.name, ([], []))
    classes = decision.classes()[goal.name]
    match METRICS[decision.metric].reads:
        case "labels":
            labels = pl.Series(goal.name, classes)
            is_whole = labels.dtype.is_float() and (labels % 1 == 0).all()
            yield (labels.cast(pl.Int64) if is_whole else labels).gather(answer)
        case "probabilities" if len(classes) > 2:
            yield from map(pl.Series, [f"{goal.name}={label}" for label in classes], answer.T)
        case "probabilities":
            yield pl.Series(goal.name, answer[:, 0])
        case "numbers" if len(learned) > 1 and not (
            isinstance(written[0], str) or decision.task.ranks
        ):
            from scipy.interpolate import PchipInterpolator

            curve = PchipInterpolator(learned, np.array(written, float))
            yield pl.Series(goal.name, curve(answer.clip(learned[0], learned[-1])))
        case "numbers":
            yield pl.Series(goal.name, answer)


def like_sample(
    own: pl.DataFrame, sample: pl.DataFrame, has_ids: bool, classes: Mapping[str, list[Any]]
) -> pl.DataFrame:
    """With the sample's columns and rows, in its order. Its cells are text, as they are written."""
    id, *answers = own.columns
    for name in answers:  # One probability stands for two classes, and a sample may name either.
        if (
            own[name].dtype.is_float()
            and len(pair := classes.get(name, [])) == 2
            and len(answers) == 1
        ):
            own = own.with_columns(
                **{f"{name}={pair[0]}": 1 - own[name], f"{name}={pair[1]}": own[name]}
            )
    labelled = {folded(name.partition("=")[2]): name for name in own.columns[1:] if "=" in name}
    places = labelled | {folded(name): name for name in own.columns[not has_ids :]}
    sources = {name: places.get(folded(name)) for name in sample.columns}
    if len(unknown := [name for name, source in sources.items() if source is None]) > 1:
        # Such as Class_1 and Class_2 for the classes 1 and 2.
        letters = zip(*unknown[-len(labelled) :], strict=False)
        shared = takewhile(lambda at: len(set(at)) == 1, letters)
        prefix = "".join(at[0] for at in shared).rstrip("0123456789")
        sources |= {
            n: labelled.get(folded(n[len(prefix) :])) for n in unknown if n.startswith(prefix)
        }
    unknown = [name for name, source in sources.items() if source is None]
    unused = [] if {*sources.values()} - {id, None} else answers
    if id not in sources.values() and len(unknown) > (len(unused) == 1):
        sources[unknown.pop(0)] = id
    if len(unknown) == len(unused) == 1:
        sources[unknown.pop()] = unused[0]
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
