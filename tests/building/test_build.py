"""What a build and a load give with no option set."""

import shutil

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import featurekit as fk

LETTERS = """
    from scipy import sparse
    class Letters(fk.Step):
        text: fk.Input
        def fit(self, rows): return {"seen": sorted(set("".join(rows.text().drop_nulls())) - {" "})}
        def column_names(self, state): return state["seen"]
        def transform(self, rows, state):
            counts = [[(t or "").count(c) for c in state["seen"]] for t in rows.text()]
            return sparse.csr_matrix(counts)
"""


def test_a_build_loads_back_by_name_and_by_the_start_of_its_id(project):
    project.recipe('{"twice": pl.col("n") * 2}')
    built = project.build()
    for loaded in (fk.load("recipe"), fk.load(built.id[:-6])):
        assert loaded.id == built.id
        assert loaded["test"].table("twice")["twice"].to_list() == [20, 40]


def test_rows_keep_their_order_and_empty_texts_their_row(project, monkeypatch):
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 2)
    project.write("train.csv", "id,label\n009,0\n001,1\n005,0\n003,1\n002,0\n")
    project.write("texts.csv", 'id,text\n001,\n002,NA\n003," "\n005,""\n009,AAN\n')
    splits = '{"train": fk.read("train.csv").join(fk.read("texts.csv"), on="id")}'
    project.recipe('{"letters": Letters("text")}', LETTERS, splits=splits)
    train = project.build()["train"]
    assert train.ids.tolist() == ["009", "001", "005", "003", "002"]
    assert train.matrix("letters").toarray().tolist() == [[2, 1], [0, 0], [0, 0], [0, 0], [1, 1]]


@pytest.mark.parametrize(("fit_on", "seen"), [(None, "Aabcd"), (["train", "test"], "Aabcde")])
def test_state_is_learned_from_train_unless_fit_on_says_otherwise(project, fit_on, seen):
    project.recipe('{"letters": Letters("text")}', LETTERS, fit_on=fit_on)
    features = project.build()
    assert features.feature_names("letters") == list(seen)
    new = features.transform(pl.read_csv("test.csv")).matrix("letters")
    assert np.array_equal(new.toarray(), features["test"].matrix("letters").toarray())


def test_a_loaded_matrix_is_mapped_and_editing_it_leaves_the_cache_alone(project):
    project.recipe('{"letters": Letters("text")}', LETTERS)
    stored = project.build().manifest.features["letters"].outputs["test"]
    matrix = fk.load("recipe")["test"].matrix("letters")
    for array in (matrix.data, matrix.indices):
        while isinstance(array.base, np.ndarray):
            array = array.base
        assert isinstance(array, np.memmap)
    matrix.data[:] = 9
    expected = [[0, 1, 0, 1, 0], [0] * 5]
    assert fk.load("recipe")["test"].matrix("letters").toarray().tolist() == expected
    assert sparse.load_npz(project.cache / "objects" / stored.file).toarray().tolist() == expected


def test_load_needs_no_recipe_no_data_and_no_heavy_library(project):
    project.recipe('{"letters": Letters("text")}', LETTERS)
    project.build()
    for name in ("recipe.py", "train.csv", "test.csv"):
        (project.root / name).unlink()
    code = """if True:
        import sys, featurekit as fk
        print(fk.load("recipe")["test"].matrix("letters").sum())
        print(*{"numba", "nltk", "sklearn", "pandas", "filelock"} & sys.modules.keys())
    """
    assert project.python("-c", code).out.split() == ["2.0"]


@pytest.mark.parametrize("file", ["recipe.py", "helpers.py", "train.csv"])
def test_load_by_name_refuses_a_stale_build_and_names_both_ways_out(project, file):
    project.write("helpers.py", "FACTOR = 2\n")
    project.recipe('{"times": pl.col("n") * FACTOR}', "from helpers import FACTOR")
    built = project.build()
    project.edit(file, "\n", "\r\n")
    with pytest.raises(fk.FeaturekitError, match=f"{file} changed.*featurekit build.*{built.id}"):
        fk.load("recipe")
    assert fk.load(built.id) == built


def test_load_notices_data_that_the_recipe_read_with_polars(project):
    project.recipe('{"n": pl.col("n")}', splits='{"train": pl.scan_csv("train.csv")}')
    project.build()
    project.edit("train.csv", "d,3", "d,4")
    with pytest.raises(fk.FeaturekitError, match=r"train\.csv changed"):
        fk.load("recipe")
    assert project.rebuilt() == {"n"}
    assert project.values("n", "train") == [1, 2, 4, 6]


def test_a_copied_project_is_checked_against_its_own_files(project, tmp_path, monkeypatch):
    project.recipe('{"twice": pl.col("n") * 2}')
    built = project.build()
    copy = shutil.copytree(project.root, tmp_path / "copy")
    project.edit("train.csv", "d,3", "d,4")
    (copy / "notebooks").mkdir()
    monkeypatch.chdir(copy / "notebooks")
    assert fk.load("recipe") == built


def test_parameters_take_the_type_of_their_default(project):
    before = 'k, on, pair = fk.param("k", 2), fk.param("on", True), fk.param("pair", (0, 0))'
    project.recipe('{"f": pl.col("n") * k + on + pair[1]}', before)
    project.rebuilt(params={"k": "3", "on": "no", "pair": "1,5"})
    assert project.values("f") == [35, 65]


def test_a_build_of_some_features_does_not_become_the_latest(project):
    project.recipe('{"a": pl.col("n") + 1, "b": pl.col("a") + 1, "c": pl.col("n") + 3}')
    assert project.rebuilt(only="b") == {"a", "b"}
    with pytest.raises(fk.FeaturekitError, match="no build"):
        fk.load("recipe")
    assert project.rebuilt() == {"c"}
