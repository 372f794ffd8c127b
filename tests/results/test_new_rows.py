"""`transform` on a loaded build: whose code and state it uses, and how it reads rows."""

import shutil
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import featurekit as fk

WORDS = '{"words": fk.Tfidf("text", min_df=fk.param("least", 1)), "twice": pl.col("n") * 2}'
ROW = {"text": "my town", "n": 2}


def words(features):
    return features.transform(ROW).top_terms("words", 0)["term"].sort().to_list()


def test_a_loaded_build_applies_its_own_state_whatever_became_of_the_data(tickets):
    tickets.recipe(WORDS)
    first = tickets.build()
    expected = first.transform(ROW).matrix("words").toarray().tolist()
    tickets.edit("train.csv", "my card", "aaa card")
    assert words(tickets.build()) == ["town"]
    for name in ("train.csv", "test.csv"):
        Path(name).unlink()
    tickets.edit("recipe.py", '"twice"', '"added": pl.col("n") + 1, "twice"')
    assert fk.load(first.id).transform(ROW).matrix("words").toarray().tolist() == expected


def test_a_recipe_that_reads_its_rows_at_the_top_does_not_read_them_again(tickets):
    before = 'df = pl.read_csv("train.csv")\nprint(df.head())\nsplits = {"train": df.head(9)}'
    tickets.recipe(WORDS, before, splits="splits")
    built = tickets.build()
    Path("train.csv").unlink()
    assert words(fk.load(built.id)) == ["my", "town"]


def test_a_constant_made_from_the_rows_must_still_be_the_same(tickets):
    tickets.recipe('{"f": pl.col("n") - TOP}', 'TOP = pl.read_csv("train.csv")["n"].max()')
    built = tickets.build()
    assert fk.load(built.id).transform(ROW).table("f").item() == -9
    tickets.edit("train.csv", "town,11,", "town,50,")
    with pytest.raises(fk.FeaturekitError, match='"f" no longer has the key'):
        fk.load(built.id).transform(ROW)


@pytest.mark.parametrize(
    ("old", "new"), [("* 2", "* 3"), ('"text"', '"code"'), ('"twice"', '"other"')]
)
def test_changed_code_is_refused_with_the_ways_on(tickets, old, new):
    shutil.copy(tickets.recipe(WORDS), "before.py")
    built = tickets.build()
    tickets.edit("recipe.py", old, new)
    with pytest.raises(fk.FeaturekitError, match=r"recipe=FILE.*build again.*features\.save"):
        fk.load(built.id).transform(ROW)
    assert fk.load(built.id, recipe="before.py").transform(ROW).table("twice").item() == 4


def test_code_is_never_run_out_of_a_cache(tickets):
    tickets.recipe(WORDS, 'open("ran", "w").close()', file="cache/recipe.py", data='".."')
    built = tickets.build("cache/recipe.py")
    Path("ran").unlink()
    with pytest.raises(fk.FeaturekitError, match="never run out of a cache"):
        fk.load(built.id).transform(ROW)
    assert not Path("ran").exists()


def test_a_build_of_the_first_release_says_how_to_go_on(project):
    shutil.copytree(Path(__file__).parents[1] / "store/format_1", project.cache)
    with pytest.raises(fk.FeaturekitError, match="Build it again"):
        fk.load("stored").transform(ROW)


def test_only_needs_just_its_own_columns(tickets):
    tickets.recipe(WORDS)
    features = tickets.build()
    assert features.transform({"n": [1, 2]}, only="twice").names == ["twice"]
    with pytest.raises(fk.FeaturekitError, match='no column "text"'):
        features.transform({"n": [1, 2]})


def test_a_trial_is_found_by_its_parameters_and_shows_them(tickets):
    tickets.recipe(WORDS, 'fk.param("pair", (1, 1))')
    trials = {least: tickets.build(params={"least": str(least)}) for least in (1, 2, 3)}
    other = tickets.build(params={"least": 2, "pair": "1,2"})
    assert trials[2] == trials[3] == other != trials[1]  # Their values are the same.
    assert fk.load("recipe", params={}) == fk.load("recipe", params={"least": 1}) == trials[1]
    assert "parameters: pair=(1, 1), least=2" in repr(fk.load("recipe", params={"least": 2}))
    assert "data: ." in repr(trials[1])
    for least, trial in trials.items():
        found = fk.load("recipe", params={"least": least})
        assert (found, words(found)) == (trial, ["my", "town"])
    assert words(fk.load("recipe", params={"least": "2", "pair": [1, 2]})) == ["my", "town"]
    with pytest.raises(fk.FeaturekitError, match=r"no build.*least=4.*trials are.*least=3"):
        fk.load("recipe", params={"least": 4})
    with pytest.raises(fk.FeaturekitError, match='Did you mean "least"'):
        fk.load("recipe", params={"lest": 1})
    assert tickets.command("gc", "--max-size", "0").code == 0
    with pytest.raises(fk.FeaturekitError, match="no build"):
        fk.load("recipe", params={})


def test_the_sample_never_displaces_real_data(tickets):
    shutil.copytree(tickets.root, "samples/small")
    tickets.edit("samples/small/train.csv", "my card", "sample")
    tickets.recipe(WORDS, data='"samples/small"')
    sample = tickets.build()
    tickets.edit("recipe.py", "* 2", "* 3")
    assert tickets.build() == fk.load("recipe") != sample
    real = tickets.build(data=".")
    assert f"still gives {real.id}" in tickets.command("build", "recipe.py").out
    assert fk.load("recipe") == fk.load("recipe", params={}) == real
    assert "(the sample)" in repr(sample)


def test_replace_changes_only_what_it_is_given(tickets):
    tickets.recipe('{"bad": pl.col("nothing")}', fit_on='["train", "test"]', file="base.py")
    start = "import polars as pl\nfrom base import recipe as base\n"
    tickets.write("more.py", start + 'recipe = base.replace(features={"n2": pl.col("n") * 2})')
    built = tickets.build("more.py")
    assert (built.id.partition("@")[0], built.names) == ("more", ["n2"])
    assert (built["test"].ids.tolist(), len(built["train"].target)) == ([20, 21], 12)
    tickets.write("more.py", start + "recipe = base.replace(id=None)")
    with pytest.raises(fk.FeaturekitError, match=r'base\.py:5: feature "bad"'):
        tickets.build("more.py")
    tickets.write("more.py", start + "recipe = base.replace(feature={})")
    with pytest.raises(fk.FeaturekitError, match=r'more\.py:3.*Did you mean "features"'):
        tickets.build("more.py")


TYPED = pl.DataFrame(
    {
        "code": ["007"],
        "n": [3],
        "x": pl.Series([0.1], dtype=pl.Float32),
        "on": [True],
        "day": [date(2031, 5, 12)],
        "at": pl.Series([datetime(2031, 5, 12, 8, 30)], dtype=pl.Datetime("ms")),
        "tags": [["a", "b"]],
    }
)
AS_JSON = {
    "code": "007",
    "n": 3.0,
    "x": 0.1,
    "on": 1,
    "day": "2031-05-12",
    "at": "2031-05-12 08:30",
}


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    recipe = fk.Recipe(splits={"train": TYPED}, features={"all": fk.Columns(TYPED.columns)})
    built = fk.build(recipe, cache=tmp_path_factory.mktemp("cache"), progress=False)
    return lambda rows: built.transform(rows).table("all")


@pytest.mark.parametrize(
    "rows",
    [
        TYPED.lazy(),
        TYPED.to_pandas().assign(mixed=[object()]),
        TYPED.to_pandas().set_index("code"),
        TYPED.to_pandas().to_dict("records"),
        TYPED.rename(str.upper),
        TYPED.to_dicts(),
        TYPED.row(0, named=True),
        TYPED.to_dict(as_series=False),
        TYPED.to_dict(),
        AS_JSON | {"tags": ["a", "b"]},
        AS_JSON | {"tags": np.array(["a", "b"]), "n": " 3 ", "x": "0,1", "on": "TRUE"},
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_rows_in_any_form_get_the_training_types(typed, rows):
    found = typed(rows)
    assert (found.schema, found.rows()) == (TYPED.schema, TYPED.rows())


def test_missing_values_and_no_rows_keep_the_types(typed):
    for missing in (None, float("nan"), pd.NA, pd.NaT):
        found = typed(dict.fromkeys(TYPED.columns, missing))
        assert (found.schema, found.rows()) == (TYPED.schema, [(None,) * TYPED.width])
    assert typed(AS_JSON | {"n": "NA", "tags": []}).select("n", "tags").rows() == [(None, [])]
    assert (typed([]).schema, len(typed([]))) == (TYPED.schema, 0)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"code": 7}, "7 may have been 007"),
        ({"code": True}, "was String"),
        ({"n": 3.5}, 'row 2 has the Float64 "3.5"'),
        ({"n": "three"}, 'row 2 has the String "three"'),
        ({"on": 2}, "was Boolean"),
        ({"day": "12/05/2031"}, "was Date"),
        ({"day": "2031-05-12 08:00"}, "was Date"),
        ({"at": "2031-05-12T08:30+02:00"}, "was Datetime"),
        ({"tags": "a"}, "row 2 has a str"),
        ({"code": "\ud83d"}, "row 2 has half of a surrogate"),
    ],
    ids=str,
)
def test_a_value_that_cannot_get_its_type_back_is_an_error(typed, change, said):
    good = AS_JSON | {"tags": ["a"]} | ({"code": None} if "code" in change else {})
    with pytest.raises(fk.FeaturekitError, match=said):
        typed([good, good | change])


def test_a_code_keeps_its_zeros_from_a_file_and_is_refused_without_them(tickets):
    tickets.recipe('{"mean": fk.TargetEncoding("code")}', folds="fk.Folds(2)")
    tickets.edit("train.csv", ",001,0", ",001,1")
    features = tickets.build()
    tickets.write("new.csv", "id,code\n5,001\n")
    new = features.transform(fk.read("new.csv"))
    assert new.ids.tolist() == [5]
    assert new.table("mean").item() == pytest.approx((4 + 10 * 8 / 12) / 14)
    with pytest.raises(fk.FeaturekitError, match='"code" was String'):
        features.transform(pd.read_csv("new.csv"))


def test_prepare_gets_borrowed_state_once(tickets):
    before = """
        class Terms(fk.Step):
            text: fk.Input
            words: fk.Fitted
            version = 1
            def prepare(self, state): return iter(state.of("words")["vocabulary"]["term"])
            def transform(self, rows, terms): return [next(terms)] * len(rows)
    """
    tickets.recipe('{"f": Terms("text", fk.Tfidf("text"))}', before)
    features = tickets.build()
    assert [features.transform(ROW).table("f").item() for _ in range(2)] == ["10", "11"]


def test_nan_stays_a_value_where_the_build_had_it(project):
    rows = pl.DataFrame({"x": [1.0, np.nan], "y": [1.0, None]})
    features = {"all": fk.Columns(pl.col("x", "y").fill_nan(7).fill_null(9))}
    built = fk.build(fk.Recipe(splits={"train": rows}, features=features))
    for given in (rows, rows.to_dicts(), rows.to_pandas(), rows.to_pandas().to_dict("records")):
        assert built.transform(given).table("all").rows() == [(1, 1), (7, 9)]


def test_every_type_is_saved(project):
    rows = TYPED.with_columns(
        zoned=pl.col("at").dt.replace_time_zone("Asia/Tokyo"),
        clock=pl.col("at").dt.time(),
        age=pl.col("at") - pl.col("day"),
        pair=pl.struct("n", "code"),
        vector=pl.concat_arr("x", "x"),
        money=pl.col("n").cast(pl.Decimal(9, 2)),
    )
    recipe = fk.Recipe(splits={"train": rows}, features={"all": fk.Columns(rows.columns)})
    fk.build(recipe).save("saved")
    assert fk.restore("saved").transform(rows.to_dicts()).table("all").equals(rows)
