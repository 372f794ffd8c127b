from datetime import datetime

import polars as pl
import pytest

import featurekit as fk

ROWS = pl.DataFrame({"n": [1, 2, 3]})
PAIR = pl.concat_list("n", pl.col("n") * 2)
VECTOR = PAIR.list.to_array(2)


def but_second(value):
    return pl.when(pl.col("n") != 2).then(value)


COLUMNS = {
    "list": but_second(PAIR),
    "vector": but_second(VECTOR),
    "whole vector": VECTOR,
    "struct": but_second(pl.struct(pair=PAIR, vector=VECTOR)),
    "field": pl.struct(pair=but_second(PAIR), vector=but_second(VECTOR)),
    "category": pl.col("n").cast(pl.String).cast(pl.Enum(["3", "2", "1"])),
    "time": pl.lit(datetime(2020, 1, 2)).dt.replace_time_zone("Asia/Tokyo") + pl.duration(days="n"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_with_its_type_and_its_nulls(tmp_path, name):
    recipe = fk.Recipe(splits={"train": ROWS}, features={"f": COLUMNS[name]})
    found = fk.build(recipe, cache=tmp_path, progress=False)["train"].table("f")
    expected = ROWS.select(f=COLUMNS[name])
    assert found.dtypes == expected.dtypes
    assert found.rows() == expected.rows()
