"""Tokens as ids: the rows of an embedding's matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.engines.word_vectors.places import Places
from featurekit.errors import FeaturekitError

PADDING, UNSEEN, FIRST_WORD = range(3)


class Vocabulary:
    """An embedding's state, ready for looking tokens up."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        if not {"vocabulary", "matrix"} <= state.keys():
            raise FeaturekitError("embedding= takes an fk.Embedding, or the name of one.")
        self.table: pl.DataFrame = state["vocabulary"]
        self.matrix: NDArray[np.float32] = state["matrix"]
        self._places = Places(self.table["word"][FIRST_WORD:])
        self._tries_lowercase = state.get("tries lowercase", False)

    def ids(self, tokens: pl.Series) -> NDArray[np.int32]:
        ids = self._exact(tokens)
        if self._tries_lowercase and ids.has_nulls():
            unseen = ids.is_null().arg_true()
            ids.scatter(unseen, self._exact(tokens[unseen].str.to_lowercase()))
        return ids.fill_null(UNSEEN).to_numpy()

    def _exact(self, tokens: pl.Series) -> pl.Series:
        return self._places.of(tokens) + FIRST_WORD


def spare_words(lists: Sequence[pl.Series], corpus: pl.DataFrame) -> pl.DataFrame:
    """The distinct words of these lists that the corpus lacks, each with a count of 0."""
    words = pl.concat([corpus["word"].clear(), *lists]).unique(maintain_order=True).to_frame()
    spare = words.join(corpus, on="word", how="anti", maintain_order="left")
    return spare.with_columns(count=pl.lit(0, pl.Int64))


def with_reserved_rows(words: pl.DataFrame) -> pl.DataFrame:
    """The table of words, in which a word's row is its id."""
    reserved = pl.DataFrame({"word": ["<padding>", "<unseen>"], "count": 0})
    table = pl.concat([reserved, words], how="diagonal_relaxed")
    return table.with_columns(pl.col(pl.Boolean).fill_null(False))
