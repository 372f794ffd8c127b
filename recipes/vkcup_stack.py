"""VK Cup: the features of vkcup.py, with first-level models and near-copies on top of them."""

from functools import partial

import polars as pl
from sklearn.linear_model import LogisticRegression
from vkcup import recipe as base
from vkcup import tfidf

import featurekit as fk
from featurekit import text

linear = LogisticRegression(solver="liblinear", dual=True, tol=0.1)
as_typed = partial(tfidf, analyzer="char", lowercase=False, min_df=3)
framed = pl.format("^{}$", "Question")
folded = pl.col("spaced").str.to_lowercase().str.replace_all("ё", "е")

features = base.features | {
    "typed": as_typed(framed, ngram_range=(1, 5)),
    "shapes": as_typed(text.shape(framed), ngram_range=(1, 7)),
    "score": fk.OutOfFold(["words", "typed", "shapes"], linear, "decision_function"),
    "shape_score": fk.OutOfFold("shapes", linear, "decision_function"),
    "char_score": fk.OutOfFold("chars", linear, "decision_function"),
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
    features[f"{terms}_unlike"] = fk.NeighborDifferences(near, [*compared, near], (1, 3, 10))
    features[f"{terms}_labels"] = fk.NeighborLabels(near, (1, 3, 20))

recipe = base.replace(features=features)
