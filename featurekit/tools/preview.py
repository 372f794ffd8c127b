"""A few rows on their way through a recipe. It stores nothing, and fits no model."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from featurekit.core import calls, values
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.recipe.loading import Loaded
from featurekit.recipe.plan import Node
from featurekit.recipe.source_rows import source_rows
from featurekit.results.split import largest
from featurekit.sources.splits import ROW
from featurekit.steps.ngrams.ngram_step import NgramStep
from featurekit.steps.words.spelling import Spelling

_SAMPLE_ROWS = 2000
_SAMPLE_BYTES = 2 << 20


@dataclass(frozen=True)
class Preview:
    split: str
    rows: list[dict[str, Any]]
    """Each with its "id", its "columns" before, and its "features" after."""
    sample: int
    fitted: list[str]
    """The features that learned from the first `sample` rows alone, so that a build may differ."""
    skipped: dict[str, str]
    """The features that are not shown, with why."""


def preview(loaded: Loaded, split: str | None, count: int) -> Preview:
    plan, recipe = loaded.plan, loaded.plan.recipe
    split = split or recipe.train
    if split not in recipe.splits:
        known = choices(split, recipe.splits, "splits")
        raise FeaturekitError(f"there is no split {quoted(split)}. {known}")
    table = _sample(source_rows(plan).tables[split], count)
    computed: dict[Node, values.Value] = {}
    names: dict[Node, Any] = {}
    skipped = {}
    with loaded.workspace.running():
        for node in filter(_is_quick, plan.transformed):
            if any(isinstance(s, Node) and s not in computed for s in node.sources()):
                continue
            inputs = node.inputs_among(computed, table)
            with node.explained():
                try:
                    state = calls.fit(node.step, table.height, inputs, folder=plan.folder)
                except FeaturekitError as error:  # All the rows may do what these few cannot.
                    skipped[node.owner] = error.message
                    continue
                names[node] = node.step.column_names(state)
                prepared = calls.Prepared(node.step, state, folder=plan.folder)
                computed[node] = prepared.transform(table.height, inputs)
    shown = {name: node for name, node in plan.features.items() if node in computed}
    listed = [
        {
            "id": table[recipe.id or ROW][row],
            "columns": {
                name: table[name].slice(row, 1).to_list()[0] for name in plan.feature_columns
            },
            "features": {n: _cell(computed[node], names[node], row) for n, node in shown.items()},
        }
        for row in _telling_rows(table, computed, count)
    ]
    fitted = [name for name, node in shown.items() if node.learns]
    unseen = {
        name: skipped.get(name, "needs a build") for name in plan.features if name not in shown
    }
    return Preview(split, listed, table.height, fitted, unseen)


def _is_quick(node: Node) -> bool:
    if node.fitted or node.step.per_row:
        return False
    return not node.learns or isinstance(node.step, NgramStep | Spelling)


def _sample(table: pl.DataFrame, count: int) -> pl.DataFrame:
    top = table.head(max(_SAMPLE_ROWS, count))
    return top.head(max(count, int(top.height * _SAMPLE_BYTES / (top.estimated_size() + 1))))


def _telling_rows(table: pl.DataFrame, computed: dict[Node, values.Value], count: int) -> list[int]:
    """The first row, the first that each feature changes, and then the next ones."""
    changed = []
    for node, after in computed.items():
        for source in node.sources():
            before = computed[source] if isinstance(source, Node) else table[source.name]
            texts = [
                v for v in (before, after) if isinstance(v, pl.Series) and v.dtype == pl.String
            ]
            if len(texts) == 2:
                changed += texts[0].ne_missing(texts[1]).arg_true().head(1).to_list()
    first = list(range(min(count, table.height)))
    return sorted(list(dict.fromkeys([*first[:1], *changed, *first]))[:count])


def _cell(value: values.Value, names: Any, row: int) -> Any:
    """A row's value: as it is from a column, else its columns by name, a matrix's largest only."""
    if isinstance(value, pl.Series):
        return value.slice(row, 1).to_list()[0]
    if isinstance(value, pl.DataFrame):
        return value.row(row, named=True)
    return dict(largest(values.as_matrix([("", value[row : row + 1])]), names, 8).rows())
