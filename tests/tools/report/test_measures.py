import numpy as np
import polars as pl
import pytest
from scipy import stats

from featurekit.tools.report import groups, signals


def members(**labels):
    found = groups.groups_of(pl.DataFrame(labels))
    return {name: np.flatnonzero(rows).tolist() for name, rows in found.items()}


def test_rows_are_grouped_by_class_by_flag_or_by_quarter():
    assert members(y=["b", "a", "b"]) == {"a": [1], "b": [0, 2]}
    assert members(p=[1, 0, 1], q=[0, 0, 1]) == {"p = 1": [0, 2], "q = 1": [2]}
    assert members(y=[0.5, 4.0, 1.0, 2.0, 3.0]) == {
        "y 0.5 to 1": [0, 2],
        "y 2 to 2": [3],
        "y 3 to 3": [4],
        "y 4 to 4": [1],
    }


def test_strength_is_the_squared_correlation_with_the_class():
    random = np.random.default_rng(0)
    label = random.random(500) < 0.2
    table = pl.DataFrame({"flat": np.ones(500), "telling": random.normal(label)})
    best, flat = signals.by_group(table, {"no": ~label, "yes": label})
    assert best.strength == pytest.approx(np.corrcoef(table["telling"], label)[0, 1] ** 2)
    assert (flat.name, flat.strength) == ("flat", 0)


def test_drift_is_the_kolmogorov_smirnov_distance():
    random = np.random.default_rng(0)
    first, second = (
        pl.DataFrame({"same": random.poisson(2, rows), "moved": random.normal(shift, 1, rows)})
        for rows, shift in ((900, 0), (400, 0.5))
    )
    found = signals.drift(first, second)
    expected = {name: stats.ks_2samp(first[name], second[name]).statistic for name in first.columns}
    assert found.distances == pytest.approx(expected)
    assert found.drifting == ["moved"]
