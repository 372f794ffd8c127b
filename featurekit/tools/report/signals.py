"""How numeric signals differ between classes, and between splits."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import kolmogi

from featurekit.tools.report.groups import Groups

_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Signal:
    name: str
    means: list[float]
    """In each group."""
    distances: list[float]
    """From the mean of all rows to each group's, in standard deviations."""
    strength: float
    """The share of its variance that the most telling group explains."""


@dataclass(frozen=True)
class Drift:
    distances: dict[str, float]
    """For each signal, the largest gap between two splits' distribution functions; widest first."""
    noise: float
    """What chance alone keeps all of them below, 99 times in 100."""

    @property
    def drifting(self) -> list[str]:
        return [name for name, distance in self.distances.items() if distance > self.noise]


def by_group(table: pl.DataFrame, groups: Groups) -> list[Signal]:
    """Every column, the one that tells the groups apart best first."""
    signals = []
    for column in table:
        values = column.to_numpy().astype(np.float64)
        means = np.array([values[rows].mean() for rows in groups.values()])
        distances = (means - values.mean()) / (values.std() or np.inf)
        odds = np.array([rows.sum() / max(int((~rows).sum()), 1) for rows in groups.values()])
        strength = float((distances**2 * odds).max())
        signals.append(Signal(column.name, means.tolist(), distances.tolist(), strength))
    return sorted(signals, key=lambda signal: -signal.strength)


def drift(first: pl.DataFrame, second: pl.DataFrame) -> Drift:
    """The Kolmogorov–Smirnov distance of each column. A missing value counts as the lowest."""
    distances = {}
    for pair in zip(first, second, strict=True):
        ours, theirs = (c.cast(pl.Float64).fill_nan(None).fill_null(-np.inf).sort() for c in pair)
        points = pl.concat([ours, theirs]).unique()
        below = [c.search_sorted(points, "right").to_numpy() / len(c) for c in (ours, theirs)]
        distances[ours.name] = float(np.abs(below[0] - below[1]).max())
    scale = np.sqrt(1 / first.height + 1 / second.height)
    noise = float(kolmogi(_FALSE_ALARMS / max(first.width, 1)) * scale)
    return Drift(dict(sorted(distances.items(), key=lambda item: -item[1])), noise)
