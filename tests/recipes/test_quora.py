import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest

import featurekit as fk

RECIPES = Path(__file__).parents[2] / "recipes"
SAMPLE = RECIPES / "samples/quora"
SETS = {"glove", "paragram", "wiki"}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def build(cache, data=None, **params):
    return fk.build(RECIPES / "quora.py", data, cache, params=params, progress=False)


def test_a_question_goes_all_the_way_to_its_ids(cache):
    features = build(cache)
    question = "Why don’t <b>cats</b> like [math]x^2[/math] f**k?"
    new = features.transform(pl.DataFrame({"qid": ["new"], "question_text": [question]}))
    embedding = features.state("embedding")
    ids = new.table("sequences")["ids"][0]
    words = embedding["vocabulary"]["word"].gather(ids)
    assert words.to_list() == ["Why", "do", "not", "cats", "like", "FORMULA", "FWORD", "?"]
    assert embedding["vocabulary"]["found"].gather(ids).all()
    assert embedding["matrix"].shape[1] == 8 + 6


def test_toy_vectors_never_mix_with_other_data_or_vectors(cache, tmp_path):
    for name in ("train.csv", "test.csv", "wiki.vec"):
        shutil.copy(SAMPLE / name, tmp_path)
    features = build(cache, tmp_path)
    assert not SETS & set(features.names)
    assert features["train"].table("sequences")["ids"].list.len().min() > 0
    for data in (None, tmp_path):
        assert SETS & set(build(cache, data, wiki=tmp_path / "wiki.vec").names) == {"wiki"}


def test_one_zip_serves_for_all_three_sets(cache, tmp_path):
    members = {
        "glove.840B.300d/glove.840B.300d.txt": "glove.txt",
        "paragram_300_sl999/README.txt": "test.csv",
        "paragram_300_sl999/paragram_300_sl999.txt": "paragram.txt",
        "wiki-news-300d-1M/wiki-news-300d-1M.vec": "wiki.vec",
    }
    with zipfile.ZipFile(tmp_path / "embeddings.zip", "w") as archive:
        for member, name in members.items():
            archive.write(SAMPLE / name, member)
    assert build(cache, **dict.fromkeys(SETS, tmp_path / "embeddings.zip")).id == build(cache).id
