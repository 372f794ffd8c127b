"""fk.Tfidf, fk.Counts, fk.Bm25 and fk.Hashed."""

import math
import random

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction import text as theirs

import featurekit as fk

TEXTS = ["Red fish, blue fish", "one  fish\nand I", "Ёж и ёлка", "", "blue cats 😀 sleep", "a café"]
UNSEEN = ["blue fish sleep", "ЁЖ", "nothing known"]


@pytest.fixture
def build(tmp_path):
    def built(step, train=TEXTS, test=UNSEEN):
        splits = {"train": pl.DataFrame({"text": train}), "test": pl.DataFrame({"text": test})}
        return fk.build(
            fk.Recipe(splits=splits, features={"x": step}), cache=tmp_path, progress=False
        )

    return built


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"ngram_range": (1, 3), "token_pattern": r"\w+", "sublinear_tf": True},
        {"analyzer": "char", "ngram_range": (2, 6), "min_df": 2, "norm": "l1"},
        {"analyzer": "char_wb", "ngram_range": (4, 5), "max_df": 0.2, "smooth_idf": False},
        {"stop_words": "english", "ngram_range": (1, 2), "binary": True, "use_idf": False},
        {"vocabulary": {"fish": 2, "blue fish": 0, "never": 1}, "ngram_range": (1, 2)},
        {"strip_accents": "unicode", "lowercase": False, "stop_words": ["blue"]},
        {"analyzer": lambda text: text.split("e")},
        {"tokenizer": lambda text: text.split(","), "token_pattern": None, "ngram_range": (1, 2)},
    ],
)
def test_tfidf_equals_scikit_learns(build, parameters):
    features, oracle = (
        build(fk.Tfidf("text", **parameters)),
        theirs.TfidfVectorizer(**parameters).fit(TEXTS),
    )
    assert features.feature_names("x") == list(oracle.get_feature_names_out())
    new = features.transform(pl.DataFrame({"text": UNSEEN}))
    for split, texts in ((features["train"], TEXTS), (features["test"], UNSEEN), (new, UNSEEN)):
        assert split.matrix("x").dtype == np.float32
        np.testing.assert_allclose(
            split.matrix("x").toarray(), oracle.transform(texts).toarray(), rtol=1e-6
        )


def test_marks_stay_in_their_word_but_start_none(build):
    features = build(fk.Counts("text"), ["हिन्दी за\u0301мок ❤\ufe0fok x² a"])
    assert features.feature_names("x") == ["ok", "x²", "за\u0301мок", "हिन्दी"]


def test_ties_break_alphabetically(build):
    features = build(fk.Counts("text", ngram_range=(1, 2), max_features=4), ["zz zz cc bb aa"])
    assert features.feature_names("x") == ["aa", "bb", "bb aa", "zz"]


def test_the_vocabulary_reads_as_a_table(build):
    table = build(fk.Tfidf("text"), ["aa aa bb", "aa", None]).state("x", "vocabulary")
    assert table.drop("idf").rows() == [("aa", 3, 2), ("bb", 1, 1)]
    assert table["idf"].to_list() == pytest.approx([math.log(4 / 3) + 1, math.log(4 / 2) + 1])


def test_token_lists_with_nulls_and_spaces(build):
    train = [["New York", "is", None], None, [], ["new", "york", "!"]]
    features = build(fk.Counts("text", ngram_range=(1, 2)), train, [["NEW", "york"], ["is"]])
    terms = ["!", "is", "new", "new york", "new york is", "york", "york !"]
    assert features.feature_names("x") == terms
    assert features["train"].matrix("x").toarray().tolist() == [
        [0, 1, 0, 1, 1, 0, 0],
        [0] * 7,
        [0] * 7,
        [1, 0, 1, 1, 0, 1, 1],
    ]
    assert features["test"].matrix("x").toarray().tolist() == [
        [0, 0, 1, 1, 0, 1, 0],
        [0, 1, 0, 0, 0, 0, 0],
    ]


def test_bm25_by_hand(build):
    matrix = build(fk.Bm25("text", k1=2, b=0.5), ["aa aa bb", "aa"])["train"].matrix("x")
    common, rare = math.log(1 + 0.5 / 2.5), math.log(1 + 1.5 / 1.5)
    long, short = 2 * (0.5 + 0.5 * 3 / 2), 2 * (0.5 + 0.5 * 1 / 2)
    expected = [[common * 6 / (2 + long), rare * 3 / (1 + long)], [common * 3 / (1 + short), 0]]
    np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        {"ngram_range": (1, 3), "stop_words": ["aa"]},
        {"analyzer": "char", "ngram_range": (2, 6), "n_features": 1000, "norm": None},
        {"analyzer": "char_wb", "ngram_range": (5, 6), "binary": True},
        {"token_pattern": "[^b]+", "ngram_range": (2, 2), "n_features": 7, "norm": "l1"},
    ],
)
def test_hashed_equals_scikit_learns(build, parameters):
    dice = random.Random(0)
    texts = ["".join(dice.choices("aab  é字😀", k=dice.randrange(40))) for _ in range(200)]
    found = build(fk.Hashed("text", **parameters), texts)["train"].matrix("x")
    expected = theirs.HashingVectorizer(alternate_sign=False, **parameters).transform(texts)
    assert found.shape == expected.shape
    assert abs(found - expected).max() < 1e-6


def test_an_empty_vocabulary_is_refused_at_its_line(build):
    with pytest.raises(fk.FeaturekitError, match=r"test_ngram_steps.py:\d+: .*vocabulary is empty"):
        build(fk.Tfidf("text"), ["a", None, " "])


@pytest.mark.parametrize(
    "parameters",
    [
        {"analyzer": "chars"},
        {"ngram_range": (0, 1)},
        {"ngram_range": (1, 101)},
        {"ngram_range": 2},
        {"min_df": 0},
        {"max_df": 1.5},
        {"max_features": 1e5},
        {"token_pattern": "("},
        {"stop_words": "russian"},
        {"stop_words": ["a"], "analyzer": "char"},
        {"vocabulary": ["a", "a"]},
        {"vocabulary": {"a": 1}},
        {"norm": "l3"},
        {"binary": "no"},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(fk.FeaturekitError, match=f"Tfidf: {next(iter(parameters))} must be"):
        fk.Tfidf("text", **parameters)


def test_the_number_of_threads_changes_no_byte(project):
    dice = random.Random(0)
    texts = ["".join(dice.choices("abcdefg  ", k=60)) for _ in range(3000)]
    pl.DataFrame({"text": texts}).write_csv(project.root / "texts.csv")
    features = """{
        "words": fk.Tfidf("text", ngram_range=(1, 3), max_features=9000),
        "chars": fk.Tfidf("text", analyzer="char", ngram_range=(2, 6), max_features=9000),
    }"""
    project.recipe(features, splits='{"train": fk.read("texts.csv")}', id="None", target="None")
    build = "-m", "featurekit", "build", "recipe.py", "--json", "--cache"
    one, three = (project.python(*build, n, POLARS_MAX_THREADS=n).json["build"] for n in "13")
    assert one == three
