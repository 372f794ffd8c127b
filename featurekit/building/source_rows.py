"""The source columns that a plan reads, in memory, for a look at them outside a build."""

import polars as pl

from featurekit.building.failures import explained
from featurekit.building.plan import Plan
from featurekit.sources.splits import read_splits


def source_rows(plan: Plan) -> dict[str, pl.DataFrame]:
    recipe = plan.recipe
    with explained(recipe.site):
        return read_splits(
            recipe.splits,
            plan.folder,
            plan.columns,
            id=recipe.id,
            target=recipe.target,
            train=recipe.train,
            site=recipe.site,
        ).tables
