"""Sequences: each row's token ids and flags, ragged."""

from typing import Literal

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Fitted, Input, State, Step, StoredState
from featurekit.engines.word_vectors.flags import packed
from featurekit.engines.word_vectors.tokens import (
    as_tokens,
    check_cut,
    flattened,
    length_at,
    regrouped,
)
from featurekit.engines.word_vectors.vocabulary import Vocabulary
from featurekit.errors import FeaturekitError, pointing_at


class Sequences(Step):
    """A table of two lists, `ids` and `flags`, which `fk.Batches` pads.

    embedding: the `fk.Embedding` whose matrix the ids point into.
    max_length: keep at most so many tokens of a row.
    percentile: keep at most the length that this share of the fitted rows do not exceed.
    truncate: the side of a long row that is dropped, its "end" or its "start".
    """

    tokens: Input
    embedding: Fitted
    max_length: int | None = None
    percentile: float = 100
    truncate: Literal["end", "start"] = "end"

    def __post_init__(self) -> None:
        with pointing_at(self.site):
            check_cut(self.percentile, self.truncate)
            if self.max_length is not None and self.max_length < 1:
                raise FeaturekitError(f"max_length must be at least 1, not {self.max_length}.")

    def fit(self, rows: Rows) -> State:
        if self.percentile == 100:
            return {"length": self.max_length}
        lengths = pl.concat(rows.map(lambda part: as_tokens(part["tokens"]).list.len()))
        length = length_at(lengths.to_numpy(), self.percentile)
        return {"length": min(length, self.max_length or length)}

    def prepare(self, state: StoredState) -> State:
        vocabulary = Vocabulary(state.of("embedding"))
        pretrained = vocabulary.table["pretrained"].to_numpy()
        return state | {"vocabulary": vocabulary, "pretrained": pretrained}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        lists = as_tokens(rows["tokens"])
        if length := state["length"]:
            lists = lists.list.head(length) if self.truncate == "end" else lists.list.tail(length)
        tokens, offsets = flattened(lists)
        ids = state["vocabulary"].ids(tokens)
        flags = packed(tokens, np.take(state["pretrained"], ids))
        columns = (pl.Series("ids", ids), pl.Series("flags", flags))
        return pl.DataFrame([regrouped(column, offsets) for column in columns])
