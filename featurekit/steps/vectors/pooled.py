"""Pooled: one dense vector for each row, from the vectors of its tokens."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Fitted, Input, State, Step, StoredState
from featurekit.engines.word_vectors.tokens import as_tokens, counted, flattened, ranked
from featurekit.engines.word_vectors.vocabulary import Vocabulary
from featurekit.errors import FeaturekitError, pointing_at
from featurekit.text.column import check_choice


class Pooled(Step):
    """Tokens that have no vector are left out, and a row with no other is zeros.

    how: the "mean", the "max" of each column, or the mean weighted by "idf", which for a word in
        df of the n fitted rows is ln((1 + n) / (1 + df)) + 1.
    """

    tokens: Input
    embedding: Fitted
    how: Literal["mean", "max", "idf"] = "mean"

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            check_choice(self.how, ("mean", "max", "idf"), "pooling")

    def fit(self, rows: Rows) -> State:
        vocabulary = Vocabulary(rows.state("embedding"))
        if not vocabulary.matrix.shape[1]:
            raise FeaturekitError("there is nothing to pool: give the embedding some vectors=.")
        weights = vocabulary.table["found"].to_numpy().astype(np.float64)
        if self.how == "idf":
            counts = rows.map(lambda part: counted(as_tokens(part["tokens"]).list.unique()))
            words, in_rows = ranked(counts)
            frequency = np.bincount(vocabulary.ids(words), in_rows.to_numpy(), len(weights))
            weights *= np.log((1 + len(rows)) / (1 + frequency)) + 1
        return {"weights": weights.astype(np.float32)}

    def prepare(self, state: StoredState) -> State:
        return state | {"vocabulary": Vocabulary(state.of("embedding"))}

    def transform(self, rows: Rows, state: State) -> NDArray[np.float32]:
        from featurekit.engines.word_vectors import pooling

        vocabulary = state["vocabulary"]
        tokens, offsets = flattened(as_tokens(rows["tokens"]))
        pooled = np.zeros((len(rows), vocabulary.matrix.shape[1]), np.float32)
        pool = pooling.maximum if self.how == "max" else pooling.weighted_mean
        pool(vocabulary.ids(tokens), offsets, state["weights"], vocabulary.matrix, pooled)
        return pooled
