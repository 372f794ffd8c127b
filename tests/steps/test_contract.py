"""What every built-in step promises. A new step needs a line in CASES."""

from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression

import featurekit as fk

TEXTS = ["The cat sat", None, "", " \n", "the cat sat down", "Кот спит", "a dog", "The cat sat"]
TRAIN = pl.DataFrame({"text": TEXTS, "n": [3, 1, 4, 1, 5, 9, 2, 6], "y": [0, 1] * 4})
NEW = pl.DataFrame({"text": [None, "", "the cta sat", "unseen 語", "a dog"], "n": [2, 7, 1, 8, 2]})
SPLITS = {"train": TRAIN, "test": NEW, "empty": NEW.clear()}

SUPPORT = {"tokens": pl.col("text").str.split(" "), "other": pl.col("text").str.slice(4)}
SIDES = list(map(fk.Tfidf(["text", "other"]).of, ["text", "other"]))
NEAR = fk.Neighbors("Tfidf", ranks=[1, 3])
TRAINED = fk.TrainedVectors("tokens", 4, min_count=1, buckets=50)
# Each feature is named after its step. A function is given a file of word vectors, and a model.
CASES = {
    "Aggregate": fk.Aggregate("text", pl.col("n").mean(), rows=pl.len()),
    "Bm25": fk.Bm25("text"),
    "Columns": fk.Columns("n", length=pl.col("text").str.len_chars()),
    "Copies": fk.Copies("text"),
    "Cosine": fk.Cosine(*SIDES),
    "Counts": fk.Counts("text", analyzer="char", ngram_range=(1, 2)),
    "Dates": fk.Dates(pl.col("n").cast(pl.Date).cast(pl.String)),
    "Difference": fk.Difference(*SIDES),
    "Embedding": fk.Embedding("tokens", ["Vectors"]),
    "Encoder": lambda _, model: fk.Encoder("text", model),
    "Hashed": fk.Hashed("text", n_features=64),
    "IsIn": fk.IsIn("text", ["a dog"]),
    "Linear": fk.Linear(["Tfidf", "Columns"]),
    "NaiveBayes": fk.NaiveBayes("Tfidf"),
    "NeighborDifferences": fk.NeighborDifferences(NEAR, "n"),
    "NeighborLabels": fk.NeighborLabels(NEAR),
    "Neighbors": NEAR,
    "Occurrences": fk.Occurrences(["text", "other"]),
    "OutOfFold": fk.OutOfFold("Tfidf", LogisticRegression()),
    "Overlap": fk.Overlap("text", "other"),
    "PerRow": fk.PerRow("text", lambda texts: [len(text or "") for text in texts]),
    "Pooled": fk.Pooled("tokens", "Embedding", "idf"),
    "Product": fk.Product("Pooled", "Pooled"),
    "Scaled": fk.Scaled("Columns"),
    "Sequences": fk.Sequences("tokens", "Embedding"),
    "Spelling": fk.Spelling("text", dictionary=["cat"], min_length=3),
    "Subwords": lambda _, model: fk.Subwords("text", model),
    "TargetEncoding": fk.TargetEncoding("text"),
    "Tfidf": fk.Tfidf("text"),
    "TrainedVectors": fk.Pooled("tokens", fk.Embedding("tokens", ["Vectors", TRAINED])),
    "Transformer": fk.Transformer("Tfidf", TruncatedSVD(2)),
    "Vectors": lambda file, _: fk.Vectors(file),
    "WordFrequencies": fk.WordFrequencies("text"),
}
STATE_ONLY = {"Embedding", "Vectors"}
NEEDS = {
    "Encoder": "sentence_transformers",
    "Subwords": "sentence_transformers",
    "TrainedVectors": "gensim",
}
ABSENT = {name for name, library in NEEDS.items() if not find_spec(library)}


def each_of(names):
    def marks(name):
        return pytest.mark.skipif(name in ABSENT, reason=f"{name} needs {NEEDS.get(name)}")

    return pytest.mark.parametrize("name", [pytest.param(n, marks=marks(n)) for n in sorted(names)])


with_rows = each_of(CASES.keys() - STATE_ONLY)


@pytest.fixture(scope="module")
def build(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("contract")
    (vectors := folder / "vectors.txt").write_text("the 1 0\ncat 0 1\ndog 1 1\n")
    model = None if "Encoder" in ABSENT else request.getfixturevalue("tiny_model")
    steps = {
        name: case(vectors, model) if callable(case) else case
        for name, case in CASES.items()
        if name not in ABSENT
    }

    def build(cache):
        recipe = fk.Recipe(splits=SPLITS, target="y", folds=fk.Folds(2), features=SUPPORT | steps)
        return fk.build(recipe, cache=folder / cache, progress=False)

    return build


@pytest.fixture(scope="module")
def built(build):
    return build("first")


@pytest.fixture(scope="module")
def cached(built, build):
    return build("first")


@pytest.fixture(scope="module")
def one_by_one(cached):
    return [cached.transform(NEW[row]) for row in range(len(NEW))]


def read(built, split, name):
    is_sparse = built.manifest.features[name].outputs["train"].kind == "sparse"
    return pl.DataFrame(split.matrix(name).toarray()) if is_sparse else split.table(name)


def assert_same(found, expected):
    """Dense products may round differently for one row than for many."""
    assert found.schema == expected.schema
    for one, other in zip(found, expected, strict=True):
        if one.dtype.is_float():
            np.testing.assert_allclose(one, other, atol=1e-6)
        else:
            assert one.equals(other)


def test_every_exported_step_has_a_case(built):
    exported = {name: getattr(fk, name) for name in fk.__all__}
    steps = {n for n, item in exported.items() if isinstance(item, type) and fk.Step in item.mro()}
    assert steps - {"Step", "Folds"} == CASES.keys()
    assert set(built["train"].names) == {*SUPPORT, *CASES} - STATE_ONLY - ABSENT


@pytest.fixture(scope="module")
def second(build):
    return build("second")


@each_of(CASES)
def test_the_same_bytes_twice(built, second, name):
    assert second.manifest.features[name] == built.manifest.features[name]
    assert second.id == built.id


def test_nothing_is_built_again(cached):
    assert {feature.status for feature in cached.outcome.features.values()} == {"cached"}


@with_rows
def test_null_and_empty_texts_keep_their_rows_and_no_rows_their_columns(built, name):
    tables = {split: read(built, built[split], name) for split in SPLITS}
    assert [len(table) for table in tables.values()] == [len(TRAIN), len(NEW), 0]
    assert tables["train"].schema == tables["test"].schema == tables["empty"].schema
    assert tables["train"].width == len(built.feature_names(name))


@with_rows
def test_one_row_through_the_stored_state_equals_the_batch(built, one_by_one, name):
    alone = pl.concat(read(built, split, name) for split in one_by_one)
    assert_same(alone, read(built, built["test"], name))


@pytest.fixture(scope="module")
def restored(cached, tmp_path_factory):
    cached.save(path := tmp_path_factory.mktemp("saved") / "recipe")
    return fk.restore(path)


@with_rows
def test_the_saved_recipe_equals_the_build(built, restored, name):
    assert restored.feature_names(name) == built.feature_names(name)
    for rows in (NEW, TRAIN):
        found, expected = (each.transform(rows, only=name) for each in (restored, built))
        assert read(built, found, name).equals(read(built, expected, name))
