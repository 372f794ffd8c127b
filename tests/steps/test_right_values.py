"""Results that must be right with no option set."""

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import featurekit as fk
from featurekit import text
from featurekit.modelling import evaluate

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "text": [" ".join(f"w{n}" for n in RANDOM.zipf(1.3, 8)) for _ in range(1500)],
        "key": RANDOM.zipf(1.3, 1500).astype(str),
        "n": RANDOM.normal(size=1500),
        "y": RANDOM.integers(2, size=1500),
    }
)
NEAR = fk.Neighbors("terms", ranks=[1, 3])


def test_on_coin_flips_every_combination_scores_at_chance(build_frames):
    features = {
        "terms": fk.Tfidf("text"),
        "keys": fk.Counts(pl.concat_list("key")),
        "score": fk.OutOfFold("terms", LogisticRegression(C=30)),
        "bayes": fk.NaiveBayes("terms"),
        "mean": fk.TargetEncoding("key", 1),
        "labels": fk.NeighborLabels(NEAR),
        "unlike": fk.NeighborDifferences(NEAR, "score"),
    }
    built = build_frames(features, ROWS)
    train = fk.load(
        built.id,
        built.cache,
        recipe=fk.Recipe(splits={"train": ROWS}, features=features, target="y"),
    )["train"]
    for names in (["terms", "score"], ["bayes"], ["keys", "mean"], list(features)):
        scores = np.zeros(len(train))
        for fit, held, known, unknown in train.cv(*names):
            known, unknown = (
                sparse.csr_matrix(np.nan_to_num(m.toarray())) for m in (known, unknown)
            )
            scores[held] = Ridge().fit(known, train.target[fit]).predict(unknown)
        assert roc_auc_score(train.target, scores) == pytest.approx(0.5, abs=0.06), names
    assert evaluate(built).together.mean == pytest.approx(0.5, abs=0.06)
    # It is in the cache now, so a load that has no code finds it.
    assert fk.load(built.id, built.cache)["train"].cv("score")[0].fit_matrix.shape == (1200, 1)
    assert len(train.folds("terms", "keys")) == 5
    for names in ([], ["terms", "unlike"]):
        with pytest.raises(fk.FeaturekitError, match=r'"unlike" uses? labels.*cv\('):
            train.folds(*names)


def test_cv_equals_a_build_that_never_had_the_fold(build_frames, questions):
    features = {"mean": fk.TargetEncoding("kind"), "twice": pl.col("mean") * 2}
    fit, held, known, unknown = build_frames(features, questions)["train"].cv("twice", "mean")[1]
    without = build_frames(features, questions[fit], questions[held].drop("y"))
    for matrix, split in zip((known, unknown), without.values(), strict=True):
        np.testing.assert_allclose(matrix.toarray(), split.array("twice", "mean"), 1e-6)


def test_on_a_random_cut_no_step_tells_fitted_rows_from_new_ones(build_frames):
    features = {
        "terms": fk.Tfidf("text"),
        "near": NEAR,
        "unlike": fk.NeighborDifferences(NEAR, "n"),
        "frequencies": fk.WordFrequencies("text"),
        "groups": fk.Aggregate("key", pl.col("n").mean(), rows=pl.len()),
        "copies": fk.Copies("text"),
        "copies of a key": fk.Copies("key", order="n"),
        "overlap": fk.Overlap("text", pl.col("text").str.slice(9)),
        "occurrences": fk.Occurrences(["text", "key"]),
        "scaled": fk.Scaled("n"),
    }
    built, is_new = build_frames(features, ROWS[:900], ROWS[900:].drop("y")), np.arange(1500) >= 900
    for name in features.keys() - {"terms"}:
        rows = np.vstack([split.array(name) for split in built.values()])
        trees = HistGradientBoostingClassifier(max_iter=20)
        assert cross_val_score(trees, rows, is_new, cv=3, scoring="roc_auc").mean() < 0.6, name


def test_counts_beside_tfidf_give_a_sound_linear_model(build_frames):
    counts = RANDOM.lognormal(6, 1, (1500, 4)).round()
    rows = ROWS.with_columns(
        *map(pl.Series, "abcd", counts.T), y=pl.col("text").str.contains("w2 ") + counts[:, 0] / 1e3
    )
    features = {"terms": fk.Tfidf("text"), "counts": fk.Columns(*"abcd")}
    features |= {"scaled": fk.Scaled("counts"), "p": fk.OutOfFold(["terms", "counts"], Ridge())}
    built = build_frames(features, rows[:1000], rows[1000:])
    train, test = (split.matrix("terms", "counts").astype(np.float64) for split in built.values())
    expected = Ridge().fit(train, rows["y"][:1000]).predict(test)
    np.testing.assert_allclose(built["test"].array("p")[:, 0], expected, atol=1e-4)
    scores = (counts[1000:] - counts[:1000].mean(0)) / counts[:1000].std(0)
    np.testing.assert_allclose(built["test"].array("scaled"), scores.clip(-5, 5) / 2, atol=1e-5)


@pytest.mark.parametrize(
    ("fitted", "made"),
    [
        (None, lambda n, _: (n - n.mean()) / n.std()),
        (None, lambda n, _: n.to_frame().select(pl.len().over("n"))),
        (None, lambda n, _: n.to_pandas().sort_values()),
        (None, lambda n, _: n.clip(None, n.quantile(0.9, "linear"))),
        (None, lambda n, _: n + np.random.rand(len(n))),
        (lambda: np.random.default_rng().random(), lambda n, drawn: n + drawn),
    ],
)
@pytest.mark.parametrize("count", [3, 1500])
def test_a_step_that_looks_across_rows_or_draws_is_refused(build_frames, fitted, made, count):
    class Mine(fk.Step):
        n: fk.Input

        def fit(self, rows):
            return {"drawn": fitted and fitted()}

        def transform(self, rows, state):
            return made(rows["n"], state["drawn"])

    with pytest.raises(fk.FeaturekitError, match="draws random numbers"):
        build_frames({"f": Mine("n")}, ROWS[:count])


def test_ties_inside_a_list_keep_their_order_and_ranks_are_not_random(build_frames):
    letters = pl.DataFrame({"l": [list("qwertyuiopasdfghjkl")] * 50})
    inside = pl.col("l").list
    features = fk.Columns(
        mode=inside.eval(pl.element().mode()),
        unique=inside.unique(),
        rank=inside.eval(pl.element().rank()).list.first(),
    )
    table = build_frames({"f": features}, letters)["train"].table("f")
    assert table.unique().rows() == [(letters["l"][0].to_list(),) * 2 + (13,)]
    with pytest.raises(fk.FeaturekitError, match="not row-wise"):
        build_frames({"f": pl.col("n").rank()}, ROWS)


def test_an_arabic_stem_does_not_depend_on_the_words_before_it():
    from Stemmer import Stemmer

    words = ["الكتاب", "يكتبون", "بالمدرسة", "كتبوا", "معلمات", "وسيذهبون", "والطلاب", "كتابهم"]
    found = [pl.select(text.stem(pl.lit(word), "arabic")).item() for word in words]
    assert found == [Stemmer("arabic").stemWord(word) for word in words]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,2", "1,20", "3"], ["1,2", "1,20", "3"]),
        (["3.1", "3.10"], ["3.1", "3.10"]),
        (["6,22", "6", "22", "1,6", "1"], ["6,22", "6", "22", "1,6", "1"]),
        (["4,5", "4", "5", "3,5", "3"], [4.5, 4, 5, 3.5, 3]),
        (["0,25", "1,5", "1"], [0.25, 1.5, 1]),
    ],
)
def test_labels_that_only_look_like_fractions_stay_apart(project, cells, expected):
    project.write(
        "train.csv", "".join(f"{n};{cell}\n" for n, cell in [("n", "y"), *enumerate(cells)])
    )
    recipe = fk.Recipe(
        splits={"train": fk.read("train.csv")}, target="y", features={"n": pl.col("n")}
    )
    assert fk.build(recipe, ".")["train"].target.tolist() == expected


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosted_trees_take_categories_and_any_labels(build_frames, library):
    trees = LGBMClassifier(n_estimators=20)
    if library == "xgboost":
        trees = pytest.importorskip("xgboost").XGBClassifier(n_estimators=20)
    kinds = pl.Series(list("abc") * 100)
    rows = ROWS[:300].with_columns(kind=kinds, y=kinds.replace_strict({"a": 5, "b": 9, "c": -1}))
    features = {"p": fk.OutOfFold([pl.col("kind").cast(pl.Enum(list("cba"))), "key", "n"], trees)}
    features["label"] = fk.OutOfFold("kind", trees, "predict")
    train = build_frames(features, rows)["train"]
    assert np.take([-1, 5, 9], train.array("p").argmax(1)).tolist() == rows["y"].to_list()
    assert train.array("label")[:, 0].tolist() == rows["y"].to_list()


def test_scaled_takes_a_list_beside_a_number(project):
    project.recipe('{"all": fk.Scaled([pl.concat_list("n", -pl.col("n")), pl.col("n")])}')
    scores = (np.array([10, 20]) - 3) / np.std([1, 2, 3, 6])
    expected = np.outer(scores.clip(-5, 5), [1, -1, 1]) / np.sqrt(3)
    assert np.allclose(project.build()["test"].matrix("all").toarray(), expected)
