"""How much of a corpus a set of vectors covers."""

from collections.abc import Sequence

import polars as pl

_SHOWN_MISSES = 10


def coverage(matches: pl.DataFrame, rules: Sequence[str], corpus: pl.DataFrame) -> pl.DataFrame:
    """What each rule added, and the running shares of the corpus's distinct words and its text."""
    added = matches.group_by("rule").agg(words=pl.len().cast(pl.Int64), uses=pl.col("count").sum())
    in_order = pl.DataFrame({"rule": rules}).join(added, on="rule", maintain_order="left")
    return in_order.with_columns(
        (100 * pl.col("words").cum_sum() / len(corpus)).round(2).alias("distinct words, %"),
        (100 * pl.col("uses").cum_sum() / corpus["count"].sum()).round(2).alias("running text, %"),
    )


def misses(vocabulary: pl.DataFrame) -> pl.DataFrame:
    """The most frequent words that no set has."""
    return vocabulary.filter(~pl.col("found")).select("word", "count").head(_SHOWN_MISSES)
