"""VK Cup: was a quiz question written by an editor (1) or by a player (0)?"""

import polars as pl

import featurekit as fk
from featurekit import text, typography

questions = fk.read("data.csv")

features = {
    "spaced": text.normalize("Question").pipe(text.space_punctuation),
    "masked": fk.Spelling("spaced", action="mask"),
    "words": fk.Tfidf(
        "masked", token_pattern=r"\w+", ngram_range=(1, 10), max_features=150_000, sublinear_tf=True
    ),
    "chars": fk.Tfidf(
        "spaced", analyzer="char", ngram_range=(2, 6), max_features=100_000, sublinear_tf=True
    ),
    "style": fk.Columns(
        typography.profile("Question"), typos=pl.col("masked").str.count_matches("MISSPELLED")
    ),
    "copies": fk.Copies("Question", order="ID"),
}

recipe = fk.Recipe(
    data="samples/vkcup",
    splits={
        "train": fk.read("train.csv").join(questions, on="ID"),
        "test": fk.read("test.csv").join(questions, on="ID"),
    },
    id="ID",
    target="Answer",
    fit_on=["train", "test"],
    folds=fk.Folds(5),
    features=features,
)
