"""Whether two computations gave the same few rows, but for rounding."""

import math
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.digests import digest
from featurekit.core.values import Value


def as_json(value: Value) -> Any:
    """Texts stand as hashes, since a saved recipe keeps this."""
    if isinstance(value, pl.Series):
        return _hashed(
            value.to_physical().to_list() if value.dtype.is_temporal() else value.to_list()
        )
    if isinstance(value, pl.DataFrame):
        return [[column.name, as_json(column)] for column in value]
    if isinstance(value, np.ndarray):
        return value.tolist()
    entries = value.tocoo()
    places = (f"{row} {column}" for row, column in zip(entries.row, entries.col, strict=True))
    return {"width": value.shape[1], **dict(zip(places, entries.data.tolist(), strict=True))}


def _hashed(item: Any) -> Any:
    if isinstance(item, list | dict):
        return [_hashed(part) for part in (item.values() if isinstance(item, dict) else item)]
    return item if item is None or isinstance(item, int | float) else digest(str(item))[:12]


def is_close(found: Any, saved: Any, tolerance: float) -> bool:
    """For what `as_json` gave. Near 0, a number may move by a hundredth of the tolerance."""
    close = partial(is_close, tolerance=tolerance)
    if isinstance(found, dict) and isinstance(saved, dict):  # A sparse matrix leaves out its zeros.
        return all(close(found.get(key, 0.0), saved.get(key, 0.0)) for key in found | saved)
    if isinstance(found, list) and isinstance(saved, list):
        return len(found) == len(saved) and all(map(close, found, saved))
    if isinstance(found, float) and isinstance(saved, float | int):
        both_nan = math.isnan(found) and math.isnan(saved)
        return both_nan or math.isclose(found, saved, rel_tol=tolerance, abs_tol=tolerance / 100)
    return bool(found == saved)
