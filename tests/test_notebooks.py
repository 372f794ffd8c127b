import shutil
from pathlib import Path

import nbformat
import numpy as np
import polars as pl
import pytest
from nbclient import NotebookClient

import featurekit as fk

ROOT = Path(__file__).parents[1]
TAG = "<img src=x>\x1b[2J"


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    rows = pl.DataFrame({"text": ["good good film", "a bad film"] * 20, "label": [1, 0] * 20})
    recipe = fk.Recipe(
        splits={"train": rows},
        target="label",
        features={
            "words": fk.Tfidf("text"),
            "sizes": fk.Columns(length=pl.col("text").str.len_chars()),
            TAG: pl.col("text").str.to_uppercase(),
        },
    )
    return fk.build(recipe, cache=tmp_path_factory.mktemp("cache"), progress=False)


def test_reprs_say_what_there_is(features):
    words = [" ".join(repr(shown).split()) for shown in (features, features["train"])]
    assert f"Features {features.id}: train (40 rows)" in words[0]
    assert "words Tfidf 40 × 3" in words[0]
    assert "Split train: 40 rows, target label" in words[1]
    assert "words sparse 3 matrix sizes table 1 table" in words[1]
    assert "Split new: 1 rows" in repr(features.transform(pl.DataFrame({"text": ["film"]})))


def test_names_stay_text_in_reprs(features):
    for shown in (features, features["train"]):
        assert r"<img src=x>\x1b[2J" in repr(shown)
        assert r"&lt;img src=x&gt;\x1b[2J" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()


def test_state_reads_as_a_table(features):
    vocabulary = features.state("words", "vocabulary")
    assert vocabulary["term"].to_list() == ["bad", "film", "good"]
    assert vocabulary["idf"].to_list() == pytest.approx(np.log([41 / 21, 1, 41 / 21]) + 1)


def test_top_terms_are_a_rows_largest(features):
    train = features["train"]
    assert train.top_terms("words", 0)["term"].to_list() == ["good", "film"]
    assert train.top_terms("words", -1, count=1)["term"].to_list() == ["bad"]
    with pytest.raises(fk.FeaturekitError, match="no row 40"):
        train.top_terms("words", 40)


def test_tables_go_into_pandas(features):
    assert features["train"].table("sizes").to_pandas()["length"].tolist()[:2] == [14, 10]


@pytest.mark.parametrize("names", [["words"], ["words", "sizes"]])
@pytest.mark.parametrize(
    ("module", "model", "options"),
    [
        ("sklearn.svm", "LinearSVC", {"max_iter": 100_000}),
        ("sklearn.ensemble", "ExtraTreesClassifier", {"n_estimators": 3}),
        ("lightgbm", "LGBMClassifier", {"min_child_samples": 2, "n_jobs": 1, "verbose": -1}),
        ("xgboost", "XGBClassifier", {"n_estimators": 3, "n_jobs": 1}),
    ],
)
def test_matrices_go_straight_into_models(features, names, module, model, options):
    train = features["train"]
    fitted = getattr(pytest.importorskip(module), model)(**options)
    fitted.fit(train.matrix(*names), train.target)
    assert fitted.predict(train.matrix(*names)).tolist() == train.target.tolist()


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_progress(project, monkeypatch):
    shutil.copytree(ROOT / "recipes", project.root / "recipes")
    (project.root / "examples").mkdir()
    monkeypatch.setenv("IPYTHONDIR", str(project.root / "ipython"))
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": "examples"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("words: fit" in output.get("text", "") for output in outputs)
    assert any("<b>Features quiz@" in o.get("data", {}).get("text/html", "") for o in outputs)
    assert fk.load("quiz", "examples/cache").names[0] == "spaced"
