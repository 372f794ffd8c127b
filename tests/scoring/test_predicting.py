import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import featurekit as fk

kappa = partial(metrics.cohen_kappa_score, weights="quadratic")


@pytest.mark.parametrize(
    ("target", "metric", "oracle"),
    [
        ("flag", "auc", metrics.roc_auc_score),
        ("level", "auc", partial(metrics.roc_auc_score, multi_class="ovr")),
        ("level", "log_loss", metrics.log_loss),
        ("flag", "accuracy", lambda y, p: np.mean((y == "yes") == (p >= 0.5))),
        ("stars", "accuracy", lambda y, p: np.mean(y == p.argmax(axis=1) + 1)),
        ("stars", "rmse", lambda y, p: metrics.root_mean_squared_error(y, p.clip(1, 5))),
        ("amount", "mae", metrics.mean_absolute_error),
        ("amount", "r2", metrics.r2_score),
        ("amount", "pearson", lambda y, p: stats.pearsonr(y, p).statistic),
        ("amount", "spearman", lambda y, p: stats.spearmanr(y, p).statistic),
    ],
)
@pytest.mark.filterwarnings("ignore:The y_prob values do not sum")
def test_the_score_is_the_metric_on_each_fold(contest, target, metric, oracle):
    built = contest(target, metric, "p", p=fk.Linear("both"))
    train = built["train"]
    expected = [
        oracle(train.target[r], train.array("p")[r].squeeze()) for _, r in train.folds("both")
    ]
    np.testing.assert_allclose(built.score().folds, expected, atol=1e-5)
    assert built.score().spread == pytest.approx(np.std(expected), abs=1e-5)


def test_the_submission_has_what_the_metric_reads(contest, rows):
    test = rows[300:]
    assert contest("level", "log_loss").predict().columns == [
        "id",
        "level=high",
        "level=low",
        "level=mid",
    ]
    chances = contest("flag", "auc").predict()
    assert chances["id"].equals(test["id"]) and chances["flag"].is_between(0, 1).all()
    assert metrics.roc_auc_score(test["flag"], chances["flag"]) > 0.9
    labels = contest("flag", "f1").predict()["flag"] == "yes"
    assert chances["flag"].filter(labels).min() > chances["flag"].filter(~labels).max()
    assert metrics.f1_score(test["flag"] == "yes", labels) > 0.7
    assert contest("stars", "qwk").predict()["stars"].dtype == pl.Int64
    assert contest("stars", "rmse").predict()["stars"].n_unique() > 50
    assert contest(["stars", "amount"], "r2").predict().columns == ["id", "stars", "amount"]


def test_fitted_cuts_beat_plain_ones(contest):
    def plain(built, score):
        train = built["train"]
        return np.mean(
            [score(train.target[r], train.array("p")[r, 0]) for _, r in train.folds("both")]
        )

    built = contest("stars", "qwk", "p", p=fk.Linear("z"))
    assert built.score().mean > plain(built, lambda y, p: kappa(y, p.round().clip(1, 5))) + 0.02
    built = contest("flag", "f1", "p", p=fk.Linear("z"))
    assert (
        built.score().mean > plain(built, lambda y, p: metrics.f1_score(y == "yes", p > 0.5)) + 0.02
    )


def test_a_target_is_turned_back_into_what_was_written(contest, rows):
    priced = rows[:300].with_columns(price=(pl.col("amount") * 2 + 5).exp().round())
    built = contest(pl.col("price").log1p(), "rmse", "p", priced, p=fk.Linear("both"))
    np.testing.assert_allclose(built["train"].target, np.log1p(priced["price"]))
    np.testing.assert_allclose(
        built.predict()["price"], np.expm1(built["test"].array("p")[:, 0].clip(0)), 1e-4
    )
    assert set(contest(pl.col("stars") - 1, "qwk").predict()["stars"]) <= {1, 2, 3, 4, 5}
    assert set(contest(pl.col("stars") >= 4, "accuracy").predict()["stars"]) == {False, True}
    built = contest(fk.Target("level", order=["low", "mid", "high"]))
    assert (built.score().metric, set(built["train"].target)) == ("qwk", {0, 1, 2})
    assert (built.predict()["level"] == rows["level"][300:]).mean() > 0.65


def test_a_list_of_labels(contest, rows):
    target = fk.Target("tags", separator=";")
    built = contest(target, "auc")
    assert built["train"].target.tolist() == [[a > 0, a > 1] for a in rows["amount"][:300]]
    assert built.predict().columns == ["id", "tags=2", "tags=10"]
    assert (contest(target, "f1").predict()["tags"] == rows["tags"][300:]).mean() > 0.6
    lists = rows[:300].with_columns(pl.col("tags").str.extract_all(r"\d+"))
    assert contest("tags", "auc", train=lists).predict().equals(built.predict())


def test_a_classifier_of_ordered_classes_gives_its_expected_value(contest):
    built = contest("stars", "rmse", "p", p=fk.OutOfFold("both", LogisticRegression()))
    np.testing.assert_allclose(
        built.predict()["stars"], built["test"].array("p") @ range(1, 6), 1e-5
    )


def test_a_blend_weighs_by_merit_or_as_told_or_by_ranks(contest, rows):
    models = {"p": fk.Linear("x"), "q": fk.Linear("z")}
    built = contest("amount", "rmse", fk.Blend(["p", "q"]), **models)
    (p, q), truth = built["train"].array("p", "q").T, built["train"].target
    best = ((truth - q) @ (p - q)) / ((p - q) @ (p - q))
    np.testing.assert_allclose(built.score().weights, [best, 1 - best], atol=1e-4)
    assert built.score().mean < min(model.mean for model in built.score().models)
    new = built["test"].array("p", "q")
    told = contest("amount", "rmse", fk.Blend(["p", "q"], weights=[3, 1]), **models)
    np.testing.assert_allclose(told.predict()["amount"], new @ [0.75, 0.25], atol=1e-6)
    ranked = contest("amount", "spearman", fk.Blend(["p", "q"], ranks=True), **models)
    expected = ((new[:, :1] > p).mean(axis=1) + (new[:, 1:] > q).mean(axis=1)) / 2
    np.testing.assert_allclose(ranked.predict()["amount"], expected, atol=0.005)


def test_on_shuffled_labels_a_stacked_blend_scores_at_chance(contest, rows):
    terms = fk.Linear(fk.Tfidf("id", analyzer="char", ngram_range=(1, 3)), naive_bayes=True)
    forest = fk.OutOfFold([terms, fk.TargetEncoding("level"), "both"], ExtraTreesClassifier(5))
    train = rows[:300].with_columns(y=pl.col("flag").shuffle(0))
    recipe = fk.Recipe(
        splits={"train": train},
        target="y",
        features={"both": pl.col("x")},
        model=fk.Blend([terms, forest]),
    )
    assert abs(fk.build(recipe, cache=contest("flag").cache).score().mean - 0.5) < 0.08


def test_new_rows_and_a_saved_recipe_get_the_submission(contest, rows, tmp_path):
    blend = fk.Blend([fk.Linear("x"), fk.Linear("both")])
    built = contest(fk.Target("level", order=["low", "mid", "high"]), "qwk", blend)
    assert built.names == built.fitted.names == built["train"].names == ["both"]
    assert len(built["train"].folds()) == 5
    built.save(tmp_path / "saved")
    for each in (built, fk.restore(tmp_path / "saved"), pickle.loads(pickle.dumps(built))):
        assert each.predict(rows[300:]).equals(built.predict("test"))
        assert each.predict(rows.row(301, named=True)).equals(built.predict("test")[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("flag", "roc_auc"), "auc, f1"),
        (("amount", "auc"), "cannot score"),
        (("level", "qwk"), "order="),
        ((fk.Target("stars", kind="amount"), "auc"), "cannot score"),
        ((fk.Target("level", order=["low", "high"]),), "'mid', which order= lacks"),
        ((pl.col("amount").log(),), "nan in training row"),
        ((pl.col("amount") - pl.col("amount").mean(),), "row by row"),
        (("stars", "accuracy", "x"), "must predict 5 columns"),
        (("flag", "auc", LogisticRegression()), "fk.OutOfFold"),
        (("amount", "rmse", fk.Blend(["x", "z"], ranks=True)), "by ranks"),
        (("amount", "rmse", pl.when(pl.col("x") > 0).then("x")), "no number for"),
        (("amount", "rmse", "amount"), "would leak"),
    ],
)
def test_misuse(contest, arguments, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        contest(*arguments).predict()
