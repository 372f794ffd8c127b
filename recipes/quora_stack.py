"""Quora: the features of quora.py, with first-level models and neighbours on top of them.

    featurekit predict recipes/quora_stack.py --data DIR --set glove=FILE

It takes the same parameters, and needs LightGBM and at least one set of vectors.
"""

from functools import partial

import polars as pl
from lightgbm import LGBMClassifier
from quora import recipe as base
from quora_parts import Topics, networks, scaled
from quora_words import ASKS, THEMES

import featurekit as fk
from featurekit import text, typography

words = pl.col("clean").str.to_lowercase().str.extract_all(r"\w+").fill_null([])
tfidf = partial(fk.Tfidf, min_df=2, sublinear_tf=True)
log_odds = partial(fk.Linear, method="decision_function")
near = fk.Neighbors("stems", ranks=(1, 5, 30))

features = base.features | {
    "words": tfidf("tokens", ngram_range=(1, 2)),
    "chars": tfidf("clean", analyzer="char_wb", ngram_range=(2, 5), min_df=5),
    "stems": tfidf(text.stem("clean")),
    "peaks": fk.Pooled("tokens", "embedding", "max"),
    "topics": fk.Pooled("tokens", Topics("embedding"), "max"),
    "themes": fk.Columns(
        {name: words.list.set_intersection(of.split()).list.len() for name, of in THEMES.items()},
        {name: words.list.first().is_in(of.split()).fill_null(False) for name, of in ASKS.items()},
    ),
    "style": fk.Columns(typography.profile("question_text")),
    "rarity": fk.WordFrequencies("clean"),
    "near": near,
    "near_labels": fk.NeighborLabels(near),
    "score": log_odds(["words", "chars", fk.Scaled(["pooled", "peaks", "themes"])], strength=0.7),
    "bayes_score": log_odds(["words", "chars"], naive_bayes=True, strength=1),
    "balanced_score": log_odds(
        ["words", "chars", "topics", "pooled", "themes"], class_weight="balanced", strength=8
    ),
    "stem_score": log_odds("stems", strength=0.25),
    "vector_score": networks(scaled(["pooled", "peaks", "themes"], 1), count=1, epochs=10),
    "topic_score": networks(
        ["topics", scaled(["pooled", "themes"], 0.5), scaled(["peaks", "style"], 0.2)], 3, epochs=7
    ),
}

scores = ["vector_score", "topic_score", "score", "bayes_score", "balanced_score", "stem_score"]
dense = [*scores, "themes", "style", "rarity", "near", "near_labels", "pooled"]
boosting = LGBMClassifier(
    n_estimators=400,
    learning_rate=0.03,
    num_leaves=15,
    min_child_samples=30,
    extra_trees=True,
    colsample_bytree=0.3,
    reg_lambda=20,
    max_bin=63,
)
odds = [(pl.col(name) / (1 - pl.col(name))).log().clip(-14, 14) for name in scores[:2]]

model = fk.Blend(
    [fk.Linear(odds + scores[2:], strength=0.2), fk.OutOfFold(dense, boosting)], weights=[1, 1]
)
recipe = base.replace(features=features, metric="f1", model=model)
