"""The engine, through the drop-in, with scikit-learn as the oracle."""

import random
import sys
import warnings

import numpy as np
import pytest
from sklearn.feature_extraction import text as theirs

from featurekit import sklearn as ours
from featurekit.engines.ngrams import learning, matrix, reading, tallying

PIECES = [
    *"aaabbcAB",
    " ",
    " ",
    " ",
    "  ",
    "\n",
    "\t ",
    "\u00a0",
    "\x1c",
    "\0",
    "_",
    "1",
    "²",
    "!",
    "'",
]
PIECES += ["ё", "Я", "Σ", "İ", "é", "е\u0301", "ﬁ", "№", "字", "😀", "\ud800", "the ", "ab ab "]
PATTERNS = [r"(?u)\b\w\w+\b", r"\w+", r"\S+", r"\b\w{3,}\b", r"[a-c]+", r"\w+|[^\w\s]", r"[^!]+"]
PATTERNS += [r"[A-Za]\w*", r"\d\w+|\S", r"\b[ab]+\b", r"(\w)\w", r"\w*", r"[\w']{2,}"]
PATTERNS += [r"\w{3,}|\S", r"[a-c]{2,}|[^a-c\s]"]


def some_texts(dice, most=25):
    return [
        "".join(dice.choices(PIECES, k=dice.randrange(30))) for _ in range(dice.randint(1, most))
    ]


def some_parameters(dice):
    shortest = dice.choice([1, 1, 2, 3, 5])
    chosen = {
        "analyzer": dice.choice(["word", "word", "char", "char_wb"]),
        "ngram_range": (shortest, shortest + dice.choice([0, 1, 2, 5])),
        "lowercase": dice.random() < 0.7,
        "strip_accents": dice.choice([None, None, None, "ascii", "unicode"]),
        "min_df": dice.choice([1, 1, 2, 0.1]),
        "max_df": dice.choice([1.0, 1.0, 0.5, 3]),
        "max_features": dice.choice([None, 1, 5, 40, 200]),
        "binary": dice.random() < 0.3,
    }
    if chosen["analyzer"] == "word":
        chosen["stop_words"] = dice.choice([None, None, "english", ["a", "ab"]])
        chosen["token_pattern"] = dice.choice(PATTERNS)
        if dice.random() < 0.2:
            chosen["tokenizer"] = lambda text: text.split("b")
    return chosen


def expected_terms(texts, parameters):
    """scikit-learn's vocabulary, with the ties that it leaves to chance broken alphabetically."""
    counter = theirs.CountVectorizer(**parameters | {"max_features": None})
    totals = np.asarray(counter.fit_transform(texts).sum(axis=0)).ravel()
    ranked = sorted(counter.vocabulary_, key=lambda t: (-totals[counter.vocabulary_[t]], t))
    return sorted(ranked[: parameters["max_features"]])


def assert_same(found, expected):
    assert (type(found), found.dtype, found.shape) == (
        type(expected),
        expected.dtype,
        expected.shape,
    )
    expected.sort_indices()
    assert np.array_equal(found.indptr, expected.indptr)
    assert np.array_equal(found.indices, expected.indices)
    np.testing.assert_allclose(
        found.data, expected.data, rtol=1e-5 if found.dtype == np.float32 else 1e-12
    )


@pytest.fixture(params=["one partition", "many partitions"])
def partitioning(request, monkeypatch):
    if request.param == "many partitions":
        monkeypatch.setattr(reading, "SMALLEST_PART", 40)
        monkeypatch.setattr(ours.count, "PARTITION_CHARACTERS", 60)
        monkeypatch.setattr(matrix, "PIECE", 50)
        monkeypatch.setattr(tallying, "SAMPLED", 5)
        monkeypatch.setattr(learning, "MERGED_AT_ONCE", 100)
    return request.param


def test_random_texts_and_parameters_give_scikit_learns_matrix(partitioning):
    dice, compared = random.Random(partitioning), 0
    warnings.simplefilter("ignore", UserWarning)
    for _ in range(400):
        texts, unseen, parameters = some_texts(dice), some_texts(dice), some_parameters(dice)
        name = dice.choice(["CountVectorizer", "TfidfVectorizer"])
        weighing = {}
        if name == "TfidfVectorizer":
            weighing = {
                flag: dice.random() < 0.6 for flag in ("use_idf", "smooth_idf", "sublinear_tf")
            }
            weighing |= {
                "norm": dice.choice(["l1", "l2", None]),
                "dtype": dice.choice([np.float32, np.float64]),
            }
        mine = getattr(ours, name)(**parameters, **weighing)
        try:
            terms = expected_terms(texts, parameters)
        except ValueError as error:
            with pytest.raises(ValueError, match=str(error)[:20]):
                mine.fit_transform(texts)
            continue
        oracle = getattr(theirs, name)(**parameters, **weighing, vocabulary=terms)
        expected = oracle.fit_transform(texts)
        assert_same(mine.fit_transform(texts), expected)
        assert_same(mine.transform(unseen), oracle.transform(unseen))
        assert list(mine.get_feature_names_out()) == terms

        given = [*dict.fromkeys(dice.sample(terms, len(terms)) + unseen[:3] + [" a ", "a", ""])]
        fixed = (
            parameters
            | weighing
            | {"vocabulary": given}
            | ({"smooth_idf": True} if weighing else {})
        )
        assert_same(
            getattr(ours, name)(**fixed).fit_transform(unseen),
            getattr(theirs, name)(**fixed).fit_transform(unseen),
        )
        compared += 1
    assert compared > 200


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_tables_that_grow_many_times(analyzer):
    dice = np.random.default_rng(0)
    words = np.array(["".join(map(chr, dice.integers(0x4E00, 0x4E40, 3))) for _ in range(80_000)])
    texts = [" ".join(dice.choice(words, 20 if analyzer == "word" else 6)) for _ in range(5000)]
    parameters = {"analyzer": analyzer, "ngram_range": (1, 3)}
    assert_same(
        ours.CountVectorizer(**parameters).fit_transform(texts),
        theirs.CountVectorizer(**parameters).fit_transform(texts),
    )


def test_words_that_differ_only_late_are_in_order():
    dice = random.Random(0)
    stems = ["", "a" * 7, "a" * 40, "字" * 13, "\U0010ffff" * 5]
    words = [stem + "".join(dice.choices("ab\0😀", k=k % 6)) for stem in stems for k in range(60)]
    found = ours.CountVectorizer(analyzer=list).fit([words]).vocabulary_
    assert found == {word: column for column, word in enumerate(sorted(set(words)))}


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_long_rows_that_repeat_their_words(analyzer):
    dice = random.Random(0)
    words = ["".join(dice.choices("abcя", k=dice.randint(1, 7))) for _ in range(90)]
    texts = [" ".join(dice.choices(words, k=count)) for count in (2500, 0, 1, 1100)]
    parameters = {"analyzer": analyzer, "ngram_range": (1, 4)}
    mine, oracle = ours.TfidfVectorizer(**parameters), theirs.TfidfVectorizer(**parameters)
    assert_same(mine.fit_transform(texts), expected := oracle.fit_transform(texts))
    assert_same(mine.transform(texts), expected)


def test_counts_too_large_for_the_table_of_logarithms():
    texts = ["ab " * 1000 + "cd", "cd " * 255, "cd " * 256 + "ab"]
    for parameters in ({"sublinear_tf": True}, {"binary": True}, {"norm": None}):
        assert_same(
            ours.TfidfVectorizer(**parameters).fit_transform(texts),
            theirs.TfidfVectorizer(**parameters).fit_transform(texts),
        )


def test_lowering_character_by_character_has_only_two_exceptions():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if chr(code).lower() != chr(code)]
    texts = [f"a{c} {c}a {c}" for c in characters]
    mine, oracle = ours.CountVectorizer(analyzer="char"), theirs.CountVectorizer(analyzer="char")
    assert_same(mine.fit_transform(texts), oracle.fit_transform(texts))
    assert mine.vocabulary_ == oracle.vocabulary_
