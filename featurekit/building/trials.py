"""Trying a user's code on a few rows, to see that a row's value follows from that row alone."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.comparing import as_json, is_close
from featurekit.core.step import State
from featurekit.core.values import Value, kind_of
from featurekit.errors import FeaturekitError
from featurekit.keys.reach import Reach

_ROWS, _FITTED_ROWS = 8, 200
# A network in half precision rounds this differently for another batch.
_TOLERANCE = 2e-3
_DRAWS = re.compile("rand|rng|shuffle|sample|permutation|choice|uuid|secrets", re.IGNORECASE)

Rowwise = Callable[[NDArray[np.intp]], Value]
"""Computes the rows at these places, as one batch."""


def gives_again(compute: Rowwise, known: Value, alone: bool = False) -> bool:
    """Whether a few of the rows come out as they are `known`, backwards and with one twice.

    alone: try those with the least and the greatest value too, beside the others and by themselves.
    """
    if not known.shape[0]:
        return True
    spread = np.unique(np.linspace(0, known.shape[0] - 1, _ROWS).astype(np.intp))
    extremes = _extremes(known) if alone else spread[:0]
    for rows in [np.concatenate([spread[::-1], spread[-1:], extremes]), *extremes[:, None]]:
        # Code that cannot take so few rows has shown nothing.
        with suppress(Exception, pl.exceptions.PanicException):
            if not is_close(as_json(compute(rows)), as_json(known[rows]), _TOLERANCE):
                return False
    return True


def _extremes(known: Value) -> NDArray[np.intp]:
    """A cap at a quantile shows in them alone. Without numbers, the first row and the last."""
    table = known.to_frame() if isinstance(known, pl.Series) else known
    if isinstance(table, pl.DataFrame):
        table = table.select(pl.selectors.numeric().cast(pl.Float64)).to_numpy()
    if not (isinstance(table, np.ndarray) and table.size):
        return np.array([0, known.shape[0] - 1])
    sums = np.nan_to_num(table, posinf=0, neginf=0).sum(axis=1, dtype=np.float64)
    return np.unique([sums.argmin(), sums.argmax(), len(sums) - 1 - sums[::-1].argmax()])


def require_row_wise(compute: Rowwise, known: Value) -> None:
    if not gives_again(compute, known, alone=True):
        raise FeaturekitError(
            "a row got another value when it was computed again beside other rows. So its code "
            "looks across rows, returns them in another order, or draws random numbers. Learn "
            "what is needed in `fit`, and keep the rows in their order. If its answers do vary, "
            "as a language model's may, give the step a version= or the function @fk.versioned."
        )


def require_repeatable(
    fit: Callable[[NDArray[np.intp]], State], count: int, reached: Reach, drew: bool
) -> None:
    """Fit twice on a few rows, if the code names randomness or `drew` from a global generator."""
    if not (drew or any(map(_DRAWS.search, {*reached.attributes, *reached.code}))):
        return
    rows = np.unique(np.linspace(0, count - 1, min(count, _FITTED_ROWS)).astype(np.intp))
    try:
        first, second = (np.sort(np.concatenate([[], *_numbers(fit(rows))])) for _ in range(2))
    except (Exception, pl.exceptions.PanicException):
        return
    if first.shape != second.shape or not np.allclose(first, second, _TOLERANCE, equal_nan=True):
        raise FeaturekitError(
            "its `fit` gave another state for the same rows, so it draws random numbers without a "
            "seed. Give it one, as in np.random.default_rng(0) or random_state=0."
        )


def _numbers(value: Any) -> Iterator[NDArray[np.float64]]:
    """Without their order, which polars leaves open, and which is no sign of randomness."""
    if isinstance(value, dict | list | pl.DataFrame):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers(item)
    elif isinstance(value, pl.Series):
        if value.dtype.is_nested():
            yield from _numbers(
                value.struct.unnest() if value.dtype == pl.Struct else value.explode()
            )
        elif value.dtype.is_numeric():
            yield value.cast(pl.Float64).to_numpy()
    elif kind_of(value) == "sparse":
        yield from _numbers(value.data)
    elif (array := np.asarray(value)).dtype.kind in "iuf" and array.dtype != np.uint8:
        yield array.ravel().astype(np.float64)
