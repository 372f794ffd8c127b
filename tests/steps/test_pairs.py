import re
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from rapidfuzz import fuzz
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import featurekit as fk
from featurekit import text


@pytest.fixture(scope="module")
def pairs(questions):
    second = questions["text"].head(20).sample(60, with_replacement=True, seed=0) + " Tail 12 tail"
    return pl.DataFrame({"a": questions["text"], "b": second.scatter([3], None)})


def test_one_vocabulary_and_its_comparisons_equal_scikit_learn(build_frames, pairs):
    both = fk.Tfidf(["a", "b"], min_df=0.1)
    features = {"both": both, "x": both.of("a"), "z": both.of("b")}
    features |= {step.__name__: step("x", "z") for step in (fk.Cosine, fk.Product, fk.Difference)}
    built = build_frames(features, pairs)
    filled = pairs.fill_null("")
    fitted = TfidfVectorizer(min_df=0.1).fit([*filled["a"], *filled["b"]])
    a, b = (fitted.transform(column).toarray() for column in filled)
    expected = {
        "both": np.hstack([a, b]),
        "x": a,
        "z": b,
        "Product": a * b,
        "Difference": abs(a - b),
    }
    expected["Cosine"] = cosine_similarity(a, b).diagonal()[:, None]
    for name, values in expected.items():
        np.testing.assert_allclose(built["train"].matrix(name).toarray(), values, atol=1e-6)
    assert built.feature_names("both")[len(a.T)] == f"2:{built.feature_names('z')[0]}"


def test_two_columns_share_an_embedding(build_frames, tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text("cat 1 0\ndog 3 4\n")
    a, b = text.tokens("a"), text.tokens("b")
    embedding = fk.Embedding([a, b], fk.Vectors(vectors), spare_words=0)
    sides = fk.Pooled(a, embedding), fk.Pooled(b, embedding)
    features = {"cosine": fk.Cosine(*sides), "apart": fk.Difference(*sides)}
    train = build_frames(features, pl.DataFrame({"a": ["cat"], "b": ["dog"]}))["train"]
    np.testing.assert_allclose(train.array("cosine", "apart"), [[0.6, 2, 4]])


def test_vectors_of_two_vocabularies_are_refused_even_at_one_width(build_frames, pairs):
    features = {"x": fk.Tfidf("a", max_features=3), "z": fk.Tfidf("b", max_features=3)}
    with pytest.raises(fk.FeaturekitError, match="Share one vocabulary"):
        build_frames(features | {"c": fk.Cosine("x", "z")}, pairs)


def test_overlap_equals_sets_and_the_formulas(build_frames, pairs):
    def words(cell):
        return re.findall(r"\w+", cell.lower())

    filled = pairs.fill_null("")
    texts = [words(cell) for cell in {*filled["a"], *filled["b"]}]
    having, mean = Counter(w for each in texts for w in set(each)), np.mean(list(map(len, texts)))

    def idf(word):
        return np.log1p((len(texts) - max(having[word], 3) + 0.5) / (max(having[word], 3) + 0.5))

    table = build_frames({"o": fk.Overlap("a", "b")}, pairs)["train"].table("o")
    for (first, second), found in zip(filled.rows(), table.rows(named=True), strict=True):
        a, b = words(first), words(second)
        shared, damping = set(a) & set(b), 1.2 * (0.25 + 0.75 * len(b) / mean)
        fours = [{t.lower()[at : at + 4] for at in range(len(t) - 3)} for t in (first, second)]
        expected = {
            "words_of_first": len(shared) / len(set(a)),
            "words_of_second": len(shared) / max(1, len(set(b))),
            "words_apart": len(set(a) ^ set(b)),
            "word_pairs_shared": len(set(pairwise(a)) & set(pairwise(b))),
            "character_fours_jaccard": len(fours[0] & fours[1]) / len(fours[0] | fours[1]),
            "numbers_apart": "12" in b,
            "rare_words_of_first": sum(map(idf, shared)) / sum(map(idf, set(a))),
            "bm25_of_first": sum(
                idf(w) * b.count(w) * 2.2 / (b.count(w) + damping) for w in shared
            ),
            "words_difference": len(a) - len(b),
            "edit_token_set_ratio": fuzz.token_set_ratio(first, second.lower()) / 100,
        }
        np.testing.assert_allclose(
            [found[name] for name in expected], list(expected.values()), atol=1e-5
        )


def test_occurrences_count_other_rows_in_either_column(build_frames):
    train = pl.DataFrame({"a": ["x", "y", "x"], "b": ["y", "z", "x"]})
    built = build_frames(
        {"o": fk.Occurrences(["a", "b"])}, train, pl.DataFrame({"a": ["z"], "b": ["new"]})
    )
    assert built["train"].table("o").rows() == [(1, 1, 1, 1), (1, 0, 0, 1), (1, 1, 1, 1)]
    assert built["test"].table("o").rows() == [(1, 0, 0, 1)]
