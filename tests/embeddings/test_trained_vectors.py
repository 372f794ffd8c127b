import sys

import numpy as np
import pytest

import featurekit as fk

RECIPE = """{
    "tokens": pl.col("text").str.split(" "),
    "trained": fk.TrainedVectors("tokens", size=8, min_count=1, buckets=100, epochs=20),
}"""


def test_training_is_the_same_in_any_process(project):
    pytest.importorskip("gensim")
    project.write(
        "train.csv", "id,text,label\n" + "".join(f"{i},a{i} b c{i % 7},0\n" for i in range(99))
    )
    project.write("test.csv", "id,text\n100,b\n")
    project.recipe(RECIPE)
    other = project.python("-m", "featurekit", "build", "recipe.py", "--json", "--cache", "other")
    assert other.json["build"] == project.build().id


def test_words_of_like_company_get_like_vectors(build):
    pytest.importorskip("gensim")
    random = np.random.default_rng(0)
    topics = [[f"{letter * 3}{chr(1040 + i)}" for i in range(30)] for letter in "xy"]
    texts = [" ".join(random.choice(topics[i % 2], 20)) for i in range(1000)]
    trained = fk.TrainedVectors("tokens", size=8, buckets=1000, epochs=20)
    embedding = fk.Embedding("tokens", trained)
    features = build(
        [*texts, "xxxrare"],
        pooled=fk.Pooled("tokens", embedding),
        sequences=fk.Sequences("tokens", embedding),
    )
    x, y, rare = features["train"].array("pooled")[[0, 1, -1]]
    assert rare @ x / np.linalg.norm(x) > rare @ y / np.linalg.norm(y)
    assert features["train"].table("sequences")["flags"][-1].to_list() == [0b1000]
    with pytest.raises(fk.FeaturekitError, match="no word occurs 5 times"):
        build(["a b"], trained=trained)


def test_without_gensim_it_says_what_to_install(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(fk.FeaturekitError, match='pip install "gensim'):
        build(["a"], trained=fk.TrainedVectors("tokens"))
