"""TrainedVectors: fastText vectors learned from the corpus itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.word_vectors.tokens import all_tokens, counted, ranked
from featurekit.errors import FeaturekitError, lacking


class TrainedVectors(Step):
    """Has state only, like `fk.Vectors`. It needs gensim, and uses one thread to be repeatable.

    min_count: a rarer word is not trained on. It gets the vector of its character n-grams.
    buckets: how many vectors those n-grams share.
    """

    tokens: Input
    size: int = 64
    window: int = 5
    epochs: int = 5
    min_count: int = 5
    skipgram: bool = False
    buckets: int = 200_000
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("size", "window", "epochs", "min_count", "buckets"):
            if (value := getattr(self, name)) < 1:
                raise FeaturekitError(f"{name} must be at least 1, not {value}.", self.site)

    def fit(self, rows: Rows) -> State:
        try:
            from gensim.models import FastText
        except ImportError:
            raise lacking("fasttext", "fk.TrainedVectors") from None
        tokens = all_tokens(rows.columns("tokens"))
        corpus = ranked([counted(tokens)])
        if corpus.filter(pl.col("count") >= self.min_count).is_empty():
            raise FeaturekitError(
                f"no word occurs {self.min_count} times, so there is nothing to train on. "
                "Lower min_count, or give it more text."
            )
        model = FastText(
            _Sentences(tokens),
            vector_size=self.size,
            window=self.window,
            epochs=self.epochs,
            min_count=self.min_count,
            sg=int(self.skipgram),
            bucket=self.buckets,
            seed=self.seed,
            workers=1,
        )
        vectors = np.stack([model.wv[word] for word in corpus["word"]])
        return {"words": corpus["word"], "vectors": vectors, "trained": True}


@dataclass(frozen=True)
class _Sentences:
    """Can be read once for each epoch, without the whole corpus as Python strings."""

    tokens: pl.Series

    def __iter__(self) -> Iterator[list[str]]:
        for start in range(0, len(self.tokens), 10_000):
            yield from self.tokens.slice(start, 10_000).to_list()
