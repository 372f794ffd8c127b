"""Tokens as ids: the rows of an embedding's matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError

PADDING, UNSEEN, FIRST_WORD = range(3)


class Vocabulary:
    """An embedding's state, ready for looking tokens up."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        if not {"vocabulary", "matrix"} <= state.keys():
            raise FeaturekitError("embedding= takes an fk.Embedding, or the name of one.")
        self.table: pl.DataFrame = state["vocabulary"]
        self.matrix: NDArray[np.float32] = state["matrix"]

    def ids(self, tokens: pl.Series) -> NDArray[np.int32]:
        words = self.table["word"][FIRST_WORD:]
        ids = pl.int_range(FIRST_WORD, len(self.table), dtype=pl.Int32, eager=True)
        return tokens.replace_strict(words, ids, default=UNSEEN, return_dtype=pl.Int32).to_numpy()


def with_reserved_rows(words: pl.DataFrame) -> pl.DataFrame:
    """The table of words, in which a word's row is its id."""
    reserved = pl.DataFrame({"word": ["<padding>", "<unseen>"], "count": 0})
    table = pl.concat([reserved, words], how="diagonal_relaxed")
    return table.with_columns(pl.col(pl.Boolean).fill_null(False))
