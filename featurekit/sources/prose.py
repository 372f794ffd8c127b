"""Whether a column holds things that people wrote, or codes and categories."""

import polars as pl

_SAMPLE = 2000
# In a script without spaces, two characters stand for about a word.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\S*\p{L}\S*"


def sample_of(column: pl.Series) -> pl.Series:
    """Values from all over a column, since files are often sorted."""
    filled = column.drop_nulls()
    return filled.gather_every(len(filled) // _SAMPLE + 1)


def is_prose(column: pl.Series) -> bool:
    """Several words a row, or at least a couple where most rows differ."""
    if column.dtype != pl.String or not column.count():
        return False
    texts = sample_of(column).str.slice(0, 500)
    words = texts.str.count_matches(_WORD).sum() / len(texts)
    return words >= 4 or (words >= 1.8 and texts.n_unique() * 2 > len(texts))
