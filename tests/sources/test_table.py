"""Joins, frames and rows from outside."""

import pandas as pd
import polars as pl
import pytest

import featurekit as fk

LABELS = "id;label\n3;1\n1;0\n"
FRAME = pl.DataFrame({"id": [3, 1], "text": ["c", None], "label": [1, 0]})


def joined(files, texts, labels=LABELS):
    return fk.read(files.write(labels, "labels.csv")).join(fk.read(files.write(texts)), on="id")


def test_a_join_keeps_order_and_count(files):
    ids = list(range(50_000, 0, -7))
    labels = "id,label\n" + "".join(f"{n},0\n" for n in ids)
    texts = "id,text\n" + "".join(f"{n},t{n}\n" for n in range(50_001))
    assert files.rows(joined(files, texts, labels)) == [(n, f"t{n}", 0) for n in ids]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("id,text\n3,c\n", r'id "1" on line 3 of labels\.csv is not in data\.csv'),
        ("id,text\n3,c\n01,a\n", r'id "1" on line 3 of labels\.csv is not in data\.csv'),
        ("id,text\n3,c\n1,a\n3,d\n", "on line 2 of data.csv and line 4 .* would multiply rows"),
        ("id,text\n3,c\n1,a\n,d\n", "line 4 of data.csv has no key"),
        ("key,text\n3,c\n", 'the join is on "id", which data.csv does not have'),
        ("id,text,label\n3,c,0\n1,a,0\n", 'both .* have a column "label", with different'),
    ],
)
def test_a_join_that_would_lose_or_confuse_rows_is_refused(files, texts, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        files.rows(joined(files, texts))


def test_a_file_joins_a_frame_on_several_keys(files):
    labels = fk.read(files.write("id,part,label\n1,b,0\n2,a,1\n"))
    texts = pl.DataFrame({"id": [2, 1, 1], "part": ["a", "a", "b"], "text": ["x", "y", "z"]})
    assert files.rows(labels.join(texts, on=["id", "part"])) == [(1, "z", 0), (2, "x", 1)]


def test_a_column_is_renamed(files):
    source = fk.read(files.write("id,Body,text,label\n1,kept,lost,0\n")).rename({"Body": "text"})
    assert files.rows(source) == [(1, "kept", 0)]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.cast({"id": pl.UInt8, "text": pl.Categorical, "label": pl.Float32}),
        FRAME.to_pandas(),
        FRAME.to_pandas().set_index("id"),
    ],
)
def test_a_split_may_be_a_frame(files, frame):
    assert files.rows(frame) == [(3, "c", 1), (1, None, 0)]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("train.csv", "goes through fk.read"),
        ([1, 2], "expected a polars or pandas frame"),
        (pd.DataFrame({"text": ["a", 1]}), "values of one type"),
        (FRAME.with_columns(label=float("nan")), "row 1 of the frame has no label"),
    ],
)
def test_what_cannot_be_a_split_is_refused(files, split, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        files.rows(split)


def test_a_name_that_polars_takes_for_a_pattern_gets_brackets(files):
    source = fk.read(files.write("*,^t.*$,text\na,b,c\n"))
    assert files.rows(source, ["(*)", "(^t.*$)"], id=None, target=None) == [(0, "a", "b")]


def test_rows_without_an_id_are_numbered(files):
    assert files.rows(FRAME, id=None) == [(0, "c", 1), (1, None, 0)]


def test_a_test_split_needs_neither_labels_nor_rows(files):
    blank = fk.read(files.write("id,text,label\n1,a,\n"))
    empty = fk.read(files.write("id,text\n", "empty.csv"))
    features = files.build(FRAME, test=blank, later=empty)
    assert (len(features["test"]), features["test"].target) == (1, None)
    assert len(features["later"]) == 0


def test_rows_from_outside_follow_with_ids_of_their_own(files):
    outside = fk.read(files.write("x\ny\n", "more.txt"))
    source = fk.read(files.write("id,text,label\n1,a,1\n")).extend(outside, label=0)
    assert files.rows(source) == [(1, "a", 1), (-1, "x", 0), (-2, "y", 0)]
    assert files.build(source)["train"].extra.tolist() == [False, True, True]
    with pytest.raises(fk.FeaturekitError, match="only the training split"):
        files.build(FRAME, test=source)
