"""Row-wise polars expressions, run as one lazy query: a table of them, or a single column."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import polars as pl

from featurekit.core.expressions import Outline, in_order, outline
from featurekit.core.rows import Rows
from featurekit.core.step import State, Step
from featurekit.errors import FeaturekitError, pointing_at, quoted
from featurekit.text.column import column

_expression = partial(column, advice="Give a step a name of its own in the recipe.")


class _Reading(NamedTuple):
    columns: list[str]
    outlines: list[Outline]


class Described(NamedTuple):
    """A parameter that is keyed by `value`, and explained to people by `text`."""

    value: Any
    text: str


class Columns(Step):
    """A table of row-wise expressions, given as to `select`: by position, in lists, or by name."""

    expressions: tuple[pl.Expr, ...]

    def __init__(
        self, *expressions: str | pl.Expr | Iterable[str | pl.Expr], **named: str | pl.Expr
    ) -> None:
        with pointing_at(self.site):
            listed = [_expression(item) for group in expressions for item in _items(group)]
            listed += [_expression(value).alias(name) for name, value in named.items()]
            if not listed:
                raise FeaturekitError("fk.Columns needs at least one expression.")
            object.__setattr__(self, "expressions", tuple(listed))
            names = self.names()
            for name in names:
                if name and names.count(name) > 1:
                    raise FeaturekitError(
                        f"two columns are called {quoted(name)}. Name each one, as in "
                        "fk.Columns(length=..., words=...)."
                    )

    def inputs(self) -> Mapping[str, str]:
        return {str(place): name for place, name in enumerate(self._reading.columns)}

    def parameters(self) -> Mapping[str, Any]:
        return {
            name or str(place): Described([place, drawn.tree], str(expression.meta.undo_aliases()))
            for place, (name, expression, drawn) in enumerate(
                zip(self.names(), self.expressions, self._reading.outlines, strict=True)
            )
        }

    def prepare(self, state: State) -> set[str]:
        """The schemas for which the expressions have proved to be row-wise."""
        return set()

    def transform(self, rows: Rows, checked: set[str]) -> Any:
        columns = [rows[place].alias(name) for place, name in self.inputs().items()]
        frame = pl.DataFrame(columns) if columns else pl.DataFrame(height=len(rows))
        # The codes of categories follow the order in which a process happens to meet them.
        frame = frame.cast({pl.Categorical: pl.String}) if pl.Categorical in frame.dtypes else frame
        if str(frame.schema) not in checked:
            for expression, drawn in zip(self.expressions, self._reading.outlines, strict=True):
                _check_row_wise(expression, drawn, frame.schema)
            checked.add(str(frame.schema))
        wanted: list[pl.Expr | pl.Series] = []
        for expression, drawn in zip(self._ordered, self._reading.outlines, strict=True):
            # Given just one, polars stays on this thread, where connections and contexts belong.
            is_alone = drawn.calls_out and drawn.columns
            wanted += frame.select(expression).get_columns() if is_alone else [expression]
        table = frame.lazy().select(wanted).collect()
        constant = table.height == 1 and len(rows) != 1
        return table[[0] * len(rows)] if constant else table

    @cached_property
    def _reading(self) -> _Reading:
        columns: list[str] = []
        return _Reading(columns, [outline(expression, columns) for expression in self.expressions])

    @cached_property
    def _ordered(self) -> list[pl.Expr]:
        return list(map(in_order, self.expressions))

    def names(self) -> list[str | None]:
        return [e.meta.output_name(raise_if_undetermined=False) for e in self.expressions]

    def __repr__(self) -> str:
        return f"Columns({', '.join(name or '…' for name in self.names())})"


class Expression(Columns):
    """What a bare expression in a recipe becomes. It takes its name from its feature."""

    def __init__(self, expression: pl.Expr) -> None:
        if expression.meta.has_multiple_outputs():
            raise FeaturekitError(f"{expression} gives several columns. Wrap it in fk.Columns.")
        object.__setattr__(self, "expressions", (expression,))

    def parameters(self) -> Mapping[str, Any]:
        return {"expression": Described(self._reading.outlines[0].tree, repr(self))}

    def transform(self, rows: Rows, checked: set[str]) -> Any:
        return super().transform(rows, checked).to_series()

    def __repr__(self) -> str:
        return str(self.expressions[0])


def _items(group: Any) -> Iterable[Any]:
    if isinstance(group, Mapping):
        return (_expression(value).alias(name) for name, value in group.items())
    return group if isinstance(group, Iterable) and not isinstance(group, str) else [group]


def _check_row_wise(expression: pl.Expr, drawn: Outline, schema: pl.Schema) -> None:
    meta = expression.meta
    keeps_length = meta.is_length_preserving(schema=schema) or not drawn.columns
    if not (meta.is_row_separable(schema=schema) and keeps_length):
        python = " If its Python function works row by row, give map_batches is_elementwise=True."
        raise FeaturekitError(
            f"{expression} is not row-wise: it looks across rows, so a row's value would depend on "
            "the rows that come with it. Use fk.Aggregate for counts and statistics by a key, or "
            "a step of your own that learns in `fit`."
            + (python if "AnonymousFunction" in drawn.words else "")
            + (" To parse a date, give its format." if "Strptime" in drawn.words else "")
        )
    if "Categorical" in drawn.words and not _ends_as_category(drawn.tree[0]):
        raise FeaturekitError(
            f"{expression} is not row-wise: the codes of a Categorical depend on the other rows. "
            "Cast to pl.Enum with the categories listed, or learn them in a step."
        )


def _ends_as_category(tree: Any) -> bool:
    match tree:
        case {"Cast": {"expr": inner}}:
            return "'Categorical'" not in str(inner)
    return False
