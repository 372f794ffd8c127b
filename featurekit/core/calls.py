"""The one place that calls a step. What it returns is brought into a form that can be stored."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Borrowed, Rows
from featurekit.core.step import State, Step, StoredState
from featurekit.core.values import Named, Value, kind_of
from featurekit.errors import FeaturekitError, described, quoted


def fit(step: Step, count: int, inputs: Mapping[str, Named], **context: Any) -> State:
    """Fit a step on `count` rows. `context` fills the other fields of `Rows`."""
    return _stored(step, step.fit(Rows(count, inputs, **context)))


def fit_each(
    step: Step,
    count: int,
    inputs: Mapping[str, Named],
    memberships: Sequence[NDArray[np.bool_]],
    folds: NDArray[np.int16],
    **context: Any,
) -> Iterator[State]:
    for state in step.fit_each(Rows(count, inputs, **context), memberships, folds):
        yield _stored(step, state)


def _stored(step: Step, state: object) -> State:
    if not (isinstance(state, Mapping) and all(isinstance(name, str) for name in state)):
        raise FeaturekitError(
            f"{type(step).__name__}.fit must return a dict by name, such as "
            f'{{"mean": 4.2}}, but it returned {described(state)}.'
        )
    return {name: _storable(name, value) for name, value in state.items()}


def on_partition(function: Callable[[Rows], Any], count: int, inputs: Mapping[str, Named]) -> Any:
    """Call what a `fit` gave to `rows.map` or `rows.partitions`."""
    return function(Rows(count, inputs))


class Prepared:
    """A step with its state, ready for any number of calls."""

    def __init__(
        self, step: Step, state: State, borrowed: Borrowed | None = None, folder: Path = Path()
    ) -> None:
        self._step, self._borrowed, self._folder = step, borrowed or {}, folder
        self._prepared = step.prepare(StoredState(state, self._borrowed))

    def transform(
        self, count: int, inputs: Mapping[str, Named], positions: NDArray[np.int64] | None = None
    ) -> Value:
        rows = Rows(count, inputs, self._borrowed, positions=positions, folder=self._folder)
        return _checked(self._step, rows, self._step.transform(rows, self._prepared))

    def remarks(self, count: int, inputs: Mapping[str, Named]) -> Mapping[str, int]:
        return self._step.remarks(Rows(count, inputs, self._borrowed), self._prepared)


def _checked(step: Step, rows: Rows, result: Any) -> Value:
    value = _from_pandas(result)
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


def alike(values: Iterable[Value]) -> Iterator[Value]:
    """Blocks or splits of one feature's rows, each checked to have the columns of the first."""
    expected = None
    for value in values:
        if (found := _form(value)) != (expected := expected or found):
            raise FeaturekitError(
                f"it must give the same columns for all rows, but it gave ({expected}) for some "
                f"and ({found}) for others. Learn the columns in `fit`, and state their dtypes. "
                "With labels, each fold has its own fit, and all of them must learn the same."
            )
        yield value


def _form(value: Value) -> str:
    """What must be the same in every block and every split, for columns to line up."""
    if isinstance(value, pl.Series | pl.DataFrame):
        table = value.to_frame("value") if isinstance(value, pl.Series) else value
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
        return (tuple if isinstance(value, tuple) else list)(map(_json, value))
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
    return described(value)
