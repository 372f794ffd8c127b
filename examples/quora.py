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


def inputs(split: fk.Split) -> list[np.ndarray]:
    """The first level's log odds for the linear model, and those with the rest for the trees."""
    chances = split.array("vector_score", "topic_score").clip(1e-6, 1 - 1e-6)
    scores = np.hstack([split.array("score", "bayes_score", "stem_score"), logit(chances)])
    rest = split.array("themes", "style", "rarity", "near", "near_labels", "pooled")
    return [scores, np.hstack([scores, rest])]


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
    target, folds = train.target, train.folds()

    models = [LogisticRegression(), LGBMClassifier(**TREES)]
    out_of_fold, answers = np.zeros((len(models), len(train))), []
    for model, known, unknown, scores in zip(
        models, inputs(train), inputs(test), out_of_fold, strict=True
    ):
        for fit, held in folds:
            model.fit(known[fit], target[fit])
            scores[held] = model.predict_proba(known[held])[:, 1]
            answers.append(model.predict_proba(unknown)[:, 1])

    cut = robust_rank_threshold(target, rank_average(out_of_fold), folds)
    insincere = ranks(rank_average(answers)) >= cut.value
    pl.DataFrame({"qid": test.ids, "prediction": insincere.astype(int)}).write_csv(options.out)
    print(f"F1 out of fold: {cut.f1:.4f} ± {cut.spread:.4f}. Wrote {options.out}.")


if __name__ == "__main__":
    main()
