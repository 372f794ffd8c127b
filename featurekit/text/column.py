"""What every text function takes: a column name or an expression."""

from collections.abc import Iterable
from typing import TypeAlias

import polars as pl

from featurekit.errors import FeaturekitError, choices, quoted

Text: TypeAlias = str | pl.Expr
_IN_A_QUERY = 'Use the function in a query, as in frame.select(text.normalize("Question")).'


def column(text: Text, advice: str = _IN_A_QUERY) -> pl.Expr:
    """The column or expression as it is, whether it holds texts or lists of tokens."""
    if isinstance(text, str):
        return pl.col(text)
    if not isinstance(text, pl.Expr):
        raise FeaturekitError(
            f"expected a column name or a polars expression, but got {type(text).__name__}. "
            + advice
        )
    return text


def strings(text: Text) -> pl.Expr:
    """The column as strings. It may hold categories, numbers, or nothing but nulls."""
    return column(text).cast(pl.String)


def check_choice(given: str, known: Iterable[str], noun: str) -> None:
    if given not in (names := list(known)):
        hint = choices(str(given), names, f"{noun}s")
        raise FeaturekitError(f"there is no {noun} {quoted(given)}. {hint}")
