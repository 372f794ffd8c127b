"""Calling a step, and bringing what it returns into a form that can be stored."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import State, Step
from featurekit.core.values import Value, kind_of
from featurekit.errors import FeaturekitError, quoted
from featurekit.store import writers


def fit(step: Step, rows: Rows) -> State:
    state: object = step.fit(rows)
    if not (isinstance(state, Mapping) and all(isinstance(name, str) for name in state)):
        raise FeaturekitError(
            f"{type(step).__name__}.fit must return a dict by name, such as "
            f'{{"mean": 4.2}}, but it returned a {type(state).__name__}.'
        )
    return {name: _storable(name, value) for name, value in state.items()}


def transform(step: Step, rows: Rows, prepared: Any) -> Value:
    value = _from_pandas(step.transform(rows, prepared))
    if isinstance(value, pl.LazyFrame):
        value = value.collect()
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1):
        value = pl.Series(value)
    elif kind_of(value) == "sparse":
        value = _canonical(value.astype(np.float32, copy=False))
    elif isinstance(value, np.ndarray):
        value = np.asarray(value)
    bad_array = isinstance(value, np.ndarray) and (
        value.ndim != 2 or value.dtype.kind not in "biuf"
    )
    if kind_of(value) == "json" or bad_array or value.shape[1:] == (0,):
        raise FeaturekitError(
            f"{type(step).__name__}.transform must return a Series, a DataFrame, or a sparse or "
            f"dense matrix of numbers, with at least one column, but it returned {_sort(value)}."
        )
    if value.shape[0] != len(rows):
        raise FeaturekitError(
            f"{type(step).__name__}.transform must return one row for each row, but it returned "
            f"{value.shape[0]} for {len(rows)}."
        )
    return value  # type: ignore[no-any-return]


def form(value: Value) -> str:
    """What must be the same in every block and every split, for columns to line up."""
    if isinstance(value, pl.Series | pl.DataFrame):
        table = value.to_frame(writers.COLUMN) if isinstance(value, pl.Series) else value
        return ", ".join(f"{name}: {dtype}" for name, dtype in table.schema.items())
    return f"a {kind_of(value)} matrix of {value.dtype} with {value.shape[1]} columns"


def _storable(name: str, value: Any) -> Any:
    value = _from_pandas(value)
    if kind_of(value) == "sparse":
        return _canonical(value)
    if isinstance(value, np.ndarray) and value.ndim and not value.dtype.hasobject:
        return value
    if isinstance(value, pl.Series | pl.DataFrame):
        return value
    try:
        return _json(value)
    except TypeError as error:
        raise FeaturekitError(
            f"state {quoted(name)} holds {error}, which cannot be stored without pickle. Use "
            "polars frames, numpy arrays of numbers, sparse matrices, or JSON with text keys."
        ) from None


def _json(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_json(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a dict whose keys are not all text")
        return {key: _json(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(_sort(value))


def _canonical(matrix: Any) -> Any:
    from scipy import sparse

    matrix = matrix if isinstance(matrix, sparse.csr_matrix) else sparse.csr_matrix(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _from_pandas(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    is_pandas = pandas and isinstance(value, pandas.Series | pandas.DataFrame)
    return pl.from_pandas(value) if is_pandas else value


def _sort(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return f"a {type(value).__name__}"
