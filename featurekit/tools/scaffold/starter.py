"""The source code of a first recipe."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from featurekit.errors import quoted
from featurekit.scoring.goals import Goal
from featurekit.sources.targets import Target
from featurekit.tools.scaffold.features import FeatureLines, listed
from featurekit.tools.scaffold.models import Size, model_lines
from featurekit.tools.scaffold.survey import Roles

_WIDTH, _LEAST_ROWS = 100, 5
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|.')


@dataclass(frozen=True)
class Starter:
    roles: Roles
    train: pl.DataFrame
    target: Target
    goals: Sequence[Goal]
    metric: str | None

    def code(self, name: str, data: str, splits: Mapping[str, str], features: FeatureLines) -> str:
        """`splits` holds the code of each split's source."""
        texts = [self.train[column].cast(pl.String) for column in self.roles.texts]
        model = None
        if self.metric and len(self.train) >= _LEAST_ROWS:
            characters = sum(int(column.str.len_chars().cast(pl.Int64).sum()) for column in texts)
            size = Size(len(self.train), characters)
            model = model_lines(self.roles, features.of_kind, self.goals, self.metric, size)
        min_df = 2 if min(column.count() for column in texts) >= 1000 else 1
        body = [
            f'tfidf = {{"min_df": {min_df}, "max_features": 100_000, "sublinear_tf": True}}',
            *[r'WORD = r"\w+|[^\w\s]"  # A mark or an emoji counts as a word.']
            * ("words" in features.of_kind),
            *features.above,
            "",
            "features = {",
            *(f"    {line}" for line in features.lines),
            "}",
            *(["", *model.lines] if model else []),
            "",
            "recipe = fk.Recipe(",
            f"    data={quoted(data)},  # relative to this file; --data replaces it",
            "    splits={",
            *(f"        {quoted(split)}: {code}," for split, code in splits.items()),
            "    },",
            *(f"    {line}" for line in self._arguments(len(splits))),
            "    features=features,",
            *([f"    model={model.model},"] if model else []),
            ")",
        ]
        libraries = ["import polars as pl"] * any("pl.col(" in line for line in body)
        if model and model.estimators:
            libraries.append(f"from sklearn.ensemble import {', '.join(model.estimators)}")
        head = [
            f'"""Features for {name}. After an edit, featurekit computes only what changed."""',
            "",
            *([*libraries, ""] if libraries else []),
            "import featurekit as fk",
            "from featurekit import text, typography",
            "",
        ]
        return "\n".join([*head, *(part for line in body for part in _wrapped(line)), ""])

    def _arguments(self, splits: int) -> Iterator[str]:
        id, target = self.roles.id, list(map(quoted, self.roles.target))
        yield f"id={quoted(id)}," if id else "# Without id=, rows are numbered."
        if target:
            code = target[0] if len(target) == 1 else listed(target)
            if self.target.separator:
                code = f"fk.Target({code}, separator={quoted(self.target.separator)})"
            elif self.target.order:
                code = f"fk.Target({code}, order={listed(map(quoted, self.target.order))})"
            yield from (f"target={code},", f"metric={quoted(self.metric)},")
            yield from self._folds() if len(self.train) >= _LEAST_ROWS else ()
        if splits > 1:
            yield '# Steps learn from train alone. fit_on=["train", "test"] adds the test texts.'

    def _folds(self) -> Iterator[str]:
        folds, option = self.roles.folds, ""
        if folds.time:
            yield "# The test rows come later, so each fold looks only back in time."
            parsed = f"pl.col({quoted(folds.time)}).str.to_datetime({quoted(self._time_format)})"
            option = f", time={parsed if self._time_format else quoted(folds.time)}"
        elif folds.group:
            yield "# The test rows have other values in this column, and so has each fold."
            option = f", group={quoted(folds.group)}"
        elif folds.linked:
            yield "# The test rows share no texts with train, and so no two folds do."
            option = f", linked={listed(map(quoted, folds.linked))}"
        elif folds.run > 1:
            yield "# Variants of a text stand together in train, and the test rows have none there."
            option = f", run={folds.run}"
        yield f"folds=fk.Folds({folds.count}{option}),"

    @property
    def _time_format(self) -> str | None:
        return self.roles.dates.get(self.roles.folds.time or "")


def _wrapped(line: str) -> Iterator[str]:
    """A long line, opened at its last outermost bracket."""
    pieces, depth, commas, span = _PIECE.findall(line), 0, list[int](), None
    if len(line) > _WIDTH and "#" not in pieces:
        for place, piece in enumerate(pieces):
            depth += (piece in ("(", "[")) - (piece in (")", "]"))
            if depth == 1 and piece in ("(", "["):
                commas = [place]
            elif depth == 1 and piece == ",":
                commas.append(place)
            elif depth == 0 and piece in (")", "]"):
                span = [*commas, place]
    if span is None:
        yield line
        return
    indent = " " * (len(line) - len(line.lstrip()))
    items = ["".join(pieces[a + 1 : b]).strip() for a, b in pairwise(span)]
    yield "".join(pieces[: span[0] + 1])
    packed = [""]
    for item in items:
        if packed[-1] and len(indent + packed[-1] + item) + 6 > _WIDTH:
            packed.append("")
        packed[-1] += f" {item},"
    yield from (part for row in packed for part in _wrapped(f"{indent}   {row}"))
    yield indent + "".join(pieces[span[-1] :])
