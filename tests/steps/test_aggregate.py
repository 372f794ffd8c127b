import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"key": ["a", None, "a", "b", None], "n": [4, 1, 2, 7, 3]})
NEW = pl.DataFrame({"key": ["c", "a"], "n": [9, 9]})
STEP = fk.Aggregate("key", pl.col("n").mean(), rows=pl.len(), last=pl.col("n").last())


def test_rows_get_their_group_and_a_new_key_the_empty_one(build_frames):
    built = build_frames({"g": STEP}, TRAIN, NEW)
    a, null, b = (3, 2, 2), (2, 2, 3), (7, 1, 7)
    assert built["train"].table("g").rows() == [a, null, a, b, null]
    assert built["test"].table("g").rows() == [(None, 0, None), a]


def test_fit_on_widens_the_groups(build_frames):
    built = build_frames({"g": STEP}, TRAIN, NEW, fit_on=["train", "test"])
    assert built["test"].table("g").rows() == [(9, 1, 9), (5, 3, 9)]


def test_an_edited_aggregation_is_rebuilt(build_frames):
    for aggregation, expected in [(pl.col("n").min(), 2), (pl.col("n").max(), 4)]:
        built = build_frames({"g": fk.Aggregate("key", aggregation)}, TRAIN)
        assert built["train"].table("g")["n"][0] == expected


@pytest.mark.parametrize(
    ("aggregation", "message"),
    [(pl.col("n") == pl.col("n").max(), r"fk\.Copies"), (pl.col("y").mean(), "leak")],
)
def test_misuse(build_frames, aggregation, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        build_frames({"g": fk.Aggregate("key", aggregation)}, TRAIN.with_columns(y=1))
