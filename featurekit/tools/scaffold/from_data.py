"""A first recipe for the files that someone has."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from featurekit.core.files import split_at_glob
from featurekit.errors import FeaturekitError, Site, quoted
from featurekit.scoring.goals import Goal, goals_of
from featurekit.scoring.metrics import METRICS, check_metric
from featurekit.sources.sample import read_sample, sample_in
from featurekit.sources.sheet import folded
from featurekit.sources.source import Source, read
from featurekit.sources.splits import Reader, read_splits, read_whole
from featurekit.sources.table import read_table
from featurekit.sources.targets import Target
from featurekit.store.records import Task
from featurekit.tools.scaffold.conversions import conversions
from featurekit.tools.scaffold.features import FeatureLines
from featurekit.tools.scaffold.header import require_header
from featurekit.tools.scaffold.labels import separator_in
from featurekit.tools.scaffold.starter import Starter
from featurekit.tools.scaffold.survey import Given, Roles, survey


@dataclass(frozen=True)
class Request:
    train: Path | str
    """A text stands for a URL."""
    test: Path | str | None
    joins: Sequence[Path | str]
    """Files in which they look up more columns: one for both, or one for each."""
    reading: Mapping[str, Any]
    """Options for `fk.read`."""
    given: Given
    order: Sequence[str] | None
    encoder: str | None
    """A model, or "" for one that suits the language."""


@dataclass(frozen=True)
class Draft:
    code: str
    roles: Roles
    metric: str | None
    languages: dict[str, str]
    notes: list[str]


class _Declared(NamedTuple):
    """A source, and the code that declares the same."""

    source: Source
    code: str


def draft(recipe: Path, request: Request) -> Draft:
    """The recipe's code. Whatever reading would refuse in a build is refused now."""
    given = request.given
    if given.metric is not None:
        check_metric(given.metric)
    files = [
        path for path in (request.train, request.test, *request.joins) if isinstance(path, Path)
    ]
    folder = Path(os.path.commonpath([split_at_glob(path)[0] for path in files] or [Path.cwd()]))
    splits, names = _splits(request, folder)
    whole = read_whole(splits["train"].source, folder, names)
    train, said = whole.frame, {given.id, *given.target, *given.texts}
    if "columns" not in request.reading and not said & set(whole.names):
        require_header(whole)
    if train.is_empty():
        raise FeaturekitError(f"{splits['train'].source.name} has no rows to look at.")
    test = read_table(splits["test"].source, folder, train.columns).frame if request.test else None
    if isinstance(request.test, Path) and (sample := sample_in([request.test.parent, folder])):
        given = replace(given, sample=read_sample(sample).columns)
    converted = list(conversions(train, test, given.target))
    expressions = [expression for _, expression, _ in converted]
    train, test = (
        train.with_columns(expressions),
        test if test is None else test.with_columns(expressions),
    )
    roles = survey(train, test, given)
    if not roles.texts:
        raise FeaturekitError(
            f"none of the columns {', '.join(map(quoted, train.columns[:30]))} holds text. Name "
            "one with --text, or name the file that holds the texts with --join."
        )
    if given.metric and not roles.target:
        raise FeaturekitError(
            f"no column looks like a target for {given.metric}. Name it with --target."
        )
    target, site = _target(request, roles, train, splits["train"].source, folder), Site.of_caller()
    wanted = [*roles.texts, *roles.prompts, *roles.numbers, *roles.categories, *roles.dates]
    checked = read_splits(
        {name: declared.source for name, declared in splits.items()},
        folder,
        dict.fromkeys(wanted, Reader("the recipe", site)),
        id=roles.id,
        target=roles.target,
        train="train",
        site=site,
        is_listed=bool(target.separator),
    )
    goals, metric = _goals(target, checked.tables["train"], given.metric)
    inside = folder.is_relative_to(Path.cwd())
    data = Path(os.path.relpath(folder, recipe.resolve().parent)) if inside else folder
    features, sources = (
        FeatureLines(roles, train, request.encoder, {name: code for name, _, code in converted}),
        {n: d.code for n, d in splits.items()},
    )
    code = Starter(roles, train, target, goals, metric).code(
        recipe.stem, data.as_posix(), sources, features
    )
    return Draft(code, roles, metric, features.languages, checked.notes)


def _target(
    request: Request, roles: Roles, train: pl.DataFrame, source: Source, folder: Path
) -> Target:
    if request.order:
        return Target(roles.target, order=request.order)
    metric = request.given.metric
    if len(roles.target) != 1 or (metric and "amount" in METRICS[metric].kinds):
        return Target(roles.target)
    cells = train[roles.target[0]]
    if metric and cells.dtype.is_float():  # "1,2" is a number, unless classes are wanted.
        cells = read_table(source, folder, roles.target).frame[cells.name]
    return Target(roles.target, separator=separator_in(cells))


def _goals(
    target: Target, train: pl.DataFrame, metric: str | None
) -> tuple[list[Goal], str | None]:
    if not target.columns:
        return [], None
    tables, task = target.applied({"train": train}, "train")
    labels = tables["train"][task.columns]
    task = Task(kind="ordered" if target.order and not metric else None)
    try:
        return goals_of(labels, task, metric)
    except FeaturekitError as error:
        error.message = error.message.replace("use fk.Target(order=[...])", "give --order A,B,C")
        error.message = error.message.replace("name a metric", "name a --metric, or the --target")
        raise


def _splits(request: Request, folder: Path) -> tuple[dict[str, _Declared], list[str] | None]:
    """The splits, and with a join the columns of both files under one spelling."""
    splits, target = (
        {"train": _declared(request.train, folder, request.reading)},
        request.given.target,
    )
    if request.test:
        reading = dict(request.reading)
        if target and "columns" in reading:
            reading["columns"] = [name for name in reading["columns"] if name not in target]
        splits["test"] = _declared(request.test, folder, reading)
    if not request.joins:
        return splits, None
    others = [_declared(path, folder, request.reading) for path in request.joins]
    own, theirs = (
        read_table(d.source, folder, None).frame.columns for d in (splits["train"], others[0])
    )
    shared = set(map(folded, own)) & set(map(folded, theirs))
    keys = [name for name in (request.given.id, *own) if name and folded(name) in shared]
    if not keys:
        raise FeaturekitError(f"{others[0].source.name} has no column of the training file.")

    def joined(split: _Declared) -> _Declared:
        def values(each: _Declared) -> pl.Series:
            return read_table(each.source, folder, keys[:1]).frame.to_series().cast(pl.String)

        wanted = values(split)
        other = max(others, key=lambda each: wanted.is_in(values(each).implode()).sum())
        code = f"{split.code}.join({other.code}, on={quoted(keys[0])})"
        return _Declared(split.source.join(other.source, keys[0]), code)

    names = own + [name for name in theirs if folded(name) not in shared]
    return {name: joined(split) for name, split in splits.items()}, names


def _declared(path: Path | str, folder: Path, reading: Mapping[str, Any]) -> _Declared:
    name = path.relative_to(folder).as_posix() if isinstance(path, Path) else path
    options = "".join(f", {option}={value!r}" for option, value in reading.items())
    return _Declared(read(name, **reading).fetched(folder), f"fk.read({quoted(name)}{options})")
