"""Quora: LightGBM and a logistic regression on the recipe's first-level scores, cut at a rank.

python examples/quora.py --data DIR --glove FILE --out submission.csv
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import featurekit as fk
from featurekit.modelling import rank_average, ranks, robust_rank_threshold

RECIPE = Path(__file__).parents[1] / "recipes/quora_stack.py"
TREES = {"n_estimators": 400, "learning_rate": 0.03, "num_leaves": 15, "min_child_samples": 30}
TREES |= {"colsample_bytree": 0.3, "reg_lambda": 20, "max_bin": 63, "extra_trees": True}
# On one thread, the trees are the same on any machine.
TREES |= {"n_jobs": 1, "force_col_wise": True, "verbose": -1}
SCORES = ["vector_score", "topic_score", "score", "bayes_score", "stem_score"]
COLUMNS = [*SCORES, "themes", "style", "rarity", "near", "near_labels", "pooled"]


def predictions(known: np.ndarray, labels: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The mean rank from a linear model on the first level's log odds, and from trees on all."""
    for rows in (known, unknown):
        rows[:, :2] = logit(rows[:, :2].clip(1e-6, 1 - 1e-6))
    models = {LogisticRegression(): slice(len(SCORES)), LGBMClassifier(**TREES): slice(None)}
    return rank_average(
        [
            m.fit(known[:, at], labels).predict_proba(unknown[:, at])[:, 1]
            for m, at in models.items()
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the competition's folder; the default is the sample")
    parser.add_argument("--glove", help="needed with --data")
    parser.add_argument("--out", default="submission.csv")
    parser.add_argument("--cache")
    options = parser.parse_args()
    if options.data and not options.glove:
        parser.error("--data needs --glove")

    params = {"glove": options.glove} if options.glove else {}
    features = fk.build(RECIPE, options.data, options.cache, params=params)
    train, test = features["train"], features["test"]
    target, out_of_fold, folds = train.target, np.zeros(len(train)), []
    # Each fold's features are made without its labels, so that its score is a fair one.
    for fit, held, known, unknown in train.cv(*COLUMNS):
        out_of_fold[held] = predictions(known.toarray(), target[fit], unknown.toarray())
        folds.append((fit, held))

    cut = robust_rank_threshold(target, out_of_fold, folds)
    answer = predictions(train.array(*COLUMNS), target, test.array(*COLUMNS))
    insincere = ranks(answer) >= cut.value
    pl.DataFrame({"qid": test.ids, "prediction": insincere.astype(int)}).write_csv(options.out)
    print(f"F1 out of fold: {cut.f1:.4f} ± {cut.spread:.4f}. Wrote {options.out}.")


if __name__ == "__main__":
    main()
