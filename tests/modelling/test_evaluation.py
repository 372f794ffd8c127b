import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from featurekit.modelling import evaluate

FEATURES = '{"signal": pl.col("a"), "noise": pl.col("b"), "lower": pl.col("text"), "terms": TERMS}'


@pytest.fixture
def labelled(project):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"a": random.normal(size=200), "b": random.normal(size=200) * 1e6})
    amount = pl.col("a") + random.normal(size=200) / 3
    frame = frame.with_columns(
        text=random.choice(["aa bb", "bb cc"], 200),
        label=(amount > 0).cast(pl.Int8),
        amount=amount,
        level=pl.when(amount > 1).then(pl.lit("high")).otherwise((amount > 0).cast(pl.String)),
        other=(amount > 0.5).cast(pl.Int8),
    )
    frame.write_csv(project.root / "train.csv")

    def recipe(**arguments):
        arguments = {"splits": '{"train": fk.read("train.csv")}', "id": "None"} | arguments
        project.recipe(FEATURES, 'TERMS = fk.Tfidf("text")', **arguments)
        return project

    return recipe


def test_a_feature_alone_scores_its_own_auc_on_the_stored_folds(labelled):
    built = labelled(folds="fk.Folds(3, repeats=2)").build()
    train, found = built["train"], evaluate(built)
    signal = train.array("signal")[:, 0]
    expected = [roc_auc_score(train.target[rows], signal[rows]) for _, rows in train.folds(None)]
    assert found.features["signal"].alone.folds == pytest.approx(expected)
    assert found.features["signal"].change_without.mean < -0.3
    assert abs(found.features["noise"].change_without.mean) < 0.02
    assert found.skipped == ["lower"]


@pytest.mark.parametrize(
    ("target", "metric"),
    [('"amount"', "r2"), ('"level"', "accuracy"), ('["label", "other"]', "auc")],
)
def test_the_metric_follows_the_target(labelled, target, metric):
    found = evaluate(labelled(target=target).build(), "signal", "noise", max_rows=150)
    assert (found.metric, found.rows) == (metric, 150)
    assert found.features["signal"].alone.mean > found.features["noise"].alone.mean + 0.1


def test_extra_rows_are_not_scored(labelled, project):
    project.write("outside.csv", "a,b,text\n" + "0,0,aa\n" * 10)
    splits = '{"train": fk.read("train.csv").extend(fk.read("outside.csv"), label=1)}'
    plain, extended = (evaluate(labelled(**a).build(), "signal") for a in ({}, {"splits": splits}))
    assert extended.rows == 210
    assert extended.together.folds == pytest.approx(plain.together.folds)


def test_the_command(labelled):
    project = labelled()
    lines = project.command("evaluate", "recipe.py").out.splitlines()
    assert lines[1].startswith("signal") and lines[1].rstrip().endswith("helps")
    assert lines[2].startswith("noise") and "helps" not in lines[2]
    reply = project.command("evaluate", "recipe.py", "--json", "--metric=f1", "--only=signal").json
    assert (reply["metric"], list(reply["features"])) == ("f1", ["signal"])
    assert reply["together"]["mean"] > 0.85
    refused = project.command("evaluate", "recipe.py", "--metric=roc")
    assert refused.code == 1 and "auc, f1, accuracy" in refused.err
    lines = project.command("evaluate", "recipe.py", "--metric=log_loss").out.splitlines()
    assert lines[1].rstrip().endswith("helps")
    assert "no target=" in labelled(target="None").command("evaluate", "recipe.py").err
