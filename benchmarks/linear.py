"""fk.Linear's five folds and full fit, beside scikit-learn's solvers on the same matrices.

    python benchmarks/linear.py --data DIR

featurekit's time is that of the feature in `fk.build`: fitting, predicting out of fold, hashing and
storing. Each peer fits its folds on all cores, where that is quicker.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from measure import duration, table
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import featurekit as fk

NGRAMS = {
    "words": fk.Tfidf("text", ngram_range=(1, 2), min_df=2, sublinear_tf=True),
    "chars": fk.Tfidf("text", analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
}


def problems(data):
    def rows(file, text, target, **options):
        return pl.read_csv(data / file, **options).select(text=text, y=target)

    vkcup = [pl.read_csv(data / f"vkcup/{name}.csv", separator=";") for name in ("train", "data")]
    vkcup = vkcup[0].join(vkcup[1], "ID", maintain_order="left").select(text="Question", y="Answer")
    yield "imdb", "two classes", rows("imdb/reviews.csv", "review", "sentiment"), 0.1
    yield "vkcup", "two classes", vkcup, 1
    yield "quora", "two classes", rows("quora/train.csv", "question_text", "target"), 0.5
    yield "commonlit", "an amount", rows("commonlit/summaries_train.csv", "text", "content"), 1
    yield "banking77", "77 classes", rows("banking77/train.csv", "text", "category"), 0.03
    yield "goemotions", "28 labels", rows("goemotions/train.csv", "text", "labels"), 0.5


def peers(kind, strength):
    if kind == "an amount":
        return {name: Ridge(strength, solver=name, tol=1e-3) for name in ("sparse_cg", "lsqr")}
    dual = LogisticRegression(C=1 / strength, solver="liblinear", dual=True, tol=0.1)
    if kind == "two classes":
        return {"liblinear": dual, "lbfgs": LogisticRegression(C=1 / strength)}
    return {"liblinear": OneVsRestClassifier(dual)}


def score(kind, target, predicted):
    if kind == "77 classes":
        return accuracy_score(target, np.unique(target)[predicted.argmax(axis=1)])
    return (r2_score if kind == "an amount" else roc_auc_score)(target, predicted.squeeze())


def peer_run(model, matrix, target, folds, jobs):
    def predictions(fit, held):
        fitted = clone(model).fit(matrix[fit], target[fit])
        found = getattr(fitted, "predict_proba", fitted.predict)(matrix[held])
        return found[:, 1] if found.shape[1:] == (2,) else found

    started, cuts = time.perf_counter(), [*folds, (slice(None), slice(1))]
    found = Parallel(jobs, prefer="threads")(delayed(predictions)(*cut) for cut in cuts)
    order = np.argsort(np.concatenate([held for _, held in folds]))
    return time.perf_counter() - started, np.concatenate(found[:-1])[order]


def row(name, kind, rows, strength):
    target = fk.Target("y", separator=",") if "labels" in kind else "y"
    models = {"given": fk.Linear([*NGRAMS], strength), "chosen": fk.Linear([*NGRAMS])}
    recipe = fk.Recipe(splits={"train": rows}, target=target, features=NGRAMS | models)
    seconds = []
    for _ in range(2):  # The first run may load the kernels.
        with tempfile.TemporaryDirectory() as cache:
            built = fk.build(recipe, cache=cache, progress=False)
            seconds.append([built.outcome.features[model].seconds for model in models])
    (given, chosen), train = np.min(seconds, axis=0), built["train"]
    matrix, folds = train.matrix(*NGRAMS).astype(np.float64), train.folds(*NGRAMS)
    (quickest, predicted), peer = min(
        (
            (peer_run(model, matrix, train.target, folds, jobs), peer)
            for peer, model in peers(kind, strength).items()
            for jobs in (1, -1)
        ),
        key=lambda run: run[0][0],
    )
    ours = [f"{score(kind, train.target, train.array(model)):.4f}" for model in models]
    return [
        *(
            name,
            kind,
            f"{peer}, {duration(quickest)}",
            f"{score(kind, train.target, predicted):.4f}",
        ),
        *(f"{duration(given)}, {quickest / given:.1f}×", ours[0]),
        *(f"{duration(chosen)}, {quickest / chosen:.1f}×", ours[1]),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    header = [
        "Data",
        "Target",
        "Quickest peer",
        "Score",
        "Same strength",
        "Score",
        "Own strength",
        "Score",
    ]
    wanted = (each for each in problems(options.data) if each[0] in (options.only or each[:1]))
    table(header, (row(*each) for each in wanted))


if __name__ == "__main__":
    main()
