"""How fk.Neighbors' time grows, and what its bounded search misses.

    python benchmarks/neighbors.py --data DIR

The exact search is sparse-dot-topn on all terms and cores. It is timed on a sample of the queries,
and scaled to all of them.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from corpora import generated, real
from measure import duration, table
from sparse_dot_topn import sp_matmul_topn

import featurekit as fk
from featurekit.engines.neighbors.index import Index, unit_rows

TERMS = {"words": {}, "chars": {"analyzer": "char_wb", "ngram_range": (3, 4)}}
QUERIES = 1000
NEAR_COPY = 0.7


def measured(texts: pl.Series, terms: str) -> list[str]:
    features = {"terms": fk.Tfidf("text", **TERMS[terms]), "near": fk.Neighbors("terms")}
    recipe = fk.Recipe(splits={"train": texts.to_frame()}, features=features)
    with tempfile.TemporaryDirectory() as cache:
        fk.build(recipe, cache=cache, only="terms", progress=False)
        started = time.perf_counter()
        train = fk.build(recipe, cache=cache, progress=False)["train"]
        seconds = time.perf_counter() - started

        sample = np.random.default_rng(0).choice(len(texts), QUERIES, replace=False)
        vectors, found = train.matrix("terms"), train.array("near")[sample]
        # The step compares a row without the terms that it alone brought, and so must its peer.
        queries = unit_rows(Index(vectors, None).comparable(vectors[sample], is_fitted=True))
        postings = vectors.T.tocsr()
        started = time.perf_counter()
        best = sp_matmul_topn(queries, postings, 11, n_threads=pl.thread_pool_size())
        exact_seconds = (time.perf_counter() - started) * len(texts) / QUERIES
    others = (row.data[row.indices != own] for row, own in zip(best, sample, strict=True))
    exact = np.array([np.sort(np.append(each, np.zeros(10)))[::-1][[0, 9]] for each in others])
    right = found[:, 0] > exact[:, 0] - 1e-5
    return [
        duration(seconds),
        duration(exact_seconds),
        f"{right.mean():.1%}",
        f"{right[exact[:, 0] >= NEAR_COPY].mean():.1%}",
        f"{np.mean(exact[:, 1] - found[:, -1]):.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds quora/")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--terms", choices=TERMS, nargs="+", default=list(TERMS))
    options = parser.parse_args()
    questions = real(options.data, "quora")
    measured(questions.head(5000), "words")  # Imports and compiles.

    def texts(count: int) -> pl.Series:
        return questions.head(count) if count <= len(questions) else generated(questions, count)

    found = ["nearest found", f"if {NEAR_COPY} or nearer", "10th too low by"]
    table(
        ["terms", "rows", "fk.Neighbors", "exact, scaled", *found],
        ([t, f"{n:,}", *measured(texts(n), t)] for t in options.terms for n in options.rows),
    )


if __name__ == "__main__":
    main()
