"""Made-up rows with their results, by which a saved recipe proves itself wherever it opens."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.comparing import as_json, is_close
from featurekit.core.values import stacked
from featurekit.errors import FeaturekitError
from featurekit.results.fitted import FittedRecipe

_TEXTS = (
    "Why doesn’t my  parcel arrive by 12 May, 2031?! It's running LATE, sooooo late...",
    "<p>A <b>bold</b> claim &amp; [math]x^2[/math] for $5: https://example.com/a a@example.com",
    "Кто сказал «ёжики бежали» — и в каком году ? Ответ: f**k @name 😀",
    'Größe, café, ﬁne ½ ＡＢＣ İ ΣΑΣ\t(un\xadbalanced "quote\n日本語の文です हिन्दी كتابهم',
    "the",
    "007",
    "3",
    "2031-05-12",
    '{"a": 1}',
    "",
)
_NUMBERS = (0, 1, 2, 3, 7, 12, 42, 100, 2031, 1_000_000, -1, 5, 10, 64, 999, 4)
_COUNT = len(_NUMBERS)
# Sums in float32 round differently from one processor or library to the next.
_TOLERANCE = 1e-4

Results = dict[str, tuple[list[int], Any]]
"""For each feature: the rows that it can take, and what it gave for them."""


def made_up(types: Mapping[str, pl.DataType], words: Sequence[str]) -> pl.DataFrame:
    """`words` are some that the steps have learned, so that the rows meet their state."""
    random = np.random.default_rng(0)
    drawn = random.choice([*words, "word"], (_COUNT - len(_TEXTS), 12))
    texts = [*_TEXTS, *(" ".join(row) for row in drawn)]
    # Each column has another order, so that two of them are not always equal.
    columns = [
        _column(dtype, texts)
        .gather(np.roll(np.arange(_COUNT), place))
        .extend_constant(None, 1)
        .alias(name)
        for place, (name, dtype) in enumerate(types.items())
    ]
    return pl.DataFrame(columns, height=_COUNT + 1)


def results_of(fitted: FittedRecipe, rows: pl.DataFrame, names: list[str]) -> Results:
    """A user's code may fail on rows that are not like its own. Those are left out for it."""
    everything = list(range(rows.height))
    with suppress(FeaturekitError):
        return {n: (everything, found) for n, found in _computed(fitted, rows, names).items()}
    results = {}
    for name in names:
        taken = everything
        if not _takes(fitted, rows, name):
            taken = [row for row in everything if _takes(fitted, rows[row], name)]
        if taken:
            results[name] = taken, _computed(fitted, rows[taken], [name])[name]
    return results


def moved(fitted: FittedRecipe, rows: pl.DataFrame, results: Results) -> list[str]:
    """The features that no longer give their results."""
    together: dict[tuple[int, ...], list[str]] = {}
    for name, (taken, _) in results.items():
        together.setdefault(tuple(taken), []).append(name)
    found: dict[str, Any] = {}
    for places, names in together.items():
        found |= _computed(fitted, rows[list(places)], names)
    return [name for name in results if not is_close(found[name], results[name][1], _TOLERANCE)]


def _column(dtype: Any, texts: list[str]) -> pl.Series:
    if dtype in (pl.String, pl.Binary):
        return pl.Series(texts).cast(dtype)
    if isinstance(dtype, pl.Struct):
        return pl.DataFrame({f.name: _column(f.dtype, texts) for f in dtype.fields}).to_struct()
    if isinstance(dtype, pl.List) and dtype.inner == pl.String:
        return pl.Series([text.split() for text in texts])
    if isinstance(dtype, pl.List | pl.Array):
        inner, size = _column(dtype.inner, texts), getattr(dtype, "size", 3)
        lists = [inner.gather((row + np.arange(size)) % _COUNT) for row in range(_COUNT)]
        return pl.Series(lists).cast(dtype)
    numbers = pl.Series(_NUMBERS)
    if dtype in (pl.Date, pl.Datetime):  # Every few days and hours, from the end of 2024.
        return (numbers % 999 * 10**8 + 1735 * 10**9).cast(pl.Datetime("ms")).cast(dtype)
    scale = 0.37 if dtype.is_float() else 10**9 if dtype.is_temporal() else 1
    return (numbers * scale).cast(dtype, strict=False)


def _takes(fitted: FittedRecipe, rows: pl.DataFrame, name: str) -> bool:
    with suppress(FeaturekitError):
        return bool(_computed(fitted, rows, [name]))
    return False


def _computed(fitted: FittedRecipe, rows: pl.DataFrame, names: list[str]) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # They are about rows that nobody gave.
        parts = list(fitted.in_blocks(rows, names)[1])
    return {name: as_json(stacked([part[name] for part in parts])) for name in names}
