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


def test_rows_linked_by_a_chain_of_texts_stay_together(build_frames):
    chains = [(f"{n}-{link}", f"{n}-{link + 1}") for link in range(3) for n in range(10)]
    rows = pl.DataFrame([*chains, *[("", None)] * 10], ["a", "b"], orient="row")
    built = build_frames({"f": pl.col("a")}, rows, folds=fk.Folds(5, linked=["a", "b"]))
    for _, held in built["train"].folds():
        assert np.isin(np.bincount(held[held < 30] % 10), (0, 3)).all()
        assert len(held) == 8  # Empty texts link nothing, so they even the folds out.


def test_runs_of_rows_stay_together(build_frames, questions):
    built = build_frames({"f": pl.col("a")}, questions, folds=fk.Folds(3, run=10))
    assert all(set(np.bincount(held // 10)) <= {0, 10} for _, held in built["train"].folds())


def test_folds_by_time_see_only_earlier_labels_through_a_chain(build_frames, questions):
    rows = questions.with_columns(
        day=(pl.int_range(60) * 7 % 60 // 2).cast(pl.Date).cast(pl.String)
    )
    features = {"first": fk.Linear("a"), "second": fk.Linear(["first", fk.TargetEncoding("kind")])}
    days, folds = rows["day"].to_numpy(), fk.Folds(2, time="day")
    is_late = days >= "1970-01-11"
    before, after = (
        build_frames(features, each, folds=folds)["train"]
        for each in (rows, rows.with_columns(y=pl.col("y") ^ pl.Series(is_late).cast(int)))
    )
    cuts = [fold[:2] for fold in before.cv("second")]
    assert [(len(fit), len(held)) for fit, held in cuts] == [(20, 20), (40, 20)]
    assert all(max(days[fit]) < min(days[held]) for fit, held in cuts)
    is_same = (before.array("second") == after.array("second"))[:, 0]
    assert is_same.tolist() == (days < "1970-01-21").tolist()


def test_a_loaded_build_validates_as_it_was_fitted(project):
    features = '{"p": fk.Linear(fk.Tfidf("text", analyzer="char"))}'
    project.write(
        "train.csv", "id,text,label\n" + "".join(f"{n},w{n},{n % 2}\n" for n in range(20))
    )
    project.recipe(features, fit_on='["train", "test"]')
    expected = project.build(cache="other")["train"].cv("p")[0].fit_matrix
    project.build()
    assert (fk.load("recipe")["train"].cv("p")[0].fit_matrix != expected).nnz == 0
