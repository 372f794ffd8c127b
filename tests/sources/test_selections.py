import hashlib
import random
from datetime import date

import polars as pl
import pytest

import featurekit as fk

SHARES = {"train": 0.6, "valid": 0.1, "test": 0.3}


def ids(files, splits, id="id"):
    built = files.build(**splits, id=id, target=None)
    return {name: built[name].ids.tolist() for name in splits}


def posts(numbers):
    return "id,text,author\n" + "".join(f"{n},post {n},{n % 40}\n" for n in numbers)


def test_a_filter_sees_types_and_comes_before_the_checks(files):
    content = "id,text,stars,label\n1,a,10,1\n1,again,9,0\n2,b,n/a,1\n3,c,2,?\n4,d,9,\n5,e,9,0\n"
    source = fk.read(files.write(content)).filter(pl.col("stars") > 8)
    with pytest.raises(fk.FeaturekitError, match=r"on line 2 of data\.csv and line 3"):
        files.rows(source)
    source = source.filter(pl.col("id").is_first_distinct())
    with pytest.raises(fk.FeaturekitError, match=r"line 6 of data\.csv has no label"):
        files.rows(source)
    assert files.rows(source.filter(pl.col("label").is_not_null())) == [(1, "a", 1), (5, "e", 0)]


def test_another_filter_gives_other_rows(files):
    rows = fk.read(pl.DataFrame({"id": [1, 2], "text": ["a", "b"], "label": [0, 1]}))
    assert [files.rows(rows.filter(pl.col("id") == n))[0][1] for n in (1, 2)] == ["a", "b"]


def test_filters_and_joins_apply_in_their_order(files):
    rows = fk.read(files.write("id,label\n1,0\n2,1\n3,1\n"))
    texts = fk.read(files.write("id,text\n1,a\n2,b\n", "texts.csv"))
    source = rows.filter(pl.col("id") < 3).join(texts, on="id").filter(pl.col("text") == "b")
    assert files.rows(source) == [(2, "b", 1)]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (pl.col("txet") == "a", 'filter reads "txet".*Did you mean "text"'),
        (pl.col("text") > 3, 'filter failed.*"text" is String'),
        (pl.col("id"), "must give true or false"),
        (pl.col("id") > 9, "no rows to learn from"),
        (pl.all().is_null(), "names its columns"),
    ],
)
def test_a_bad_filter_is_refused(files, condition, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        files.rows(fk.read(files.write("id,text,label\n1,a,0\n")).filter(condition))


def test_a_row_keeps_its_share_as_the_file_grows_and_is_shuffled(files):
    def place(key):  # The rule in docs/reading.md, which no release may change.
        return int(hashlib.blake2b(f"0 {key}".encode(), digest_size=6).hexdigest(), 16) / 2**48

    for numbers in (range(100), random.Random(0).sample(range(1000), 1000)):
        assert ids(files, fk.read(files.write(posts(numbers))).split(SHARES)) == {
            "train": [n for n in numbers if place(n) < 0.6],
            "valid": [n for n in numbers if 0.6 <= place(n) < 0.7],
            "test": [n for n in numbers if place(n) >= 0.7],
        }


def test_a_group_stays_in_one_split_whatever_its_type(files):
    source = fk.read(files.write(posts(range(400))))
    splits = ids(files, source.split(SHARES, by="author"))
    authors = [{n % 40 for n in rows} for rows in splits.values()]
    assert sum(map(len, authors)) == 40 and sum(map(len, splits.values())) == 400
    floats = fk.read(pl.read_csv("data.csv").cast({"author": pl.Float64}))
    assert ids(files, floats.split(SHARES, by="author")) == splits
    assert ids(files, source.split(SHARES, by="author", seed=1)) != splits


def test_a_split_by_time_begins_at_its_moment(files):
    times = ["2024-05-31 23:59:59", "2024-06-01", "2024-06-01T01:00+02:00", "2025-01-01"]
    content = "id,text,at\n" + "".join(f"{n},a,{at}\n" for n, at in enumerate(times))
    source = fk.read(files.write(content))
    for start in ("2024-06-01", date(2024, 6, 1)):
        splits = source.split({"train": None, "test": start}, time="at")
        assert ids(files, splits) == {"train": [0, 2], "test": [1, 3]}
    by_number = source.split({"train": 1, "test": 3}, time="id")
    assert ids(files, by_number) == {"train": [1, 2], "test": [3]}
    files.write(f"{content}4,a,01/02/2024\n")
    with pytest.raises(fk.FeaturekitError, match=r'line 6 of data\.csv has "01/02/2024"'):
        ids(files, splits)


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ({"train": 80, "test": 20}, {}, "add up to 1"),
        ({"train": 0.8, "test": 0.2}, {"time": "id"}, "rising order"),
        ({"train": None, "test": "June"}, {"time": "id"}, "rising order"),
        (SHARES, {}, "needs by="),
    ],
)
def test_a_bad_split_is_refused(files, parts, options, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        ids(files, fk.read(files.write(posts(range(9)))).split(parts, **options), id=None)


def test_a_filter_that_reads_a_file_follows_it(project):
    allowed = """
    from pathlib import Path
    def allowed(text): return text != Path("banned.txt").read_text()
    """
    kept = 'pl.col("text").map_elements(allowed, return_dtype=pl.Boolean)'
    splits = f'{{"train": fk.read("train.csv").filter({kept})}}'
    project.recipe('{"n": pl.col("n")}', allowed, splits=splits)
    for banned, left in {"d": [1, 2, 6], "b a": [2, 3, 6]}.items():
        project.write("banned.txt", banned)
        assert project.rebuilt() == {"n"}
        assert project.values("n", "train") == left
    assert project.rebuilt() == set()
