"""A list of words, from wherever a recipe may take one."""

from collections.abc import Collection
from typing import TypeAlias

import polars as pl

from featurekit.core.files import File
from featurekit.core.rows import Rows
from featurekit.core.step import Step
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.sources.content import as_utf8, unpacked

Words: TypeAlias = "File | Collection[str] | str | Step"
"""An `fk.file` with a word on each line, the words themselves, or an `fk.Vectors` or its name."""

_COUNT = r'[\s,;]+"?(?<weight>[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)"?'
_LINE = rf'^[\s,;]*"?(?<word>[^\s,;"]+)"?(?:{_COUNT})?[\s,;]*$'


def is_step(words: "Words | None") -> bool:
    return isinstance(words, str | Step)


def listed(words: Words, rows: Rows, field: str) -> pl.DataFrame:
    """Each `word` in the order given, with the count that a file has for it as its `weight`."""
    if isinstance(words, File):
        return _read(words)
    if isinstance(words, str | Step):
        if "words" not in rows.state(field):
            raise FeaturekitError(f"{field}= takes no step but fk.Vectors and fk.TrainedVectors.")
        column = rows.state(field)["words"]
    elif isinstance(words, Collection) and all(isinstance(word, str) for word in words):
        column = pl.Series(sorted(words) if isinstance(words, set | frozenset) else list(words))
    else:
        raise FeaturekitError(
            f'{field}= takes a list of words, an fk.file("words.txt") or an fk.Vectors, '
            f"but got a {type(words).__name__}."
        )
    return pl.DataFrame({"word": column.cast(pl.String)}).with_columns(weight=0.0)


def _read(file: File) -> pl.DataFrame:
    text = str(as_utf8(unpacked(file.path, None)[1], None)[0], "utf-8")
    line, word, weight = pl.col("line"), pl.col("word"), pl.col("weight")
    table = (
        pl.DataFrame({"line": text.splitlines()}, {"line": pl.String})
        .with_row_index("number", offset=1)
        .filter(line.str.contains(r"[^\s,;]"))
        .with_columns(line.str.normalize("NFC").str.extract_groups(_LINE).struct.unnest())
    )
    has_counts = 2 * table["weight"].null_count() < len(table)
    # A title, or a phrase such as "New York", can match no word, so it does no harm.
    wrong = table.filter(word.is_null())
    if 2 * len(wrong) < len(table):
        is_count_damaged = (weight.cum_count() > 0) & ~line.str.contains(rf"{_COUNT}[\s,;]*$")
        wrong = table.filter(word.is_null() & is_count_damaged & has_counts)
    if len(wrong) or table.is_empty():
        came = "it is empty"
        if len(wrong):
            came = f"line {wrong['number'][0]} is {quoted(wrong['line'][0][:60])}"
        raise FeaturekitError(
            f"{shown_path(file.path)} must have one word on each line, with or without a count "
            f"after it, but {came}. For a file of vectors, use fk.Vectors."
        )
    counts = weight.cast(pl.Float64).fill_null(0) if has_counts else pl.lit(0.0)
    return table.drop_nulls("word").select(word, weight=counts)
