"""What a recipe predicts, and the labels that steps learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError, Site, choices, pointing_at, quoted
from featurekit.store.records import Task
from featurekit.text.column import check_choice

Kind: TypeAlias = Literal["classes", "ordered", "amount"]

_MOST_LABELS, _CURVE_POINTS = 1000, 256


@dataclass(frozen=True, eq=False)
class Target:
    """Goes in `fk.Recipe(target=...)`, where a name does not say enough.

    values: a column, a row-wise expression such as `pl.col("price").log1p()`, or several. Models
        learn and are scored on its values. If it is one to one, `predict` turns them back.
    kind: "classes", "ordered" classes or an "amount". The default follows the recipe's metric.
    order: the values from lowest to highest. They are learned as 0, 1, 2 and so on.
    separator: each cell lists labels with this between them. Each label becomes a target of 0 and
        1, called `column=label`. A column of lists needs no separator.
    """

    values: str | pl.Expr | Sequence[str | pl.Expr]
    _: KW_ONLY
    kind: Kind | None = None
    order: Sequence[Any] | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        with pointing_at(Site.of_caller()):
            if self.kind is not None:
                check_choice(self.kind, get_args(Kind), "kind")
            if not all(isinstance(each, str | pl.Expr) for each in self._given):
                raise FeaturekitError(
                    f"target must be a name, an expression or a list of them, not {self.values!r}."
                )
            if self.separator is not None and (len(self._given) != 1 or not self.separator):
                raise FeaturekitError('separator= takes some text, such as ",", and one column.')
            if self.order is not None and len(set(self.order)) != len(self.order):
                raise FeaturekitError("order= must list each value once.")

    @property
    def columns(self) -> list[str]:
        """The source columns that it reads."""
        roots = ([e] if isinstance(e, str) else e.meta.root_names() for e in self._given)
        return list(dict.fromkeys(name for names in roots for name in names))

    @property
    def _given(self) -> list[Any]:
        is_one = isinstance(self.values, str) or not hasattr(self.values, "__len__")
        return [self.values] if is_one else list(self.values)  # type: ignore[arg-type]

    def applied(
        self, tables: Mapping[str, pl.DataFrame], train: str
    ) -> tuple[dict[str, pl.DataFrame], Task]:
        """The splits with their labels as they are learned, and how to write those back."""
        learned: dict[str, pl.Expr] = {}
        listed, written, known = [], {}, tables[train]
        for given in self._given:
            expression = pl.col(given) if isinstance(given, str) else given
            roots = list(dict.fromkeys(expression.meta.root_names()))
            name = roots[0] if len(roots) == 1 else expression.meta.output_name()
            if not expression.meta.is_row_separable(schema=known.schema):
                raise FeaturekitError(f"the target {expression} must work row by row.")
            if self.separator:
                expression = _split(expression, self.separator)
            values = known.select(expression).to_series()
            if values.dtype == pl.List:
                if len(self._given) > 1:
                    raise FeaturekitError(f"a list of labels, as {quoted(name)} is, stands alone.")
                listed, learned = (
                    [name, *_form(known[name], self.separator or ",")],
                    _indicators(name, expression, values),
                )
                continue
            if self.order is not None:
                expression = _in_order(expression, values, self.order)
                written[name] = list(range(len(self.order))), list(self.order)
            elif not expression.meta.is_column():
                _require_values(values)
                if len(roots) == 1 and (way_back := _way_back(expression, known[name])):
                    written[name] = way_back
            learned[name] = expression
        changed = {n: e for n, e in learned.items() if listed or not e.meta.is_column()}
        return {
            split: table.with_columns(**changed) if {*self.columns} <= {*table.columns} else table
            for split, table in tables.items()
        }, Task(list(learned), listed, written)


def _split(cells: pl.Expr, separator: str) -> pl.Expr:
    """Brackets and quotes go, since pandas writes a list as "['a', 'b']"."""
    items = cells.cast(pl.String).fill_null("").str.strip_chars("[] ").str.split(separator)
    return items.list.eval(pl.element().str.strip_chars(" \t'\"")).list.filter(pl.element() != "")


def _form(cells: pl.Series, separator: str) -> list[str]:
    """What is written between two labels, around each, before them all, and after."""
    if cells.dtype != pl.String:
        return [separator, "", "", ""]
    spaced = separator + " " * cells.str.contains(f"{separator} ", literal=True).any()
    if not cells.str.starts_with("[").any():
        return [spaced, "", "", ""]
    return [spaced, next((q for q in "'\"" if cells.str.starts_with(f"[{q}").any()), ""), "[", "]"]


def _indicators(name: str, lists: pl.Expr, values: pl.Series) -> dict[str, pl.Expr]:
    labels = values.explode().drop_nulls().cast(pl.String).unique().sort()
    if not 0 < len(labels) <= _MOST_LABELS:
        raise FeaturekitError(
            f"{quoted(name)} lists {len(labels):,} different labels, and a target takes from 1 to "
            f"{_MOST_LABELS:,}. Check the separator, or keep the commonest."
        )
    if not (numbers := labels.cast(pl.Int64, strict=False)).has_nulls():
        labels = labels[numbers.arg_sort()]
    has = lists.cast(pl.List(pl.String)).list.contains
    return {f"{name}={label}": has(label).fill_null(False).cast(pl.Int8) for label in labels}


def _in_order(expression: pl.Expr, values: pl.Series, order: Sequence[Any]) -> pl.Expr:
    for value in (value for value in values.unique().sort() if value not in order):
        known = choices(str(value), map(repr, order), "values in it")
        raise FeaturekitError(f"the target has {value!r}, which order= lacks. {known}")
    listed = pl.Series(list(order), strict=False).cast(values.dtype)
    return expression.replace_strict(listed, range(len(order)), default=None, return_dtype=pl.Int64)


def _require_values(values: pl.Series) -> None:
    missing = values.is_null() | (~values.is_finite() if values.dtype.is_float() else False)
    if missing.any():
        raise FeaturekitError(
            f"the target's expression is {values.filter(missing)[0]} in training row "
            f"{missing.arg_true()[0] + 1} ({missing.sum():,} in all). Clip it, or remove the rows."
        )


def _way_back(expression: pl.Expr, source: pl.Series) -> tuple[list[Any], list[Any]] | None:
    """Values of the expression, each with the one that gives it, to look up or interpolate."""

    def pairs(values: pl.Series) -> pl.DataFrame:
        return values.to_frame().select(learned=expression, written=pl.first()).sort("learned")

    seen = pairs(source.unique())
    if seen["learned"].is_duplicated().any() or source.dtype.is_temporal():
        return None
    if len(seen) > _CURVE_POINTS or (
        seen["learned"].dtype.is_float() and source.dtype.is_numeric()
    ):
        own, steps = seen["written"], seen
        if not (own.dtype.is_numeric() and (own.is_sorted() or own.is_sorted(descending=True))):
            return None
        for _ in range(4):  # Each round spaces the points more evenly over what is learned.
            even = np.linspace(steps["learned"][0], steps["learned"][-1], _CURVE_POINTS)
            steps = pairs(pl.Series(source.name, np.interp(even, *steps.cast(pl.Float64))))
        exact = seen.head(0 if len(seen) > _CURVE_POINTS else _CURVE_POINTS)
        both = pl.concat([exact, steps], how="vertical_relaxed").drop_nulls()
        seen = both.unique("learned", keep="first").sort("learned")
    return seen["learned"].to_list(), seen["written"].to_list()
