"""Whether a file begins with a header, or with a row that would be lost."""

import re

import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.prose import is_prose, sample_of
from featurekit.sources.table import Table


def require_header(table: Table) -> None:
    columns = [sample_of(c) for c in table.frame[:, :50] if c.name in table.untyped and c.count()]
    numbers = [c.name for c in columns if re.fullmatch(r"[-+]?\d[\d.,; ]*", c.name)]
    is_counted = len(columns) > 1 and numbers == list(map(str, range(len(columns))))  # by pandas
    if is_counted or any(c.name not in numbers and c.dtype.is_numeric() for c in columns):
        return
    texts = [column for column in columns if is_prose(column)]
    is_named = any(column.name.isidentifier() and column.name.isascii() for column in texts)
    # Said thrice, a name is prose only if it is as long as a sentence.
    is_sentence = any(is_prose(pl.Series([column.name] * 3)) for column in texts)
    if numbers or (
        not is_named and (is_sentence or any(c.name in c.cast(pl.String) for c in columns))
    ):
        names = f"--columns {','.join(_likely_names(table.frame))}"
        if table.frame.width == 1:
            names = '--columns text, or if a label leads, --columns label,text --separator " "'
        raise FeaturekitError(
            f"the first line of {table.label}, {quoted(' | '.join(table.names)[:60])}, looks like "
            f"a row, not a header. Name the columns in their order, as with {names}. If it is a "
            "header, name one of its columns with --text or --target."
        )


def _likely_names(frame: pl.DataFrame) -> list[str]:
    """The longest column is the text, and the other with the fewest values is the label."""
    names = {name: f"column{place}" for place, name in enumerate(frame.columns, 1)}
    plain = [sample_of(column).cast(pl.String) for column in frame if not column.dtype.is_nested()]
    *others, text = sorted(plain, key=lambda column: column.str.len_chars().sum())
    label = sorted(others, key=lambda column: (column.n_unique() < 2, column.n_unique()))[:1]
    return list((names | {text.name: "text"} | {column.name: "label" for column in label}).values())
