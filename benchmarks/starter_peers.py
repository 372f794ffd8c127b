"""What starters.py compares with: from train.csv and test.csv to submission.csv."""

import json
import sys

import numpy as np
import pandas as pd


def scikit_learn(train, test, texts, targets, metric):
    """Word and character TF-IDF, products and differences for a pair, and a tuned linear model."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.metrics import precision_recall_curve
    from sklearn.model_selection import GridSearchCV, cross_val_predict
    from sklearn.pipeline import make_union
    from sklearn.svm import LinearSVC

    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    ).fit(pd.concat([train[name] for name in texts]))

    def matrix(rows):
        a, *others = (vectorizer.transform(rows[name]) for name in texts)
        for b in others:
            a = sparse.hstack([a.multiply(b), abs(a - b), a.multiply(b).sum(axis=1)], "csr")
        return a

    known, unknown = matrix(train), matrix(test)
    for name, labels in targets.items():
        if metric in ("pearson", "rmse"):
            model = GridSearchCV(Ridge(), {"alpha": [1, 3, 10]}, cv=3)
            yield name, model.fit(known, labels).predict(unknown)
        elif metric == "accuracy":
            yield (
                name,
                GridSearchCV(LinearSVC(), {"C": [0.3, 1]}, cv=3)
                .fit(known, labels)
                .predict(unknown),
            )
        else:
            logistic = LogisticRegression(solver="liblinear", dual=True, tol=0.1)
            model = GridSearchCV(logistic, {"C": [0.5, 2, 8]}, scoring="roc_auc", cv=3)
            scores = model.fit(known, labels).predict_proba(unknown)[:, 1]
            if metric == "f1":
                own = cross_val_predict(
                    model.best_estimator_, known, labels, method="predict_proba"
                )
                precision, recall, cuts = precision_recall_curve(labels, own[:, 1])
                best = np.argmax(precision * recall / (precision + recall + 1e-9))
                scores = (scores >= cuts[best]).astype(int)
            yield name, scores


def autogluon(train, test, texts, targets, metric):
    """Its tabular predictor with the default presets, and two minutes for all the targets."""
    from autogluon.tabular import TabularPredictor

    named = {"auc": "roc_auc", "pearson": "pearsonr"}.get(metric, metric)
    for name, labels in targets.items():
        predictor = TabularPredictor("y", eval_metric=named, verbosity=0)
        predictor.fit(train[test.columns].assign(y=labels), time_limit=120 / len(targets))
        is_ranked = metric == "auc"
        yield (
            name,
            predictor.predict_proba(test).iloc[:, -1] if is_ranked else predictor.predict(test),
        )


def main():
    peer, (texts, columns, metric) = sys.argv[1], json.loads(sys.argv[2])
    train, test = (
        pd.read_csv(f"{split}.csv", keep_default_na=False) for split in ("train", "test")
    )
    targets = train[columns]
    if columns == ["labels"]:
        targets = train["labels"].str.get_dummies(",").add_prefix("labels=")
    function = autogluon if peer == "AutoGluon" else scikit_learn
    pd.DataFrame(dict(function(train, test, texts, dict(targets.items()), metric))).to_csv(
        "submission.csv"
    )


if __name__ == "__main__":
    main()
