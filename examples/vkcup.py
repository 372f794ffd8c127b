"""VK Cup: LightGBM on the recipe's first-level scores, typography and near-copies.

python examples/vkcup.py --data DIR --out submission.csv
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score

import featurekit as fk

RECIPE = Path(__file__).parents[1] / "recipes/vkcup_stack.py"
COLUMNS = ["score", "shape_score", "char_score", "style", "copies", "loose_copies", "rarity"]
COLUMNS += [f"{by}_{what}" for by in ("stems", "pieces") for what in ("near", "unlike", "labels")]
SHARED = {"colsample_bytree": 0.25, "reg_lambda": 10, "max_bin": 63, "verbose": -1}
# On one thread each, the trees are the same on any machine.
SHARED |= {"n_jobs": 1, "force_col_wise": True}
MODELS = [
    {"n_estimators": 600, "learning_rate": 0.03, "num_leaves": 20, "min_child_samples": 30},
    {"n_estimators": 700, "learning_rate": 0.045, "min_child_samples": 10, "extra_trees": True},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the competition's folder; the default is the sample")
    parser.add_argument("--out", default="submission.csv")
    parser.add_argument("--cache")
    options = parser.parse_args()

    features = fk.build(RECIPE, options.data, options.cache)
    train, test = features["train"], features["test"]
    target = train.target

    def predictions(job):
        (rows, known, unknown), settings = job
        model = LGBMClassifier(**SHARED, **settings).fit(known, target[rows])
        return model.booster_.predict(unknown, num_threads=1)

    # Each fold's features are made without its labels, so that its score is a fair one.
    folds = list(train.cv(*COLUMNS))
    jobs = [(f.fit_rows, f.fit_matrix.toarray(), f.score_matrix.toarray()) for f in folds]
    jobs.append((slice(None), train.array(*COLUMNS), test.array(*COLUMNS)))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        found = list(pool.map(predictions, product(jobs, MODELS)))
    *scores, answer = (
        np.mean(found[at : at + len(MODELS)], axis=0) for at in range(0, len(found), len(MODELS))
    )
    out_of_fold = np.zeros(len(train))
    for fold, own in zip(folds, scores, strict=True):
        out_of_fold[fold.score_rows] = own

    pl.DataFrame({"ID": test.ids, "Answer": answer}).write_csv(options.out)
    print(f"AUC out of fold: {roc_auc_score(target, out_of_fold):.4f}. Wrote {options.out}.")


if __name__ == "__main__":
    main()
