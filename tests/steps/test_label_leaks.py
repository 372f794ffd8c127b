"""Given fixed folds, no label may reach the features of its own row, however long the chain."""

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression, Ridge

import featurekit as fk

near = fk.Neighbors("terms", ranks=[1, 3])
LABEL_FREE = {"terms": fk.Tfidf("text")}
USING_LABELS = {
    "linear": fk.OutOfFold(["terms", "a"], LogisticRegression()),
    "own linear": fk.Linear(["terms", "a"]),
    "own linear, weighted": fk.Linear("terms", class_weight="balanced", naive_bayes=True),
    "own linear of models": fk.Linear(["own linear", "encoded"], regression=True),
    "trees": fk.OutOfFold(["a", "b"], LGBMClassifier(n_estimators=3, min_child_samples=2)),
    "selected": fk.Transformer("terms", SelectKBest(chi2, k=6)),
    "weighted": fk.NaiveBayes("terms"),
    "encoded": fk.TargetEncoding("kind"),
    "neighbor labels": fk.NeighborLabels(near),
    "model of weights": fk.OutOfFold("weighted", Ridge()),
    "model of models": fk.OutOfFold(["linear", "encoded"], Ridge()),
    "neighbors' scores": fk.NeighborDifferences(near, "linear"),
    "mean of scores": fk.Aggregate("kind", pl.col("linear").mean()),
    "neighbors by weights": fk.Neighbors("weighted", ranks=[2]),
    "expression": pl.col("linear") - pl.col("encoded"),
}


def test_flipped_labels_change_other_folds_only(build_frames, questions):
    flipped = (pl.col("fold") == 1) & (pl.int_range(pl.len()) < 30)
    changed = questions.with_columns(y=pl.when(flipped).then(1 - pl.col("y")).otherwise("y"))
    before, after = (
        build_frames(LABEL_FREE | USING_LABELS, frame) for frame in (questions, changed)
    )
    own = (questions["fold"] == 1).to_numpy()
    for name in USING_LABELS:
        old, new = (built["train"].matrix(name).toarray() for built in (before, after))
        np.testing.assert_array_equal(old[own], new[own], err_msg=name)
        assert not np.array_equal(old[~own], new[~own], equal_nan=True), name
    assert after.outcome.features["terms"].status == "cached"


def test_every_step_that_reads_labels_is_flipped():
    exported = [getattr(fk, name) for name in fk.__all__]
    supervised = {step for step in exported if getattr(step, "supervised", False)}
    assert supervised - {fk.Folds} <= set(map(type, USING_LABELS.values()))
