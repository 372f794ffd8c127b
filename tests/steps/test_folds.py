import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor

import featurekit as fk

N = {"n": pl.col("n")}
FRAME = pl.DataFrame({"n": range(100), "y": [1] * 15 + [0] * 85})


def held(built, repeat=0):
    return [rows.tolist() for _, rows in built["train"].folds(built.names[0], repeat=repeat)]


def test_stratified_repeats_are_different_partitions(build_frames):
    built = build_frames(N, FRAME, folds=fk.Folds(5, repeats=2))
    for fit, rows in built["train"].folds(None):
        assert sorted([*fit, *rows]) == list(range(100))
        assert (len(rows), FRAME["y"][rows].sum()) == (20, 3)
    assert held(built, 0) != held(built, 1)
    assert held(built) == held(build_frames(N, FRAME, folds=fk.Folds(5)))
    assert held(built) != held(build_frames(N, FRAME, folds=fk.Folds(5, seed=1)))


def test_amounts_are_stratified_by_tenths(build_frames):
    built = build_frames(N, FRAME.with_columns(y=pl.col("n") ** 1.5), folds=fk.Folds(5))
    for rows in held(built):
        assert np.bincount(np.array(rows) // 10).tolist() == [2] * 10


def test_groups_stay_whole_and_uneven_ones_are_balanced(build_frames):
    group = np.repeat(np.arange(52), [25, 25] + [1] * 50)
    frame = FRAME.with_columns(group=group, y=pl.col("n") >= 92)
    folds = held(build_frames(N, frame, folds=fk.Folds(4, group="group")))
    assert sum(len(set(group[rows])) for rows in folds) == 52
    assert [len(rows) for rows in folds] == pytest.approx([25] * 4, abs=2)
    assert [frame["y"][rows].sum() for rows in folds] == [2] * 4


def test_extra_rows_are_trained_on_and_never_scored(build_frames, tmp_path):
    FRAME.write_csv(tmp_path / "train.csv")
    pl.DataFrame({"n": range(100, 150)}).write_csv(tmp_path / "outside.csv")
    extended = fk.read("train.csv").extend(fk.read("outside.csv"), label=1)
    features = N | {"mean": fk.OutOfFold("n", DummyRegressor())}
    built = build_frames(features, extended, target="y", folds=fk.Folds(5), data=tmp_path)
    train = built["train"]
    assert train.extra.tolist() == [False] * 100 + [True] * 50
    assert train.target[train.extra].tolist() == [1] * 50
    assert held(built) == held(build_frames(N, FRAME, folds=fk.Folds(5)))
    assert [train.extra[fit].sum() for fit, *_ in train.cv("mean")] == [40] * 5
    np.testing.assert_allclose(train.array("mean"), 65 / 150)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (fk.Folds(101), "101 folds need as many rows"),
        (fk.Folds(3, group="y"), "3 folds need as many groups"),
        (fk.Folds(column=pl.col("n") * 0), "2 to 1000 values"),
    ],
)
def test_impossible_folds_are_refused(build_frames, folds, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        build_frames(N, FRAME, folds=folds)
