"""The four shapes that a feature's rows can have, and how they are set side by side."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core import forks
from featurekit.errors import FeaturekitError, quoted

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Matrix: TypeAlias = "csr_matrix[np.float32]"
Value: TypeAlias = "pl.Series | pl.DataFrame | NDArray[Any] | Matrix"
Named: TypeAlias = "Sequence[tuple[str, Value]]"


class WrongKindError(FeaturekitError):
    """A value cannot be read in the form that was asked for.

    Its parts are kept, so that a plan can say it again in the words of the recipe.
    """

    def __init__(self, name: str, fault: str, advice: str, reader: str) -> None:
        super().__init__(f"{quoted(name)} {fault}. Read it with {reader}.")
        self.name, self.fault, self.advice, self.reader = name, fault, advice, reader

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.fault, self.advice, self.reader), vars(self)


def kind_of(value: object) -> Literal["column", "table", "dense", "sparse", "json"]:
    if isinstance(value, pl.Series):
        return "column"
    if isinstance(value, pl.DataFrame):
        return "table"
    if isinstance(value, np.ndarray):
        return "dense"
    # Asking scipy would import it, for recipes without a matrix too.
    return "sparse" if hasattr(value, "tocsr") else "json"


def stacked(parts: Sequence[Any]) -> Any:
    """Values of one kind, one below the other."""
    if len(parts) == 1:
        return parts[0]
    if kind_of(parts[0]) == "sparse":
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    if kind_of(parts[0]) == "dense":
        return np.concatenate(parts)
    return pl.concat(parts, how="vertical" if kind_of(parts[0]) == "column" else "vertical_relaxed")


def as_matrix(values: Named) -> Matrix:
    """Numeric values side by side, as canonical CSR. A null becomes NaN."""
    from scipy import sparse

    parts = [
        value if isinstance(value, sparse.csr_matrix) else sparse.csr_matrix(_numbers(name, value))
        for name, value in values
    ]
    if len(parts) == 1:
        return parts[0]
    joined: Matrix
    if parts[0].shape[0] == 1:  # For a service's one row, scipy's checks cost more than the work.
        starts = list(accumulate((part.shape[1] for part in parts), initial=0))
        wide: Any = np.int32 if starts[-1] < 2**31 else np.int64
        indices = np.concatenate(
            [p.indices + wide(at) for p, at in zip(parts, starts, strict=False)]
        )
        data, ends = np.concatenate([p.data for p in parts]), np.array([0, len(indices)], wide)
        joined = sparse.csr_matrix((data, indices, ends), (1, starts[-1]))
    else:
        joined = sparse.hstack(parts, format="csr")
    joined.has_canonical_format = True
    return joined


def as_array(values: Named) -> NDArray[np.float32]:
    """Dense numeric values side by side. A null becomes NaN."""
    parts = [_numbers(name, value) for name, value in values]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def as_table(values: Named) -> pl.DataFrame:
    """Dense values side by side. A column name that two of them share gets `feature:` before it."""
    tables = [(name, _table(name, value)) for name, value in values]
    names = [column for _, table in tables for column in table.columns]
    return pl.DataFrame(
        column.alias(f"{name}:{column.name}") if names.count(column.name) > 1 else column
        for name, table in tables
        for column in table
    )


def as_column(name: str, value: Value) -> pl.Series:
    """A value as one column: a table is a struct, and a dense matrix an array for each row."""
    if isinstance(value, pl.DataFrame):
        return value.to_struct(name)
    if isinstance(value, pl.Series):
        return value.alias(name)
    return pl.Series(name, _dense(name, value))


def _table(name: str, value: Value) -> pl.DataFrame:
    if isinstance(value, pl.DataFrame):
        return value
    if isinstance(value, pl.Series):
        return value.to_frame(name)
    array = _dense(name, value)
    return pl.DataFrame(pl.Series(f"{name}_{i}", column) for i, column in enumerate(array.T))


def _dense(name: str, value: NDArray[Any] | Matrix) -> NDArray[Any]:
    if not isinstance(value, np.ndarray):
        advice = (
            "Give it a column in its place. A model such as fk.Linear can read the matrix, and "
            "fk.Transformer with a TruncatedSVD makes dense columns of it."
        )
        raise WrongKindError(name, "is a sparse matrix", advice, "matrix()")
    return value


def _numbers(name: str, value: Value) -> NDArray[np.float32]:
    if not isinstance(value, pl.Series | pl.DataFrame):
        return _dense(name, value).astype(np.float32, copy=False)
    table = _table(name, value)
    if any(dtype.is_nested() for dtype in table.dtypes):
        return np.hstack([_nested_numbers(name, column) for column in table])
    for column, dtype in table.schema.items():
        if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise _not_numbers(name, column, str(dtype))
    if forks.can_query():
        return table.cast(pl.Float32).to_numpy(order="c", writable=True)
    return np.column_stack([column.cast(pl.Float32).to_numpy() for column in table])


def _nested_numbers(name: str, column: pl.Series) -> NDArray[np.float32]:
    """A column for each field of a struct, and for each place in lists of one length."""
    if column.dtype == pl.Struct:
        return _numbers(name, column.struct.unnest())
    if not column.dtype.is_nested():
        return _numbers(name, column.to_frame())
    dtype: Any = column.dtype
    widths = column.list.len().drop_nulls().unique() if dtype == pl.List else [dtype.size]
    if not (dtype.inner.is_numeric() and len(widths) == 1):
        raise _not_numbers(name, column.name, f"{dtype}{' of several lengths' * (len(widths) > 1)}")
    return column.cast(pl.Array(pl.Float32, widths[0])).to_numpy(writable=True)


def _not_numbers(name: str, column: str, holds: str) -> WrongKindError:
    where = f" in column {quoted(column)}" * (column != name)
    advice = "Turn it into numbers with a step like fk.Tfidf."
    return WrongKindError(name, f"holds {holds}{where}, not numbers", advice, "table()")
