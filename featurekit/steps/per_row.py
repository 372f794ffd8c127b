"""PerRow: any expensive function of a row, called once for each distinct row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from featurekit.core.batching import Batching, as_finished
from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError
from featurekit.sources.conversion import dtype_named

_VECTOR = 1


class PerRow(Step):
    """A column of `function`'s results, which are stored as they come and found again by content.

    function: takes a list of values for each input, and returns as many results: numbers, texts,
        lists, dicts, numpy vectors or None. A result must follow from its own row alone.
    version: stands for the function's code and all that it touches, as on any step.
    batch_size: the rows in one call. By default a call gets up to 256, and takes a second or two.
    workers: how many calls run at once, on threads.
    dtype: of the results. The default is the one that fits those of the `fit_on` splits.
    """

    values: Input
    function: Callable[..., Iterable[Any]]
    version: object = None
    _: KW_ONLY
    batch_size: int | None = None
    workers: int = 1
    dtype: Any = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise FeaturekitError("fk.PerRow takes its inputs first, then a function.", self.site)
        if not all(
            isinstance(n, int) and n >= 1
            for n in (1 if self.batch_size is None else self.batch_size, self.workers)
        ):
            raise FeaturekitError("batch_size and workers are whole numbers from 1.", self.site)
        _ = self.calls  # Made now, its errors point at the recipe's line.

    @cached_property
    def calls(self) -> "Calls":
        size = (self.batch_size, self.batch_size) if self.batch_size else (1, 256)
        return Calls(self.values, self.function, Batching(*size, self.workers), self.version)

    def inputs(self) -> Mapping[str, Input]:
        return {"values": self.calls}

    def parameters(self) -> Mapping[str, Any]:
        return {"dtype": str(self.dtype)}

    def fit(self, rows: Rows) -> State:
        if self.dtype is not None:
            return {}
        dtypes = rows.map(lambda part: _column(_decoded(part), None).dtype)
        return {"dtype": str(_fitting(dtypes))}

    def prepare(self, state: State) -> pl.DataType:
        if self.dtype is not None:
            return pl.Series(dtype=self.dtype).dtype
        return dtype_named(state["dtype"])

    def transform(self, rows: Rows, dtype: pl.DataType) -> pl.Series:
        results = _decoded(rows)
        if self.dtype is None and (own := _fitting([dtype, _column(results, None).dtype])) != dtype:
            raise FeaturekitError(
                f"its results were {dtype} for the fitted rows, and others need {own}. Name a type "
                "for all with dtype=. No row will be computed again."
            )
        return _column(results, dtype)


class Calls(Step):
    """Each result as MessagePack, so that what is stored does not depend on the other results."""

    values: Input
    function: Callable[..., Iterable[Any]]
    batches: Batching
    version: object = None

    per_row = True

    def batching(self) -> Batching:
        return self.batches

    def parameters(self) -> Mapping[str, Any]:
        return {name: value for name, value in super().parameters().items() if name != "batches"}

    def transform(self, rows: Rows, state: State) -> pl.Series:
        columns, size = [column.to_list() for column in rows.columns("values")], self.batches.most

        def call(start: int) -> list[bytes]:
            given = [column[start : start + size] for column in columns]
            count = len(given[0])
            results = _listed(self.function(*given))
            if len(results) != count:
                raise FeaturekitError(
                    f"its function must return a result for each value of its list, but it "
                    f"returned {len(results):,} for {count:,}."
                )
            return list(map(_encode, results))

        starts = range(0, len(rows), size)
        done = dict(as_finished(call, starts, self.batches.at_once if len(starts) > 1 else 1))
        return pl.Series([result for start in starts for result in done[start]], dtype=pl.Binary)


def _listed(results: Any) -> list[Any]:
    if isinstance(results, pl.DataFrame | pl.Series):
        return results.to_dicts() if isinstance(results, pl.DataFrame) else results.to_list()
    if hasattr(results, "to_dict") and hasattr(results, "columns"):
        return list(results.to_dict("records"))
    if isinstance(results, str | bytes | Mapping) or not isinstance(results, Iterable):
        raise FeaturekitError(
            "its function takes a list of values and must return a list of results, but it "
            f"returned a {type(results).__name__}."
        )
    return list(results)


def _plain(value: Any) -> Any:
    if not hasattr(value, "__array__"):
        raise FeaturekitError(
            f"a result holds a {type(value).__name__}, which cannot be stored without pickle. "
            "Return numbers, texts, lists, dicts or numpy vectors."
        )
    array = np.asarray(value)
    if array.ndim != 1 or array.dtype.kind not in "iuf":
        return array.tolist()
    return msgspec.msgpack.Ext(_VECTOR, array.dtype.str.encode() + array.tobytes())


_encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode
_decode = msgspec.msgpack.Decoder(
    ext_hook=lambda _, data: np.frombuffer(data[3:], bytes(data[:3]).decode())
).decode


def _decoded(rows: Rows) -> list[Any]:
    return list(map(_decode, rows["values"].to_list()))


def _column(results: Sequence[Any], dtype: pl.DataType | None) -> pl.Series:
    """pyarrow looks at every result for its type, where polars looks at the first few."""
    import pyarrow as pa

    if dtype == pl.String:
        results = [r if r is None or isinstance(r, str) else _as_text(r) for r in results]
    elif dtype and dtype.is_integer() and any(isinstance(r, float) and r % 1 for r in results):
        raise FeaturekitError(f"its results have fractions, which {dtype} would cut off.")
    try:
        kind = (
            None if dtype is None else pl.Series(dtype=dtype).to_frame().to_arrow().schema[0].type
        )
        column = pl.Series(pa.array(results, kind))
    except (pa.ArrowException, OverflowError) as error:
        raise FeaturekitError(
            f"its results do not fit one column ({error}). With dtype=pl.String they are all "
            "kept, as text or JSON, and no row is computed again."
        ) from None
    if "Struct({})" in str(column.dtype):
        raise FeaturekitError("its results have a dict that is always empty. Name a dtype=.")
    if dtype is not None:
        return column.cast(dtype)
    shapes = {getattr(result, "shape", None) for result in results if result is not None}
    is_fixed = len(shapes) == 1 and None not in shapes
    return column.list.to_array(*shapes.pop()) if is_fixed else column  # type: ignore[misc]


def _as_text(result: Any) -> str:
    return msgspec.json.encode(result, enc_hook=lambda array: array.tolist()).decode()


def _fitting(dtypes: Iterable[pl.DataType]) -> pl.DataType:
    import pyarrow as pa

    schemas = [pl.DataFrame(schema={"results": dtype}).to_arrow().schema for dtype in dtypes]
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise FeaturekitError(f"its results do not fit one column ({error}).") from None
    return pl.Series(pa.array([], schema[0].type)).dtype
