"""Folds: how the training rows are cut, stored so that every model uses the same cut."""

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.steps.rows import Rows
from featurekit.steps.step import Input, State, Step


class Folds(Step):
    """Goes in `fk.Recipe(folds=...)`. Out-of-fold features use the first repeat.

    stratify: give each fold the same share of each label, or of each tenth of a numeric target.
    group: rows with the same value here stay in one fold.
    column: take the folds from this column instead.
    """

    count: int = 5
    stratify: bool = True
    group: "Input | None" = None
    repeats: int = 1
    seed: int = 0
    column: "Input | None" = None

    supervised = True

    def __post_init__(self) -> None:
        if not (2 <= self.count <= 1000 and 1 <= self.repeats <= 1000):
            message = "fk.Folds takes 2 to 1000 folds and 1 to 1000 repeats."
            raise FeaturekitError(message, self.site)

    def fit(self, rows: Rows) -> State:
        if self.column is not None:
            given = rows["column"]
            if given.has_nulls() or not 2 <= given.n_unique() <= 1000:
                raise FeaturekitError("a column of folds needs 2 to 1000 values, and no nulls.")
            return {"folds": (given.rank("dense") - 1).cast(pl.Int16).to_frame("repeat_0")}
        unit = pl.int_range(len(rows), eager=True) if self.group is None else self._groups(rows)
        units = (
            pl.DataFrame({"unit": unit, "stratum": self._strata(rows)})
            .group_by("unit", maintain_order=True)
            .agg(pl.col("stratum").mean(), size=pl.len())
        )
        if len(units) < self.count:
            what = "rows" if self.group is None else "groups"
            raise FeaturekitError(f"{self.count} folds need as many {what}, not {len(units)}.")
        random = np.random.default_rng(self.seed)
        folds = {}
        for repeat in range(self.repeats):
            # Like cards: alike units lie together, in random order, and are dealt out in turn.
            deck = units[random.permutation(len(units))].sort(
                "stratum", "size", maintain_order=True
            )
            dealt = pl.int_range(len(deck), eager=True) % self.count
            folds[f"repeat_{repeat}"] = unit.replace_strict(deck["unit"], dealt).cast(pl.Int16)
        return {"folds": pl.DataFrame(folds)}

    def _groups(self, rows: Rows) -> pl.Series:
        return _codes(rows.table("group"))

    def _strata(self, rows: Rows) -> pl.Series:
        if not self.stratify or rows.labels is None:
            return pl.zeros(len(rows), eager=True)
        codes = _codes(rows.labels)
        continuous = codes.n_unique() * self.count > len(rows) and codes.n_unique() > 10
        numeric = rows.labels.width == 1 and rows.labels.dtypes[0].is_numeric()
        return (
            codes.rank("min").cast(pl.Int64) * 10 // (len(rows) + 1)
            if continuous and numeric
            else codes
        )


def _codes(table: pl.DataFrame) -> pl.Series:
    """The same number for equal rows, in their sorted order."""
    return table.select(pl.struct(pl.all()).rank("dense").cast(pl.Int64)).to_series()
