import polars as pl
import pytest

import featurekit as fk

TRAIN = pl.DataFrame({"text": ["a", "b", "a", None], "at": [30, 20, 10, 40]})
TEST = pl.DataFrame({"text": ["a", None, "c"], "at": [25, 50, 60]})


def counts(split):
    return split.table("c").select("copies", "earlier", "later").rows()


def test_source_order_runs_through_the_fitted_splits(build_frames):
    built = build_frames({"c": fk.Copies("text")}, TRAIN, TEST, fit_on=["train", "test"])
    assert counts(built["train"]) == [(3, 0, 2), (1, 0, 0), (3, 1, 1), (2, 0, 1)]
    assert counts(built["test"]) == [(3, 2, 0), (2, 1, 0), (1, 0, 0)]
    assert built["train"].table("c")["is_first"].to_list() == [True, True, False, True]
    assert built["train"].table("c")["is_last"].to_list() == [False, True, False, False]


def test_an_unseen_row_is_one_more_copy(build_frames):
    built = build_frames({"c": fk.Copies("text")}, TRAIN, TEST)
    assert counts(built["test"]) == [(3, 2, 0), (2, 1, 0), (1, 0, 0)]


def test_an_order_places_unseen_rows_and_recognises_fitted_ones(build_frames):
    built = build_frames({"c": fk.Copies("text", order="at")}, TRAIN, TEST)
    assert counts(built["train"]) == [(2, 1, 0), (1, 0, 0), (2, 0, 1), (1, 0, 0)]
    assert counts(built["test"]) == [(3, 1, 1), (2, 1, 0), (1, 0, 0)]
    assert counts(built.transform(TRAIN)) == counts(built["train"])


def test_a_null_order_is_refused(build_frames):
    with pytest.raises(fk.FeaturekitError, match="1 are null"):
        build_frames({"c": fk.Copies("at", order="text")}, TRAIN)


def test_new_rows_among_many_copies_need_an_order(build_frames):
    crowded = pl.DataFrame({"text": ["a", "b"] * 100})
    with pytest.raises(fk.FeaturekitError, match=r"99% of the fitted rows .* order="):
        build_frames({"c": fk.Copies("text")}, crowded, TEST)
    built = build_frames({"c": fk.Copies("text")}, crowded, TEST, fit_on=["train", "test"])
    assert counts(built["test"])[0] == (101, 100, 0)
