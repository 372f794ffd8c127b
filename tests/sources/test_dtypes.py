import math

import polars as pl
import pytest

import featurekit as fk


def column(files, cells, role):
    name = files.write("cell;text\n" + "".join(f"{cell};a\n" for cell in cells))
    roles = {"id": None, "target": None} | ({role: "cell"} if role != "feature" else {})
    rows = files.rows(fk.read(name), ["cell" if role == "feature" else "text"], **roles)
    return [row[0 if role == "id" else -1] for row in rows]


@pytest.mark.parametrize(
    ("role", "cells", "expected"),
    [
        ("id", ["12", "-3"], [12, -3]),
        ("id", ["00123", "123"], None),
        ("id", ["12345678901234567890", "1"], None),
        ("id", ["1e5", "1.0", "+1"], None),
        ("target", ["+1", " -1"], [1, -1]),
        ("target", ["1,0", "0,0"], [1, 0]),
        ("target", ["0.5", "2"], [0.5, 2.0]),
        ("target", ["True", "FALSE"], [True, False]),
        ("target", ["NA", "EU ", "None"], ["NA", "EU", "None"]),
        ("feature", ["1", "", "NA", "#DIV/0!"], [1, None, None, None]),
        ("feature", ["1,5", "2e3", "inf"], [1.5, 2000.0, math.inf]),
        ("feature", ["1,234", "5"], None),
        ("feature", ["01234", "12345"], None),
        ("feature", [" 42", "NA", "an answer"], None),
    ],
)
def test_cells_mean_what_they_say_or_stay_as_written(files, role, cells, expected):
    assert repr(column(files, cells, role)) == repr(expected or cells)


def test_a_column_has_one_type_in_all_splits(files):
    train = fk.read(files.write("id,n,label\n1,1,0\n", "train.csv"))
    test = pl.DataFrame({"id": ["x"], "n": [2.5]})
    features = files.build(train, ["n"], test=test)
    assert features["train"].ids.tolist() == ["1"]
    assert features["train"].table("columns").schema == {"n": pl.Float64}


def test_the_build_names_the_cell_that_keeps_numbers_text(files):
    name = files.write("id,n,label\n1,10,0\n2,about 5,1\n3,12,0\n")
    notes = files.build(fk.read(name), ["n"]).outcome.sources
    assert notes[1] == '"n" is text, because line 3 of data.csv has "about 5"'
