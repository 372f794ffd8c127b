"""Hashes of bytes, of files and of the content of columns."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from blake3 import blake3
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError

DIGEST_BYTES = 20


def digest(*parts: Any) -> str:
    """The hash of plain values: strings, bytes, numbers, and lists and dicts of them."""
    return blake3(msgspec.msgpack.encode(parts)).hexdigest(DIGEST_BYTES)


def bytes_digest(content: bytes) -> str:
    """What `file_digest` gives for a file of this content."""
    return blake3(content).hexdigest(DIGEST_BYTES)


def file_digest(path: Path | int) -> str:
    """The hash of a file's bytes, given its path or an open descriptor."""
    hasher = blake3()
    with open(path, "rb", buffering=0, closefd=not isinstance(path, int)) as file:
        file.seek(0)
        while piece := file.read(1 << 18):
            hasher.update(piece)
    return hasher.hexdigest(DIGEST_BYTES)


def raw(array: NDArray[Any]) -> memoryview:
    """An array's bytes in row order, without a copy if they already lie so."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def table_digest(table: pl.DataFrame) -> str:
    content = TableContent()
    content.add(table)
    return content.digest()


def value_digest(value: Any) -> str:
    """The hash of a column, a table, an array or a CSR matrix."""
    if isinstance(value, pl.Series | pl.DataFrame):
        return table_digest(value.to_frame("") if isinstance(value, pl.Series) else value)
    arrays = [value] if isinstance(value, np.ndarray) else [value.data, value.indices, value.indptr]
    return digest(value.shape, [(str(a.dtype), blake3(raw(a)).digest()) for a in arrays])


class TableContent:
    """A running hash of names, types and values, however the rows are cut or chunked.

    Nulls, lengths and values of each column run through hashers of their own, so a cut between
    two rows leaves no trace.
    """

    def __init__(self) -> None:
        self._streams: defaultdict[str, blake3] = defaultdict(blake3)
        self._schema = ""

    def add(self, table: pl.DataFrame) -> None:
        self._schema = str(table.schema)
        for position, column in enumerate(table):
            self._add(str(position), column)

    def digest(self) -> str:
        return digest(self._schema, [(k, self._streams[k].digest()) for k in sorted(self._streams)])

    def _add(self, stream: str, column: pl.Series) -> None:
        dtype = column.dtype
        if column.has_nulls():
            self._feed(f"{stream} nulls", column.is_null())
            column = column.drop_nulls()
        else:
            self._streams[f"{stream} nulls"].update(bytes(len(column)))
        if dtype == pl.Struct:
            for position, field in enumerate(column.struct.unnest()):
                self._add(f"{stream}.{position}", field)
        elif dtype in (pl.List, pl.Array):
            lists = column.arr.to_list() if dtype == pl.Array else column
            lengths = lists.list.len()
            self._feed(f"{stream} lengths", lengths.cast(pl.UInt32))
            self._add(f"{stream}[]", lists.filter(lengths > 0).explode())
        elif dtype in (pl.String, pl.Categorical, pl.Enum, pl.Decimal, pl.Int128, pl.UInt128):
            self._add_bytes(stream, column.cast(pl.String).cast(pl.Binary))
        elif dtype == pl.Binary:
            self._add_bytes(stream, column)
        elif dtype == pl.Object:
            raise FeaturekitError("a column of Python objects cannot be stored. Give it a dtype.")
        elif dtype != pl.Null:
            self._feed(stream, column if dtype.is_numeric() else column.to_physical())

    def _add_bytes(self, stream: str, column: pl.Series) -> None:
        array = column.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        _, offsets, data = array.buffers()
        ends = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
        self._streams[f"{stream} lengths"].update(raw(np.diff(ends)))
        self._streams[stream].update(raw(np.frombuffer(data, np.uint8)[ends[0] : ends[-1]]))

    def _feed(self, stream: str, column: pl.Series) -> None:
        self._streams[stream].update(raw(column.to_numpy()))
