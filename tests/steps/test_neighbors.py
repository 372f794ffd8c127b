import numpy as np
import polars as pl
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import featurekit as fk

TERMS = {"terms": fk.Tfidf("text", norm=None)}
PAIRS = pl.DataFrame(
    {
        "text": ["aa bb", "aa bb", "aa cc", "dd", None],
        "n": [1.0, 4.0, 10.0, 5.0, 6.0],
        "y": [1, 0, 1, 0, 1],
        "fold": [0, 1, 0, 1, 0],
    }
)
# Cosines: 1 between the first two, and 1/2 from either to the third. The third loses the word
# that it alone has, as a new row would.
NEAR = fk.Neighbors(fk.Tfidf("text", use_idf=False), ranks=[1, 2])


@pytest.mark.parametrize("fit_on", [["train"], ["test"], ["train", "test"]])
def test_equals_brute_force_without_the_row_itself(build_frames, questions, fit_on):
    features = TERMS | {"near": fk.Neighbors("terms", ranks=[1, 2, 7])}
    built = build_frames(features, questions[:40], questions[40:], fit_on=fit_on)
    cosines = cosine_similarity(np.vstack([s.matrix("terms").toarray() for s in built.values()]))
    np.fill_diagonal(cosines, 0)
    fitted = np.isin(["train"] * 40 + ["test"] * 20, fit_on)
    expected = -np.sort(-cosines[:, fitted])[:, [0, 1, 6]]
    np.testing.assert_allclose(np.vstack([s.array("near") for s in built.values()]), expected, 1e-5)


def test_a_copy_is_a_neighbor_and_a_missing_one_counts_as_zero(build_frames):
    built = build_frames({"near": NEAR}, PAIRS)
    expected = [[1, 0.5], [1, 0.5], [0.5**0.5] * 2, [0, 0], [0, 0]]
    np.testing.assert_allclose(built["train"].array("near"), expected, atol=1e-6)
    np.testing.assert_allclose(built.transform(PAIRS[3]).array("near"), [[1, 0]])


def test_a_small_budget_still_finds_near_copies(build_frames, monkeypatch):
    monkeypatch.setattr("featurekit.engines.neighbors.index._FREE_VISITS", 0)
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.3, 12)) for _ in range(1500)]
    copies = [text.partition(" ")[2] for text in texts]
    frame = pl.DataFrame({"text": texts + copies + ["w1"] * 50})
    steps = {str(effort): fk.Neighbors("terms", [1], effort) for effort in (20, None)}
    quick, exact = build_frames(TERMS | steps, frame)["train"].array(*steps).T
    assert (quick <= exact).all()
    assert (quick == exact).mean() > 0.97
    assert (quick[-50:] == 1).all()


def test_differences_are_weighted_by_squared_similarity(build_frames):
    built = build_frames({"d": fk.NeighborDifferences(NEAR, "n")}, PAIRS)
    table = built["train"].table("d")
    assert table["n_over_1"].to_list() == [-3, 3, 9, None, None]
    assert table["n_over_2"].to_list()[:3] == pytest.approx(
        [1 - (4 + 10 / 4) / 1.25, 4 - (1 + 10 / 4) / 1.25, 7.5]
    )
    new = pl.DataFrame({"text": ["dd"], "n": [7.0]})
    assert built.transform(new).table("d").rows() == [(2, 2)]


def test_labels_come_from_other_folds_of_the_training_split(build_frames):
    test = pl.DataFrame({"text": ["cc"]})
    built = build_frames({"l": fk.NeighborLabels(NEAR)}, PAIRS, test, fit_on=["train", "test"])
    table = built["train"].table("l")
    assert table.columns == ["y_of_1", "y_of_2", "nearest_with_y", "nearest_without_y"]
    expected = [(0, 0, 0, 1), (1, 1, 1, 0), (None, None, 0, 0), (None, None, 0, 0)]
    assert table.rows()[:4] == [pytest.approx(row) for row in expected]
    assert built["test"].table("l").row(0) == pytest.approx((1, 1, 0.5**0.5, 0))


def test_misuse(build_frames):
    with pytest.raises(fk.FeaturekitError, match=r"an fk\.Neighbors itself"):
        fk.NeighborDifferences("near", "n")
    with pytest.raises(fk.FeaturekitError, match="from 1 to 2"):
        fk.NeighborLabels(NEAR, ranks=[3])
    with pytest.raises(fk.FeaturekitError, match="ranks must list"):
        fk.Neighbors("terms", 5)
    with pytest.raises(fk.FeaturekitError, match=r"fk\.Tfidf"):
        build_frames({"near": fk.Neighbors("text")}, PAIRS)
    with pytest.raises(fk.FeaturekitError, match="training split to fit_on"):
        build_frames({"l": fk.NeighborLabels(NEAR)}, PAIRS, PAIRS, fit_on="test")


@pytest.mark.parametrize(
    ("count", "least_found"), [(300, 1), pytest.param(50_100, 0.97, marks=pytest.mark.extras)]
)
def test_dense_vectors_find_their_nearest(build_frames, count, least_found):
    vectors = np.random.default_rng(0).normal(size=(count + 50, 6)).astype(np.float32)
    vectors[0] = 0
    rows = pl.DataFrame({"v": vectors})
    built = build_frames(
        {"near": fk.Neighbors("v", ranks=[1, 3], effort=1500)}, rows[:count], rows[count:]
    )
    for split, first, own in (("train", 1, 1), ("test", count, 0)):
        exact = np.sort(cosine_similarity(vectors[first : first + 50], vectors[:count]))
        found = built[split].array("near")[own : own + 50]
        assert np.isclose(found, exact[:, [-1 - own, -3 - own]], atol=1e-5).mean() >= least_found
    assert not built["train"].array("near")[0].any()
