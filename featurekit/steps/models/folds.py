"""Folds: how the training rows are cut, stored so that every model uses the same cut."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError

Codes = NDArray[np.int64]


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
        extra = np.zeros(len(rows), bool) if rows.extra is None else rows.extra.to_numpy()
        unit = np.arange(len(rows)) if self.group is None else _codes(rows.table("group"))
        own_units = np.unique(unit[~extra])
        if len(own_units) < self.count:
            what = "rows" if self.group is None else "groups"
            raise FeaturekitError(f"{self.count} folds need as many {what}, not {len(own_units)}.")
        folds = {}
        for repeat in range(self.repeats):
            random = np.random.default_rng([self.seed, repeat])
            fold_of_unit = np.zeros(unit.max() + 1, np.int16)
            # Extra rows are dealt afterwards, so that scores with and without them can be compared.
            for part in (~extra, ~np.isin(unit, own_units)):
                if part.any():
                    units, folds_of = self._dealt(unit[part], self._strata(rows, part), random)
                    fold_of_unit[units] = folds_of
            folds[f"repeat_{repeat}"] = fold_of_unit[unit]
        return {"folds": pl.DataFrame(folds)}

    def _dealt(
        self, unit: Codes, strata: Codes, random: np.random.Generator
    ) -> tuple[Codes, Codes]:
        """The units in some order, and the fold of each."""
        units = (
            pl.DataFrame({"unit": unit, "stratum": strata})
            .group_by("unit", maintain_order=True)
            .agg(pl.col("stratum").mode().max(), size=pl.len())
        )
        shuffled = units[random.permutation(len(units))]
        if self.group is None:
            # Like cards: the rows of a stratum lie together, and are dealt out in turn.
            deck = shuffled.sort("stratum", maintain_order=True)
            return deck["unit"].to_numpy(), np.arange(len(deck)) % self.count
        deck = shuffled.sort("size", descending=True, maintain_order=True)
        return deck["unit"].to_numpy(), _balanced(deck.select("stratum", "size"), self.count)

    def _strata(self, rows: Rows, part: NDArray[np.bool_]) -> Codes:
        if not self.stratify or rows.labels is None:
            return np.zeros(part.sum(), np.int64)
        labels = rows.labels.filter(part)
        codes = _codes(labels)
        too_many = codes.max() > max(10, len(codes) // self.count)
        if too_many and labels.width == 1 and labels.dtypes[0].is_numeric():
            return np.searchsorted(np.sort(codes), codes) * 10 // len(codes)
        return codes


def _balanced(groups: pl.DataFrame, count: int) -> Codes:
    """Each group goes to the fold with the fewest rows of its stratum, then of all strata."""
    totals = [0] * count
    by_stratum: defaultdict[int, list[int]] = defaultdict(lambda: [0] * count)
    folds = []
    for stratum, size in groups.iter_rows():
        sizes = by_stratum[stratum]
        *_, fold = min(zip(sizes, totals, range(count), strict=True))
        sizes[fold] += size
        totals[fold] += size
        folds.append(fold)
    return np.array(folds)


def _codes(table: pl.DataFrame) -> Codes:
    """The same number for equal rows, in their sorted order."""
    return table.select(pl.struct(pl.all()).rank("dense").cast(pl.Int64)).to_series().to_numpy()
