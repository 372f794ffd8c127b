"""A recipe with one of each kind of feature, for `features.py` to time."""

from pathlib import Path

import polars as pl
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression

import featurekit as fk
from featurekit import text, typography

CHARS = {"analyzer": "char", "ngram_range": (3, 5)}
MODEL = LogisticRegression(solver="liblinear", dual=True, tol=0.1, random_state=0)
SVD = TruncatedSVD(16, random_state=0)
LISTED = [f"word {n}" for n in range(10_000)]


def recipe_for(folder, glove):
    return fk.Recipe(
        splits={"train": fk.read("rows.parquet")},
        target="label",
        data=folder,
        features={
            "clean": text.normalize("text").pipe(text.space_punctuation),
            "style": fk.Columns(typography.profile("text")),
            "tokens": text.tokens("text"),
            "tfidf": fk.Tfidf("text", ngram_range=(1, 2), max_features=100_000),
            "counts": fk.Counts("text", **CHARS, max_features=100_000),
            "bm25": fk.Bm25("text"),
            "hashed": fk.Hashed("text", **CHARS),
            "spelling": fk.Spelling("text"),
            "glove": fk.Vectors(glove),
            "embedding": fk.Embedding("tokens", "glove"),
            "sequences": fk.Sequences("tokens", "embedding"),
            "pooled": fk.Pooled("tokens", "embedding"),
            "frequencies": fk.WordFrequencies("text"),
            "copies": fk.Copies("text"),
            "aggregate": fk.Aggregate("key", rows=pl.len(), mean=pl.col("number").mean()),
            "listed": fk.IsIn("text", LISTED),
            "encoding": fk.TargetEncoding("key"),
            "bayes": fk.NaiveBayes("tfidf"),
            "score": fk.OutOfFold("tfidf", MODEL),
            "svd": fk.Transformer("tfidf", SVD),
            "neighbors": fk.Neighbors("tfidf"),
        },
    )


if vectors := fk.param("glove", type=Path):
    recipe = recipe_for(".", vectors)
