"""A column of token lists: counted, measured, or laid end to end."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError
from featurekit.text.column import check_choice


def as_tokens(column: pl.Series) -> pl.Series:
    """Lists of strings with no null among them. A missing row has no tokens."""
    if column.null_count() == len(column):  # polars then forgets that it holds lists.
        return pl.Series(column.name, [[]] * len(column), pl.List(pl.String))
    inner = column.dtype.inner if isinstance(column.dtype, pl.List) else None
    if inner not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        raise FeaturekitError(
            f"expected a list of tokens in each row, but got {column.dtype}. "
            'Cut the text into tokens first, as in text.tokens("question").'
        )
    return column.cast(pl.List(pl.String)).fill_null([]).list.drop_nulls()


def all_tokens(columns: Iterable[pl.Series]) -> pl.Series:
    """The rows of one column after another."""
    return pl.concat(map(as_tokens, columns))


def counted(tokens: pl.Series) -> pl.DataFrame:
    """Each distinct `word` with its `count`, in no order."""
    words = tokens.to_frame("word").lazy().explode("word").drop_nulls()
    return words.group_by("word").agg(count=pl.len().cast(pl.Int64)).collect()


def ranked(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The sum of the partitions' counts: the most frequent word first, then by the alphabet."""
    held: list[pl.DataFrame] = []
    for table in counts:
        held.append(table)
        # Summing only when the rest outweigh the sum so far keeps the time linear.
        if sum(map(len, held)) > 3 * len(held[0]):
            held = [_summed(held)]
    return _summed(held).sort("count", "word", descending=[True, False])


def _summed(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return counts[0] if len(counts) == 1 else pl.concat(counts).group_by("word").sum()


def flattened(lists: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """All items in one column, and offsets: row i has those from offsets[i] to offsets[i + 1]."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(lists.list.len().fill_null(0).to_numpy(), out=offsets[1:])
    return lists.explode(empty_as_null=False, keep_nulls=False), offsets


def regrouped(items: pl.Series, offsets: NDArray[np.int64]) -> pl.Series:
    """The reverse of `flattened`."""
    import pyarrow as pa

    starts = pl.Series(offsets).to_arrow()  # Given a numpy array, pyarrow would import pandas.
    return pl.Series(items.name, pa.LargeListArray.from_arrays(starts, items.to_arrow()))


def length_at(lengths: NDArray[np.integer], percentile: float) -> int:
    """The least length, of one or more, that this share of the rows do not exceed."""
    place = math.ceil(len(lengths) * percentile / 100) - 1
    return max(1, int(np.partition(lengths, place)[place])) if len(lengths) else 1


def check_cut(percentile: float, *sides: str) -> None:
    if not 1 < percentile <= 100:
        raise FeaturekitError(f"percentile must be above 1 and at most 100, not {percentile}.")
    for side in sides:
        check_choice(side, ("end", "start"), "side")
