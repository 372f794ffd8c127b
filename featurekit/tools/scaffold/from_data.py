"""A first recipe for the files that someone has."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from featurekit.core.files import split_at_glob
from featurekit.errors import FeaturekitError, Site, quoted
from featurekit.sources.sheet import folded
from featurekit.sources.source import Source, read
from featurekit.sources.splits import Reader, read_splits, read_whole
from featurekit.sources.table import read_table
from featurekit.tools.scaffold.starter import Starter
from featurekit.tools.scaffold.survey import Roles, survey


@dataclass(frozen=True)
class Request:
    train: Path
    test: Path | None = None
    join: Path | None = None
    """A file in which both look up more columns."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Options for `fk.read`."""
    id: str | None = None
    target: Sequence[str] = ()
    texts: Sequence[str] = ()


@dataclass(frozen=True)
class Draft:
    code: str
    roles: Roles
    languages: dict[str, str]
    notes: list[str]


class _Declared(NamedTuple):
    """A source, and the code that declares the same."""

    source: Source
    code: str


def draft(recipe: Path, request: Request) -> Draft:
    """The recipe's code. Whatever reading would refuse in a build is refused now."""
    given = [path for path in (request.train, request.test, request.join) if path]
    folder = Path(os.path.commonpath([split_at_glob(path)[0] for path in given]))
    splits, names = _splits(request, folder)
    train = read_whole(splits["train"].source, folder, names).frame
    if train.is_empty():
        raise FeaturekitError(f"{request.train.name} has no rows to look at.")
    test = read_table(splits["test"].source, folder, train.columns).frame if request.test else None
    roles = survey(train, test, request.id, request.target, request.texts)
    if not roles.texts:
        raise FeaturekitError(
            f"none of the columns {', '.join(map(quoted, train.columns))} holds text. Name one "
            "with --text, or name the file that holds the texts with --join."
        )
    site = Site.of_caller()
    checked = read_splits(
        {name: declared.source for name, declared in splits.items()},
        folder,
        dict.fromkeys(
            [*roles.texts, *roles.numbers, *roles.categories], Reader("the recipe", site)
        ),
        id=roles.id,
        target=roles.target,
        train="train",
        site=site,
    )
    inside = folder.is_relative_to(Path.cwd())
    data = Path(os.path.relpath(folder, recipe.resolve().parent)) if inside else folder
    starter = Starter(roles, train)
    code = starter.code(recipe.stem, data.as_posix(), {n: d.code for n, d in splits.items()})
    return Draft(code, roles, starter.languages(), checked.notes)


def _splits(request: Request, folder: Path) -> tuple[dict[str, _Declared], list[str] | None]:
    """The splits, and with a join the columns of both files under one spelling."""
    splits = {"train": _declared(request.train, folder, request.reading)}
    if request.test:
        reading = dict(request.reading)
        if request.target and "columns" in reading:
            reading["columns"] = [name for name in reading["columns"] if name not in request.target]
        splits["test"] = _declared(request.test, folder, reading)
    if not request.join:
        return splits, None
    other = _declared(request.join, folder, request.reading)
    own, theirs = (
        read_table(d.source, folder, None).frame.columns for d in (splits["train"], other)
    )
    shared = [name for name in own if folded(name) in map(folded, theirs)]
    if not (key := request.id or next(iter(shared), None)):
        raise FeaturekitError(f"{request.join.name} has no column of {request.train.name}.")
    joined = {
        name: _Declared(
            source.join(other.source, key), f"{code}.join({other.code}, on={quoted(key)})"
        )
        for name, (source, code) in splits.items()
    }
    return joined, own + [name for name in theirs if folded(name) not in map(folded, own)]


def _declared(path: Path, folder: Path, reading: Mapping[str, Any]) -> _Declared:
    name = path.relative_to(folder).as_posix()
    options = "".join(f", {option}={value!r}" for option, value in reading.items())
    return _Declared(read(name, **reading), f"fk.read({quoted(name)}{options})")
