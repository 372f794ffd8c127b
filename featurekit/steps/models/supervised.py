"""What the built-in steps that learn from labels share."""

from collections.abc import Sequence
from dataclasses import field

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Step
from featurekit.steps.models.outcomes import outcomes


class Supervised(Step):
    """target: which of the recipe's targets to learn, by name. The default is all."""

    target: str | Sequence[str] | None = field(default=None, kw_only=True)

    supervised = True

    def chosen_targets(self) -> Sequence[str]:
        return [self.target] if isinstance(self.target, str) else list(self.target or ())

    def outcomes(self, rows: Rows, regression: bool | None) -> pl.DataFrame:
        """`regression` overrules what the recipe says of its target."""
        assert rows.labels is not None
        return outcomes(
            rows.labels, rows.classes, rows.amounts if regression is None else regression
        )
