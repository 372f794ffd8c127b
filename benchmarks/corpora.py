"""Texts to measure on: public sets in a data folder, and larger ones generated from them."""

from pathlib import Path

import numpy as np
import polars as pl

SETS = {
    "vkcup": ("vkcup/data.csv", "Question", ";"),
    "quora": ("quora/t*.csv", "question_text", ","),
    "banking77": ("banking77/t*.csv", "text", ","),
    "imdb": ("imdb/reviews.csv", "review", ","),
    "japanese": ("japanese/data_*.csv", "sent", ","),
}
MORE_SETS = {
    "goemotions": ("goemotions/train.csv", "text", ","),
    "commonlit": ("commonlit/summaries_train.csv", "text", ","),
}


def real(folder: Path, name: str) -> pl.Series:
    pattern, column, separator = (SETS | MORE_SETS)[name]
    files = sorted(Path(folder).glob(pattern))
    tables = [pl.read_csv(file, separator=separator, infer_schema=False) for file in files]
    return pl.concat(table[column] for table in tables).fill_null("").alias("text")


def generated(texts: pl.Series, rows: int, seed: int = 0) -> pl.Series:
    """New rows: the first words of one text, a word, and the last words of another.

    The word joins the halves of two real ones in a third of the rows, so the vocabulary keeps
    growing, as a real one does.
    """
    random = np.random.default_rng(seed)
    words = texts.str.split(" ")
    running = words.explode(empty_as_null=False)

    def some(items: pl.Series, count: int) -> pl.Series:
        return items.gather(random.integers(len(items), size=count))

    def batch(count: int) -> pl.Series:
        parts = {name: some(words, count) for name in ("head", "tail")}
        parts |= {name: some(running, count) for name in ("left", "right")}
        share = pl.Series(random.random(count))
        head, tail, left, right = map(pl.col, parts)
        return pl.DataFrame(parts).select(
            text=pl.concat_str(
                head.list.head((head.list.len() * share).cast(pl.Int64)).list.join(" "),
                pl.when(pl.Series(random.random(count) < 1 / 3))
                .then(left.str.head(4) + right.str.tail(4))
                .otherwise(left),
                tail.list.tail((tail.list.len() * (1 - share)).cast(pl.Int64)).list.join(" "),
                separator=" ",
            ).str.strip_chars()
        )["text"]

    return pl.concat(batch(min(100_000, rows - start)) for start in range(0, rows, 100_000))


def shuffled(texts: pl.Series, rows: int, seed: int = 0) -> pl.Series:
    """Generated rows whose words are dealt out anew, so that few pairs of words come twice."""

    def dealt(part: pl.Series) -> pl.Series:
        words = part.str.split(" ").to_frame().with_row_index().explode("text", empty_as_null=False)
        mixed = words.with_columns(pl.col("text").shuffle(seed))
        return mixed.group_by("index", maintain_order=True).agg("text")["text"].list.join(" ")

    made = generated(texts, rows, seed)
    return pl.concat(dealt(made[start : start + 100_000]) for start in range(0, rows, 100_000))


def one_long_text(texts: pl.Series, size: int = 10_000_000) -> str:
    """About `size` bytes of generated rows, as one text."""
    rows = int(size / texts.str.len_bytes().mean()) + 1
    return generated(texts, rows).str.join(" ").item()
