import json

import pandas as pd
import pytest
from scipy import sparse

FEATURES = """{
    "lower": pl.col("text").str.to_lowercase(),
    "words": fk.Counts("text", analyzer="char"),
    "sizes": fk.Columns(twice=pl.col("n") * 2),
}"""


@pytest.fixture
def built(project):
    project.recipe(FEATURES, folds="fk.Folds(2)")
    return project.build()


def test_the_files_open_without_featurekit(project, built):
    assert project.command("export", "recipe", "out").code == 0
    out = project.root / "out"

    def table(name):
        return pd.read_parquet(out / f"{name}.parquet").to_dict("list")

    assert table("train") == {"id": [1, 2, 3, 4], "label": [0, 1, 0, 1]}
    assert table("test") == {"id": [5, 6]}
    assert table("test_lower") == {"lower": ["c a", "e"]}
    assert table("test_sizes") == {"twice": [20, 40]}
    assert table("words_columns") == {"name": [" ", "a", "b", "c", "d"]}
    assert table("words_vocabulary")["count"] == [5, 3, 2, 2, 2]
    assert sorted(table("train_folds")["repeat_0"]) == [0, 0, 1, 1]
    assert sparse.load_npz(out / "test_words.npz").toarray().tolist() == [[1, 1, 0, 1, 0], [0] * 5]
    index = json.loads((out / "contents.json").read_text())
    assert index["build"] == built.id
    assert {*index["files"], "contents.json"} == {path.name for path in out.iterdir()}


def test_the_files_are_copies(project, built):
    project.command("export", built.id, "out")
    (project.root / "out/test_words.npz").write_bytes(b"")
    assert project.command("verify").code == 0


def test_nothing_is_overwritten(project, built):
    mine = project.write("out/test.parquet", "mine")
    assert "test.parquet exists already" in project.command("export", "recipe", "out").err
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


def test_a_stale_build_is_refused(project, built):
    project.edit("train.csv", "b a", "b b")
    assert "changed after" in project.command("export", "recipe", "out").err


def test_any_feature_name_gives_a_file_of_its_own_inside_the_folder(project):
    names = ["../../up", "up", "UP", "a:b", "folds"]
    project.recipe(
        f'{{name: pl.col("n") + n for n, name in enumerate({names})}}', folds="fk.Folds(2)"
    )
    project.build()
    files = project.command("export", "recipe", "out", "--json").json["files"]
    assert len({name.casefold() for name in files}) == len(files) == 3 + 2 * len(names)
    tables = [pd.read_parquet(path) for path in project.root.glob("out/test_*")]
    assert {t.columns[0]: t.iloc[0, 0] for t in tables} == {k: 10 + n for n, k in enumerate(names)}
