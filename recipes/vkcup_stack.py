"""VK Cup: the features of vkcup.py, with first-level models and near-copies on top of them.

featurekit predict recipes/vkcup_stack.py --data DIR

It needs LightGBM.
"""

from functools import partial

import polars as pl
from lightgbm import LGBMClassifier
from vkcup import recipe as base
from vkcup import tfidf

import featurekit as fk
from featurekit import text

as_typed = partial(tfidf, analyzer="char", lowercase=False, min_df=3)
framed = pl.format("^{}$", "Question")
folded = pl.col("spaced").str.to_lowercase().str.replace_all("ё", "е")
log_odds = partial(fk.Linear, strength=1, method="decision_function")

features = base.features | {
    "typed": as_typed(framed, ngram_range=(1, 5)),
    "shapes": as_typed(text.shape(framed), ngram_range=(1, 7)),
    "score": log_odds(["words", "typed", "shapes", "style"]),
    "shape_score": log_odds("shapes"),
    "char_score": log_odds("chars"),
    "bare": folded.str.replace_all(r"\W+", " ").str.strip_chars(),
    "loose_copies": fk.Copies("bare", order="ID"),
    "rarity": fk.WordFrequencies("bare"),
    "stems": tfidf("bare", token_pattern=r"(\w{1,5})\w*"),
    "pieces": tfidf("bare", analyzer="char_wb", ngram_range=(3, 4)),
}

# Many an editor's question has a player's near-copy, and is the tidier of the two.
habits = pl.col("style").struct.field(
    "length", "words", "capitals", "punctuation", "yo_letters", "angle_quotes", "question_marks"
)
compared = ["score", "shape_score", fk.Columns(habits)]
for terms in ("stems", "pieces"):
    near = features[f"{terms}_near"] = fk.Neighbors(terms, ranks=(1, 2, 5, 10, 20))
    features[f"{terms}_unlike"] = fk.NeighborDifferences(near, [*compared, near], (1, 2, 5))
    features[f"{terms}_labels"] = fk.NeighborLabels(near, (1, 3, 20))

dense = ["score", "shape_score", "char_score", "style", "copies", "loose_copies", "rarity"]
dense += [f"{by}_{what}" for by in ("stems", "pieces") for what in ("near", "unlike", "labels")]
boosting = LGBMClassifier(
    n_estimators=450,
    learning_rate=0.06,
    min_child_samples=10,
    extra_trees=True,
    colsample_bytree=0.25,
    reg_lambda=10,
    max_bin=63,
)

recipe = base.replace(features=features, metric="auc", model=fk.OutOfFold(dense, boosting))
