"""Quora: linear models on the inner layers of two frozen transformers, stacked with n-grams.

    featurekit predict recipes/quora_encoder.py --data DIR

It needs the extra "encoders", and downloads about 1 GB. Each question is encoded only once.
"""

from functools import partial

import featurekit as fk
from featurekit import text, typography

MODELS = {"mpnet": "sentence-transformers/all-mpnet-base-v2", "roberta": "FacebookAI/roberta-base"}

encoder = partial(fk.Encoder, "question_text", precision="fast", layers=[6, 8, 10, 12])
tfidf = partial(fk.Tfidf, "clean", min_df=2, sublinear_tf=True)
log_odds = partial(fk.Linear, method="decision_function")

features = {
    "clean": text.normalize("question_text").pipe(text.mask_fwords),
    "words": tfidf(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]"),
    "chars": tfidf(analyzer="char_wb", ngram_range=(2, 5)),
    "style": fk.Columns(typography.profile("question_text")),
    **{name: encoder(fk.param(name, model)) for name, model in MODELS.items()},
}
scores = [
    *map(log_odds, MODELS),
    log_odds(["words", "chars", *MODELS]),
    log_odds(["words", "chars"], naive_bayes=True),
]

recipe = fk.Recipe(
    data="samples/quora",
    splits={"train": fk.read("train.csv"), "test": fk.read("test.csv")},
    id="qid",
    target="target",
    metric="f1",
    features=features,
    model=fk.Linear(scores),
)
