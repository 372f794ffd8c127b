"""Folds: how the training rows are cut, stored so that every model uses the same cut."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError
from featurekit.steps.dates import moments_in

Codes = NDArray[np.int64]
_EARLY_FOLDS = 4
"""So that the rows before the first fold by time can go through a chain of models too."""


class Folds(Step):
    """Goes in `fk.Recipe(folds=...)`. Out-of-fold features use the first repeat.

    stratify: give each fold the same share of each label, or of each tenth of a numeric target.
    group: rows with the same value here stay in one fold.
    column: take the folds from this column instead.
    linked: columns of texts. Rows that share a text, in any of them, stay in one fold, and so do
        the rows that those share another with.
    time: each fold is a later stretch of this column, and sees only the labels before it. One more
        stretch comes first, and is never scored. Rows of one time stay together.
    run: so many consecutive rows stay in one fold, for a file in which like rows stand together.
    """

    count: int = 5
    stratify: bool = True
    group: "Input | None" = None
    repeats: int = 1
    seed: int = 0
    column: "Input | None" = None
    linked: "Input | None" = None
    time: "Input | None" = None
    run: int = 1

    supervised = True

    def __post_init__(self) -> None:
        if not (2 <= self.count <= 1000 and 1 <= self.repeats <= 1000):
            message = "fk.Folds takes 2 to 1000 folds and 1 to 1000 repeats."
            raise FeaturekitError(message, self.site)
        if self.run < 1 or (self.run > 1 and self.inputs()):
            message = "run= takes 1 or more, and no group=, linked=, time= or column=."
            raise FeaturekitError(message, self.site)
        if self.time is not None and (len(self.inputs()) > 1 or self.repeats > 1):
            message = "folds by time= take no group=, linked=, column= or repeats=."
            raise FeaturekitError(message, self.site)

    def fit(self, rows: Rows) -> State:
        if self.column is not None:
            given = rows["column"]
            if given.has_nulls() or not 2 <= given.n_unique() <= 1000:
                raise FeaturekitError("a column of folds needs 2 to 1000 values, and no nulls.")
            return {"folds": (given.rank("dense") - 1).cast(pl.Int16).to_frame("repeat_0")}
        extra = np.zeros(len(rows), bool) if rows.extra is None else rows.extra.to_numpy()
        if self.time is not None:
            return {"folds": pl.DataFrame({"repeat_0": self._by_time(rows["time"])})}
        unit = _units(rows) // self.run
        own_units = np.unique(unit[~extra])
        if len(own_units) < self.count:
            what = "groups" if self._has_groups else "rows"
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

    @property
    def _has_groups(self) -> bool:
        return bool(self.inputs()) or self.run > 1

    def _by_time(self, times: pl.Series) -> NDArray[np.int16]:
        if not (times.dtype.is_numeric() or times.dtype.is_temporal()):
            times = moments_in(times, None)
        if times.has_nulls():
            raise FeaturekitError(
                f"time= must place every row, but {times.null_count():,} are null."
            )
        moment = times.rank("dense").to_numpy() - 1
        ends = np.cumsum(np.bincount(moment))
        if len(ends) <= self.count or len(times) < _EARLY_FOLDS * (self.count + 1):
            raise FeaturekitError(
                f"{self.count} folds by time need {self.count + 1} different times and "
                f"{_EARLY_FOLDS * (self.count + 1)} rows. Ask for fewer."
            )
        # Stretches of about equal rows, none of them empty.
        steps = np.arange(1, self.count + 1)
        even = np.searchsorted(ends, steps * len(times) / (self.count + 1)) + 1
        starts = np.maximum.accumulate(even - steps).clip(0, len(ends) - 1 - self.count) + steps
        folds: NDArray[np.int16] = (np.searchsorted(starts, moment, "right") - 1).astype(np.int16)
        early = np.random.default_rng(self.seed).permutation(np.flatnonzero(folds < 0))
        folds[early] = -1 - np.arange(len(early)) % _EARLY_FOLDS
        return folds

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
        if not self._has_groups:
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


def _units(rows: Rows) -> Codes:
    """The same number for rows that must stay together."""
    keys = [_codes(rows.table("group"))] if "group" in rows.inputs else []
    if "linked" not in rows.inputs:
        return keys[0] if keys else np.arange(len(rows))
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    texts = pl.concat(column.cast(pl.String).alias("") for column in rows.table("linked"))
    codes = texts.str.strip_chars().replace("", None).rank("dense").fill_null(0).to_numpy()
    ends = np.concatenate([codes, *(key + codes.max() for key in keys)]).astype(np.int64)
    edges = np.flatnonzero(ends)  # An empty text links nothing.
    size = len(rows) + ends.max() + 1
    graph = sparse.coo_matrix(
        (np.ones(len(edges), bool), (edges % len(rows), len(rows) + ends[edges])), (size, size)
    )
    return connected_components(graph, directed=False)[1][: len(rows)].astype(np.int64)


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
