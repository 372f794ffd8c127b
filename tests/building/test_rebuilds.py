"""What a change of data or of a definition rebuilds, and what it leaves alone."""

import os
import shutil

import numpy as np
import polars as pl
import pytest

import featurekit as fk

STEPS = """
    class Centred(fk.Step):
        n: fk.Input
        scale: float = 1
        def fit(self, rows): return {"mean": rows["n"].mean()}
        def transform(self, rows, state): return (rows["n"] - state["mean"]) * self.scale

    class Prior(fk.Step):
        n: fk.Input
        supervised = True
        def fit(self, rows): return {"prior": rows.target.mean()}
        def transform(self, rows, state): return [state["prior"]] * len(rows)
"""
FEATURES = """{
    "lower": pl.col("text").str.to_lowercase(),
    "length": pl.col("lower").str.len_chars(),
    "centred": Centred("n"),
    "prior": Prior("n"),
}"""
ALL = {"lower", "length", "centred", "prior"}


@pytest.fixture
def built(project):
    project.recipe(FEATURES, STEPS, folds="fk.Folds(2)")
    assert project.rebuilt() == ALL
    assert project.values("centred") == [7, 17]
    return project


def computed(project, name):
    return project.features.outcome.features[name].computed


def test_one_cell_of_a_large_file_with_its_size_and_time_kept(project, monkeypatch):
    monkeypatch.setattr("featurekit.store.stamps._SETTLING_NS", 0)
    monkeypatch.setattr("featurekit.keys.inputs._ALWAYS_HASHED", 0)
    rows = "".join(f"{i},{'word ' * 20},7,0\n" for i in range(20_000))
    path = project.write("train.csv", f"id,text,n,label\n{rows}")
    project.recipe('{"twice": pl.col("n") * 2, "length": pl.col("text").str.len_chars()}')
    project.build()
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b",7,0\n10001,") + 1)
        file.write(b"8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(fk.FeaturekitError, match=r"train\.csv changed"):
        fk.load("recipe")
    assert project.rebuilt() == {"twice"}
    assert project.values("twice", "train")[9_999:10_002] == [14, 16, 14]


def test_permuted_rows(built):
    built.write("test.csv", "id,text,n\n6,e,20\n5,c a,10\n")
    assert built.rebuilt() == ALL
    assert built.values("centred") == [17, 7]
    assert built.features["test"].ids.tolist() == [6, 5]


def test_a_dtype(project):
    project.recipe(
        '{"same": pl.col("n")}', splits='{"test": fk.read("a.parquet")}', id=None, target=None
    )
    for value in (1, "1", 1.0, True):
        pl.DataFrame({"n": [value]}).write_parquet("a.parquet")
        assert project.rebuilt() == {"same"}
        assert list(map(repr, project.values("same"))) == [repr(value)]


def test_a_parameter(built):
    built.edit("recipe.py", 'Centred("n")', 'Centred("n", scale=2)')
    assert built.rebuilt() == {"centred"}
    assert built.values("centred") == [14, 34]
    assert built.reasons("centred") == ["scale 1 → 2"]


def test_a_method_of_a_step_or_of_its_base_class(built):
    built.edit("recipe.py", "\nrecipe =", "class Child(Centred): pass\nrecipe =")
    built.edit("recipe.py", 'Centred("n")', 'Child("n")')
    built.build()
    built.edit("recipe.py", '["n"].mean()', '["n"].max()')
    assert built.rebuilt() == {"centred"}
    assert built.values("centred") == [4, 14]
    assert built.reasons("centred") == ["recipe.py, Centred.fit changed"]


def test_fit_on(built):
    built.edit("recipe.py", "    id=", '    fit_on=["test", "train"], id=')
    assert built.rebuilt() == {"centred"}
    assert built.values("centred") == [3, 13]
    assert "fit_on train → train, test" in built.reasons("centred")


def test_only_labels(built):
    built.edit("train.csv", "d,3,0", "d,3,1")
    assert built.rebuilt() == {"prior"}
    assert built.values("prior") == [0.75, 0.75]
    assert built.features["train"].target.tolist() == [0, 1, 1, 1]


def test_only_the_test_file(built):
    built.edit("test.csv", "20", "30")
    assert built.rebuilt() == {"centred", "prior"}
    assert computed(built, "centred") == computed(built, "prior") == ["test"]
    assert built.values("centred") == [7, 27]
    assert built.reasons("centred") == ["n changed in test"]


def test_an_upstream_edit_that_gives_the_same_column_stops_there(built):
    first = built.features.id
    built.edit("recipe.py", "to_lowercase()", "to_uppercase().str.to_lowercase()")
    assert built.rebuilt() == {"lower"}
    assert built.values("length") == [3, 1]
    assert built.features.id == first


def test_renamed_and_reordered_features(built):
    features = """{
        "p": Prior("n"),
        "c": Centred("n"),
        "size": pl.col("small").str.len_chars(),
        "small": pl.col("text").str.to_lowercase(),
    }"""
    built.recipe(features, STEPS, folds="fk.Folds(2)")
    assert built.rebuilt() == set()
    assert built.features["test"].table("size", "c").rows() == [(3, 7), (1, 17)]


def test_a_renamed_input_rebuilds_only_a_step_that_can_see_its_name(project):
    steps = (
        """
        class Copy(fk.Step):
            parts: fk.Input
            def transform(self, rows, state): return rows.table("parts")
    """,
        """
        class Total(fk.Step):
            parts: fk.Input
            def transform(self, rows, state): return rows.numbers("parts").sum(axis=1)
    """,
    )
    features = '{"old": pl.col("n") * 2, "copy": Copy("old"), "total": Total(["old", "n"])}'
    project.recipe(features, "".join(steps))
    project.build()
    project.edit("recipe.py", '"old"', '"new"')
    assert project.rebuilt() == {"copy"}
    assert project.features["test"].table("copy").columns == ["new"]
    assert project.values("total") == [30, 60]


@pytest.mark.parametrize("change", ["line ends", "parquet", "unused column"])
def test_the_same_rows_saved_in_another_way(built, change):
    first = built.features.id
    if change == "line ends":
        built.edit("train.csv", "\n", "\r\n")
    elif change == "parquet":
        pl.read_csv("train.csv").write_parquet("train.parquet", row_group_size=1)
        built.edit("recipe.py", "train.csv", "train.parquet")
    else:
        pl.read_csv("train.csv").select(pl.lit("x").alias("new"), pl.all()).write_csv("train.csv")
    assert built.rebuilt() == set()
    assert built.features.id == first


def test_moved_project_data_and_cache(built, tmp_path):
    first = built.features.id
    moved = shutil.copytree(built.root, tmp_path / "moved")
    (tmp_path / "data").mkdir()
    for name in ("train.csv", "test.csv"):
        shutil.move(moved / name, tmp_path / "data")
    cache = shutil.move(moved / "cache", tmp_path / "elsewhere")
    assert built.rebuilt(moved / "recipe.py", data=tmp_path / "data", cache=cache) == set()
    assert built.features.id == first


def test_two_recipes_store_a_shared_feature_once(built):
    objects = set((built.cache / "objects").iterdir())
    built.recipe('{"mine": Centred("n")}', STEPS, file="second.py")
    assert built.rebuilt("second.py") == set()
    assert built.values("mine") == [7, 17]
    assert set((built.cache / "objects").iterdir()) == objects


def test_a_set_in_an_expression_has_no_order(project):
    project.recipe('{"known": pl.col("text").is_in(["e", "x", "y"])}')
    project.build()
    project.edit("recipe.py", '["e", "x", "y"]', '{"y", "e", "x"}')
    assert project.rebuilt() == set()
    project.edit("recipe.py", '"e"', '"c a"')
    assert project.rebuilt() == {"known"}
    assert project.values("known") == [True, False]


def test_appended_rows_reuse_the_blocks_before_them(project, monkeypatch):
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 2)
    before = """
        class Twice(fk.Step):
            n: fk.Input
            def transform(self, rows, state):
                with open("seen.log", "a") as log: print(*rows["n"], file=log)
                return rows["n"] * 2
    """
    project.recipe('{"twice": Twice("n")}', before)
    project.build()
    log = project.write("seen.log", "")
    project.edit("test.csv", "20\n", "20\n7,f,30\n")
    assert project.rebuilt() == {"twice"}
    assert project.values("twice") == [20, 40, 60]
    # Each split's first rows are tried again, backwards and with one twice.
    assert log.read_text().splitlines() == ["2 1 2", "30", "20 10 20"]


def test_empty_caches_get_the_same_bytes_with_one_thread_or_two(project):
    random = np.random.default_rng(0)
    numbers = pl.Series(random.integers(1000, size=70_000))
    table = pl.DataFrame({"text": "Row " + numbers.cast(str), "n": numbers, "label": numbers % 2})
    table.with_row_index("id").write_csv("train.csv")
    project.recipe(FEATURES, STEPS)
    stores = []
    for count in ("1", "2"):
        command = ("-m", "featurekit", "build", "recipe.py", "--cache", count)
        assert project.python(*command, POLARS_MAX_THREADS=count, PYTHONHASHSEED=count).code == 0
        paths = (project.root / count).glob("[obe]*/*")  # objects, builds, entries
        stores.append({path.name: path.read_bytes() for path in paths})
    assert len(stores[0]) > 20
    assert stores[0] == stores[1]
