"""VK Cup: was a quiz question written by an editor (1) or by a player (0)?

vkcup_stack.py adds first-level models and near-copies to these features.
"""

from functools import partial

import featurekit as fk
from featurekit import text, typography

questions = fk.read("data.csv")
tfidf = partial(fk.Tfidf, sublinear_tf=True)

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
    features={
        "spaced": text.normalize("Question").pipe(text.space_punctuation),
        "masked": fk.Spelling("spaced", action="mask", mask="TYPO"),
        "words": tfidf("masked", token_pattern=r"\w+", ngram_range=(1, 10), max_features=150_000),
        "chars": tfidf("spaced", analyzer="char", ngram_range=(2, 6), max_features=100_000),
        "style": fk.Columns(typography.profile("Question"), typos=text.count("masked", "TYPO")),
        "copies": fk.Copies("Question", order="ID"),
    },
)
