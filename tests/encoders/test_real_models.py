"""These download their models."""

import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import featurekit as fk

pytestmark = pytest.mark.extras

ROOT = Path(__file__).parents[2]
MINI = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = pl.read_csv(ROOT / "recipes/samples/quora/test.csv")["question_text"].to_list()
TEXTS += ["", "  Кто написал «Муму»? \n", "日本語の文です 😀", "A long TEXT, isn’t it? " * 150]


def build(cache, **features):
    recipe = fk.Recipe(splits={"train": pl.DataFrame({"text": TEXTS})}, features=features)
    return fk.build(recipe, cache=cache, progress=False)


@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        (MINI, None),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", None),
        ("intfloat/e5-small-v2", "query: "),
        ("distilbert/distilbert-base-uncased", None),
    ],
)
def test_they_equal_sentence_transformers(tmp_path, model, prefix):
    from sentence_transformers import SentenceTransformer

    steps = {each: fk.Encoder("text", model, each, prefix=prefix) for each in ("exact", "fast")}
    built = build(tmp_path, **steps)
    exact, fast = map(built["train"].array, steps)
    np.testing.assert_allclose(
        exact, SentenceTransformer(model).encode(TEXTS, prompt=prefix), atol=1e-4
    )
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(fast, axis=1)
    assert ((exact * fast).sum(axis=1) / lengths).min() >= 0.999
    alone = [built.transform({"text": text}).array(*steps) for text in TEXTS]
    assert np.array_equal(np.vstack(alone), built["train"].array(*steps))


def test_a_saved_recipe_names_the_commit_or_carries_the_files(project):
    code = "import featurekit as fk; new = fk.restore('saved').transform({'text': 'a'})"
    code += "; print(new.array('e').shape)"
    for carry, hub in ((False, {}), (True, {"HF_HUB_CACHE": "empty"})):
        build(project.cache, e=fk.Encoder("text", MINI, carry=carry)).save("saved")
        assert ((project.root / "saved").stat().st_size > 80e6) == carry
        assert project.python("-c", code, HF_HUB_OFFLINE="1", **hub).out == "(1, 384)\n"


def test_the_quora_recipe_predicts(project):
    small = [
        f"--set={name}=sentence-transformers/all-MiniLM-L12-v2" for name in ("mpnet", "roberta")
    ]
    ran = project.command("predict", ROOT / "recipes/quora_encoder.py", *small, "--json")
    assert ran.json["score"]["mean"] > 0.7


def test_the_fine_tuning_example_learns(project, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["fine_tune.py", "--folds=1"])
    runpy.run_path(str(ROOT / "examples/fine_tune.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.8
