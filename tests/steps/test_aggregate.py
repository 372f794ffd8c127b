import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"key": ["a", None, "a", "b", None], "n": [4, 1, 2, 7, 3]})
NEW = pl.DataFrame({"key": ["c", "a"], "n": [9, 9]})
STEP = fk.Aggregate("key", pl.col("n").mean(), rows=pl.len(), last=pl.col("n").last())


def test_rows_get_the_rest_of_their_group_and_a_new_key_the_empty_one(build_frames):
    built = build_frames({"g": STEP}, TRAIN, NEW)
    nobody = (None, 0, None)
    assert built["train"].table("g").rows() == [(2, 1, 2), (3, 1, 3), (4, 1, 4), nobody, (1, 1, 1)]
    assert built["test"].table("g").rows() == [nobody, (3, 2, 2)]


def test_a_large_group_is_the_same_for_fitted_and_new_rows(build_frames):
    built = build_frames({"g": STEP}, pl.DataFrame({"key": "a", "n": range(99)}), NEW[1:])
    assert {row for split in built.values() for row in split.table("g").rows()} == {(49, 99, 98)}


@pytest.mark.parametrize(
    "keys",
    [
        [0.0, -0.0, float("nan"), float("nan"), None],
        [[1], [1], [], [], None],
        [{"a": 1}, {"a": 1}, {"a": None}, {"a": None}, None],
    ],
)
def test_keys_of_any_type_find_their_equals(build_frames, keys):
    rows = pl.DataFrame({"key": keys})
    built = build_frames({"g": fk.Aggregate("key", rows=pl.len())}, rows, rows)
    assert built["train"].table("g")["rows"].to_list() == [1, 1, 1, 1, 0]
    assert built["test"].table("g")["rows"].to_list() == [2, 2, 2, 2, 1]


def test_a_few_rows_get_what_they_get_among_many(build_frames):
    rows = pl.DataFrame({"key": [None, *map(str, range(99))], "n": range(100)})
    built = build_frames({"g": STEP}, rows, pl.concat([rows, NEW]))
    few = built.transform(pl.concat([rows[[0, 7]], NEW]))
    assert few.table("g").equals(built["test"].table("g")[[0, 7, 100, 101]])


def test_fit_on_widens_the_groups(build_frames):
    built = build_frames({"g": STEP}, TRAIN, NEW, fit_on=["train", "test"])
    assert built["train"].table("g").row(0) == (5.5, 2, 9)
    assert built["test"].table("g").rows() == [(None, 0, None), (3, 2, 2)]


def test_an_edited_aggregation_is_rebuilt(build_frames):
    for aggregation, expected in [(pl.col("n").min(), 2), (pl.col("n").max(), 4)]:
        built = build_frames({"g": fk.Aggregate("key", aggregation)}, TRAIN, NEW)
        assert built["test"].table("g")["n"][1] == expected


@pytest.mark.parametrize(
    ("aggregation", "message"),
    [(pl.col("n") == pl.col("n").max(), r"fk\.Copies"), (pl.col("y").mean(), "leak")],
)
def test_misuse(build_frames, aggregation, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        build_frames({"g": fk.Aggregate("key", aggregation)}, TRAIN.with_columns(y=1))
