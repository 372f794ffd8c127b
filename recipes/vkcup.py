"""VK Cup: was a quiz question written by an editor (1) or by a player (0)?

`--set stack=true` adds the first-level models and the near-copies that examples/vkcup.py reads.
"""

from functools import partial

import polars as pl

import featurekit as fk
from featurekit import text, typography

questions = fk.read("data.csv")
tfidf = partial(fk.Tfidf, sublinear_tf=True)

features = {
    "spaced": text.normalize("Question").pipe(text.space_punctuation),
    "masked": fk.Spelling("spaced", action="mask"),
    "words": tfidf("masked", token_pattern=r"\w+", ngram_range=(1, 10), max_features=150_000),
    "chars": tfidf("spaced", analyzer="char", ngram_range=(2, 6), max_features=100_000),
    "style": fk.Columns(typography.profile("Question"), typos=text.count("masked", "MISSPELLED")),
    "copies": fk.Copies("Question", order="ID"),
}

if fk.param("stack", False):
    from sklearn.linear_model import LogisticRegression

    linear = LogisticRegression(solver="liblinear", dual=True, tol=0.1)
    as_typed = partial(tfidf, analyzer="char", lowercase=False, min_df=3)
    framed = pl.format("^{}$", "Question")
    bare = text.replace(pl.col("spaced").str.to_lowercase().str.replace_all("ё", "е"), r"\W+", " ")
    habits = "length words capitals punctuation yo_letters angle_quotes ends_with_question_mark"
    features |= {
        "typed": as_typed(framed, ngram_range=(1, 5)),
        "shapes": as_typed(text.shape(framed), ngram_range=(1, 7)),
        "score": fk.OutOfFold(["words", "typed", "shapes"], linear, "decision_function"),
        "shape_score": fk.OutOfFold("shapes", linear, "decision_function"),
        "char_score": fk.OutOfFold("chars", linear, "decision_function"),
        "bare": bare.str.strip_chars(),
        "loose_copies": fk.Copies("bare", order="ID"),
        "rarity": fk.WordFrequencies("bare"),
    }
    # Many editors' questions have a player's near-copy, and are the tidier one of the two.
    compared = ["score", "shape_score", fk.Columns(pl.col("style").struct.field(habits.split()))]
    for name, terms in {
        "stems": tfidf("bare", token_pattern=r"(\w{1,5})\w*"),
        "pieces": tfidf("bare", analyzer="char_wb", ngram_range=(3, 4)),
    }.items():
        near = features[f"{name}_near"] = fk.Neighbors(terms, ranks=(1, 2, 5, 10, 20))
        features[f"{name}_unlike"] = fk.NeighborDifferences(near, [*compared, near], (1, 3, 10))
        features[f"{name}_labels"] = fk.NeighborLabels(near, (1, 3, 20))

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
