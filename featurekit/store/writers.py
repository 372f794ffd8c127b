"""Values into files, one block of rows at a time."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.digests import TableContent
from featurekit.core.values import Matrix, kind_of
from featurekit.store import null_lists
from featurekit.store.arrays import Pieces, Spool, write_npz
from featurekit.store.records import Kind

COLUMN = "value"
"""What a lone column is called in its file. A feature's name is no part of what is stored."""

_TUPLE = "(tuple)"
LARGEST_INT32 = 2**31 - 1
SUFFIXES = {
    "column": "parquet",
    "table": "parquet",
    "sparse": "npz",
    "dense": "npy",
    "json": "json",
}


@dataclass(frozen=True)
class Written:
    kind: Kind
    shape: tuple[int, ...]
    content: str | None = None
    """None where the bytes of the file follow from the value alone."""
    schema: dict[str, str] = field(default_factory=dict)


def write(path: Path, blocks: Iterable[Any]) -> Written:
    """Write one or more blocks of one kind as a single value."""
    rest = iter(blocks)
    peeked = [next(rest)]
    kind = kind_of(peeked[0])
    # Popping lets go of the first block as soon as it is written.
    blocks = chain((peeked.pop() for _ in range(1)), rest)
    match kind:
        case "column":
            return _write_parquet(path, kind, (block.to_frame(COLUMN) for block in blocks))
        case "table":
            return _write_parquet(path, kind, blocks)
        case "sparse":
            return _write_sparse(path, blocks)
        case "dense":
            return _write_dense(path, blocks)
        case "json":
            path.write_bytes(json.dumps(_tagged(next(blocks))).encode())
            return Written(kind, ())


def read_back(kind: Kind, file: IO[bytes]) -> Any:
    """What `write` wrote, in memory. The store maps its own files instead."""
    match kind:
        case "column" | "table":
            table = pl.read_parquet(file)
            return table.to_series() if kind == "column" else table
        case "sparse":
            from scipy import sparse

            return sparse.load_npz(file)
        case "dense":
            return np.load(file)
        case "json":
            return json.load(
                file, object_hook=lambda o: tuple(o[_TUPLE]) if [*o] == [_TUPLE] else o
            )


def _tagged(value: Any) -> Any:
    """JSON would make a list of a tuple, and a test such as `pair in pairs` would then fail."""
    if isinstance(value, dict):
        return {key: _tagged(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    items = list(map(_tagged, value))
    return {_TUPLE: items} if isinstance(value, tuple) else items


def _is_varied(column: pl.Series) -> bool:
    return column.dtype.is_float() and column.head(100).n_unique() > 50


def _write_parquet(path: Path, kind: Kind, blocks: Iterator[pl.DataFrame]) -> Written:
    from pyarrow import parquet

    content, rows, writer = TableContent(), 0, None
    with path.open("wb") as file:
        try:
            for block in blocks:
                content.add(block)
                table = null_lists.writable(block)
                # Texts and fractions seldom repeat, and looking for repeats would double the time.
                coded = [c.name for c in block if c.dtype != pl.String and not _is_varied(c)]
                writer = writer or parquet.ParquetWriter(
                    file,
                    table.schema,
                    write_statistics=False,
                    use_dictionary=coded,
                    store_schema=False,
                )
                writer.write_table(table)
                rows += block.height
            assert writer
            writer.add_key_value_metadata(null_lists.type_note(block))
        finally:
            if writer:
                writer.close()
    schema = {name: str(dtype) for name, dtype in block.schema.items()}
    return Written(kind, (rows, block.width), content.digest(), schema)


def _write_sparse(path: Path, blocks: Iterator[Matrix]) -> Written:
    data, indices, indptr = (Spool(path.with_suffix(f".{part}")) for part in range(3))
    indptr.add(np.zeros(1, np.int64))
    for block in blocks:
        indptr.add(block.indptr[1:].astype(np.int64) + data.rows)
        indices.add(block.indices[: block.nnz])
        data.add(block.data[: block.nnz])
    shape = (indptr.rows - 1, int(block.shape[1]))
    index_type = np.int32 if max(data.rows, *shape) <= LARGEST_INT32 else np.int64
    members = {
        "format": Pieces.of(np.array(b"csr")),
        "shape": Pieces.of(np.array(shape, np.int64)),
        "indptr": indptr.drained(index_type),
        "indices": indices.drained(index_type),
        "data": data.drained(),
    }
    write_npz(path, members)
    return Written("sparse", shape)


def _write_dense(path: Path, blocks: Iterator[NDArray[Any]]) -> Written:
    spool = Spool(path.with_suffix(".0"))
    for block in blocks:
        spool.add(block)
    array = spool.drained()
    with path.open("wb") as file:
        array.write_npy(file)
    return Written("dense", array.shape)
