"""Null lists, in a form that pyarrow 18 can write to parquet.

It refuses a null list that still spans values, as polars leaves them, and so any null in a list
of fixed size. Parquet has only one kind of list, so the file is the same either way.
"""

import base64
from typing import Any

import numpy as np
import polars as pl


def writable(block: pl.DataFrame) -> Any:
    """An Arrow table in which each list has a size of its own, which is 0 if it is null."""
    table = _with_free_sizes(block).rechunk().to_arrow()
    chunks = (chunk for column in table.columns for chunk in column.chunks)
    return table.take(np.arange(len(table))) if any(map(_nests_null, chunks)) else table


def type_note(block: pl.DataFrame) -> dict[str, bytes]:
    """The metadata by which readers give the columns their own types back."""
    return {"ARROW:schema": base64.b64encode(block.clear().to_arrow().schema.serialize())}


def _with_free_sizes(block: pl.DataFrame) -> pl.DataFrame:
    fixed = [column for column in block if _free(column.dtype) != column.dtype]
    return block.with_columns(each.cast(_free(each.dtype)) for each in fixed) if fixed else block


def _free(dtype: Any) -> Any:
    if isinstance(dtype, pl.Array | pl.List):
        return pl.List(_free(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _free(field.dtype) for field in dtype.fields})
    return dtype


def _nests_null(array: Any) -> bool:
    if not array.type.num_fields:
        return False
    inner = array.flatten()  # a struct's fields, or a list's values
    parts = inner if isinstance(inner, list) else [inner]
    return array.null_count > 0 or any(map(_nests_null, parts))
