"""Which rows of a source are kept: those that meet a condition, a share, or a period."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, TypeAlias

import polars as pl

from featurekit.errors import FeaturekitError, quoted

Locate: TypeAlias = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class Condition:
    expression: pl.Expr

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.expression.meta.root_names()))

    def kept(self, rows: pl.DataFrame, locate: Locate) -> pl.Series:
        try:
            kept = rows.with_columns(__kept__=self.expression)["__kept__"]
        except pl.exceptions.PolarsError as error:
            types = ", ".join(f"{quoted(name)} is {dtype}" for name, dtype in rows.schema.items())
            said = str(error).partition("\n")[0]
            raise FeaturekitError(f"the filter failed: {said}. Here {types}.") from None
        if kept.dtype != pl.Boolean:
            raise FeaturekitError(f"a filter must give true or false, but it gives {kept.dtype}.")
        return kept


@dataclass(frozen=True)
class Share:
    """The rows whose key falls in a part of the range from 0 to 1. No other row can move it."""

    columns: tuple[str, ...]
    seed: int
    start: float
    stop: float

    def kept(self, rows: pl.DataFrame, locate: Locate) -> pl.Series:
        written = (c.cast(pl.String).str.strip_chars().str.strip_suffix(".0") for c in rows)
        keys = pl.select(pl.concat_str(written, separator="\x1f")).to_series()
        distinct = keys.unique()
        # polars' own hash may change with its version.
        hashes = (hashlib.blake2b(f"{self.seed} {key}".encode(), digest_size=6) for key in distinct)
        places = pl.Series(
            (int.from_bytes(each.digest()) / 2**48 for each in hashes), dtype=pl.Float64
        )
        own = distinct.filter(places.is_between(self.start, self.stop, closed="left"))
        return keys.is_in(own.implode())


@dataclass(frozen=True)
class Period:
    """The rows from `start` on and before `stop`. A moment counts as its seconds since 1970."""

    columns: tuple[str]
    is_moment: bool
    start: float
    stop: float

    def kept(self, rows: pl.DataFrame, locate: Locate) -> pl.Series:
        given = rows.to_series()
        if not self.is_moment and given.dtype.is_numeric():
            return given.is_between(self.start, self.stop, closed="left")
        distinct = given.unique()
        seconds = pl.Series(
            [_seconds(v) if self.is_moment else None for v in distinct], dtype=pl.Float64
        )
        if seconds.has_nulls():
            row = given.is_in(distinct.filter(seconds.is_null()).implode()).arg_true()[0]
            expected = "a date such as 2024-01-31" if self.is_moment else "a number"
            raise FeaturekitError(
                f"{locate(row)} has {quoted(given[row])} in {quoted(given.name)}, where split "
                f"expects {expected}. For another form, make each split with .filter(...)."
            )
        own = distinct.filter(seconds.is_between(self.start, self.stop, closed="left"))
        return given.is_in(own.implode())


Selection: TypeAlias = Condition | Share | Period


def shares(parts: Mapping[str, Any], by: tuple[str, ...], seed: int) -> list[Selection]:
    sizes = list(parts.values())
    if not all(isinstance(s, int | float) and s > 0 for s in sizes) or not math.isclose(
        sum(sizes), 1
    ):
        raise FeaturekitError(
            'split takes shares that add up to 1, such as {"train": 0.8, "test": 0.2}, or with '
            "time= the start of each split."
        )
    edges = [0.0, *map(float, accumulate(sizes[:-1])), 1.0]
    return [Share(by, seed, start, stop) for start, stop in pairwise(edges)]


def periods(parts: Mapping[str, Any], column: str) -> list[Selection]:
    starts = list(parts.values())
    is_moment = not any(isinstance(start, Real) for start in starts)
    edges: list[Any] = [
        -math.inf if s is None else float(s) if isinstance(s, Real) else _seconds(s) for s in starts
    ]
    is_mixed = not is_moment and any(isinstance(start, str | date) for start in starts)
    if is_mixed or None in edges or edges != sorted(set(edges)):
        raise FeaturekitError(
            "with time=, split takes the start of each split in rising order, such as "
            '{"train": None, "test": "2024-06-01"}.'
        )
    return [Period((column,), is_moment, *span) for span in pairwise([*edges, math.inf])]


def _seconds(value: Any) -> float | None:
    """ISO 8601 alone is read, since 01/02/2024 could be either of two days."""
    if not isinstance(value, date):
        try:
            value = datetime.fromisoformat(str(value).strip())
        except ValueError:
            return None
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
