"""The source columns that a plan reads, and the labels that it learns from."""

from collections.abc import Mapping

from featurekit.core.failures import explained
from featurekit.recipe.plan import Plan
from featurekit.sources.source import Source
from featurekit.sources.splits import Splits, read_splits


def source_rows(plan: Plan, splits: Mapping[str, Source] | None = None) -> Splits:
    """`splits` stands in for the recipe's own."""
    recipe = plan.recipe
    with explained(recipe.site):
        read = read_splits(
            splits or recipe.splits,
            plan.folder,
            plan.columns,
            id=recipe.id,
            target=recipe.target,
            train=recipe.train,
            site=recipe.site,
            is_listed=bool(recipe.labels.separator),
        )
        tables, task = recipe.labels.applied(read.tables, recipe.train)
    return Splits(tables, read.notes, task)
