"""An open, verified file of the store."""

import copy
import io
import math
import os
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
import polars as pl

from featurekit.core import forks
from featurekit.core.digests import bytes_digest
from featurekit.core.values import Matrix
from featurekit.errors import printable, shown_path
from featurekit.store import descriptors
from featurekit.store.arrays import Mapped
from featurekit.store.records import DamagedError, Stored
from featurekit.store.stamps import SMALL_FILE, Stamps, stamp
from featurekit.store.writers import read_back

_FEW_CELLS = 1 << 18
_UNREADABLE = (ValueError, KeyError, zipfile.BadZipFile, pl.exceptions.PolarsError)


class Handle:
    """Holds on to its file, so `gc` cannot take it from a reader, who needs no lock.

    A process that is short of descriptors opens the file for each read instead.
    """

    def __init__(self, path: Path, stored: Stored, stamps: Stamps, whose: str) -> None:
        self.path, self.stored, self._stamps, self._whose = path, stored, stamps, whose
        if not path.is_file():
            raise self._damaged("is missing")
        self._position, self._process, self._verified_at = threading.Lock(), os.getpid(), ""
        self._content: bytes | None = None
        self._file: io.BufferedReader | None = None
        # A small file is held whole, so that hundreds of features need not hundreds of descriptors.
        if stored.kind not in ("sparse", "dense") and path.stat().st_size <= SMALL_FILE:
            self._content = content = path.read_bytes()
            self._require(len(content), lambda: bytes_digest(content) == path.stem)
            return
        if descriptors.are_spare():
            self._file = descriptors.held(path.open("rb"))
            weakref.finalize(self, self._file.close)
        with self._opened():
            pass

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, since `gc` may take the file long before a pickle is read."""
        return InMemory, (self.read(),)

    def by_path(self) -> tuple[Any, ...]:
        """How to pickle it for a process that sees the same cache during the same build."""
        return Handle, (self.path, self.stored, self._stamps, self._whose)

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        """The value, or its rows from `start` to `stop`. Editing it changes nothing else."""
        with self._opened() as file:
            try:
                return self._read(file, start, stop)
            except _UNREADABLE as error:
                raise self._damaged(f"cannot be read ({error})") from None

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        """The verified file, at its start, for this thread alone."""
        if self._content is not None:
            yield io.BytesIO(self._content)
            return
        with ExitStack() as stack:
            # A forked child would share its parent's position in the file.
            if (file := self._file) and self._process == os.getpid():
                stack.enter_context(self._position)
            elif self.path.is_file():
                file = stack.enter_context(self.path.open("rb"))
            else:
                raise self._damaged("is missing")
            if (now := stamp(file.fileno())) != self._verified_at:
                is_valid = partial(self._is_in_range, file)
                is_intact = partial(self._stamps.is_intact, file.fileno(), self.path.stem, is_valid)
                self._require(os.fstat(file.fileno()).st_size, is_intact)
                self._verified_at = now
            file.seek(0)
            yield file

    def _require(self, size: int, is_intact: Callable[[], bool]) -> None:
        if size < self.stored.size:
            raise self._damaged("is cut short")
        if not is_intact():
            raise self._damaged("was altered")

    def _is_in_range(self, file: IO[bytes]) -> bool:
        """scipy trusts a matrix's indices, and a forged file can have the right hash."""
        if self.stored.kind != "sparse":
            return True
        with suppress(*_UNREADABLE):
            members = Mapped.npz(file)
            indptr, indices = members["indptr"].rows(), members["indices"].rows()
            ascends = (np.diff(indptr, prepend=0, append=len(indices)) >= 0).all()
            inside = not len(indices) or 0 <= indices.min() <= indices.max() < self.stored.shape[1]
            return bool(ascends and inside)
        return False

    def _read(self, file: IO[bytes], start: int, stop: int | None) -> Any:
        match self.stored.kind:
            case "column" | "table":
                length = None if stop is None else stop - start
                if (
                    self._content
                    and math.prod(self.stored.shape) <= _FEW_CELLS
                    and forks.can_query()
                ):
                    table = _decoded(self._content).slice(start, length)
                else:
                    table = _parquet(file, start, length)
                return table.to_series() if self.stored.kind == "column" else table
            case "sparse":
                return self._read_sparse(
                    file, start, self.stored.shape[0] if stop is None else stop
                )
            case "dense":
                return Mapped.npy(file).rows(start, stop)
            case "json":
                return read_back("json", file)

    def _read_sparse(self, file: IO[bytes], start: int, stop: int) -> Matrix:
        from scipy import sparse

        members = Mapped.npz(file)
        indptr = members["indptr"].rows(start, stop + 1)
        first, last = int(indptr[0]), int(indptr[-1])
        data, indices = members["data"].rows(first, last), members["indices"].rows(first, last)
        matrix: Matrix = sparse.csr_matrix(
            (data, indices, indptr - first if first else indptr),
            shape=(stop - start, self.stored.shape[1]),
        )
        matrix.has_canonical_format = True
        return matrix

    def _damaged(self, fault: str) -> DamagedError:
        return DamagedError(
            f"{printable(self._whose)} is damaged: {shown_path(self.path)} {fault}. "
            "Run `featurekit build` on its recipe to compute it again."
        )


@lru_cache(16)
def _decoded(content: bytes) -> pl.DataFrame:
    """Each fold, and each of several features, asks for the same few columns again."""
    return _parquet(io.BytesIO(content), 0, None)


def _parquet(file: IO[bytes], start: int, length: int | None) -> pl.DataFrame:
    if forks.can_query():
        return pl.scan_parquet(file).slice(start, length).collect()
    from pyarrow import parquet

    whole = parquet.ParquetFile(file, pre_buffer=False)
    ends = np.cumsum([whole.metadata.row_group(at).num_rows for at in range(whole.num_row_groups)])
    first, last = np.searchsorted(
        ends, [start, np.inf if length is None else start + length], "right"
    )
    table = whole.read_row_groups(range(first, min(last + 1, len(ends))), use_threads=False)
    table = table.slice(start - (ends[first - 1] if first else 0), length)
    return pl.DataFrame([pl.Series(name, table[name]) for name in table.column_names])


@dataclass(frozen=True)
class InMemory:
    """A value that is in no store, read as a `Handle` reads it."""

    value: Any

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        part = self.value if stop is None else self.value[start:stop]
        if isinstance(part, pl.Series | pl.DataFrame):
            return part.clone()
        if not hasattr(part, "indptr"):
            return copy.deepcopy(part)
        own = copy.copy(part)  # scipy's own copy checks the format again.
        own.data, own.indices, own.indptr = (
            part.data.copy(),
            part.indices.copy(),
            part.indptr.copy(),
        )
        return own


class Readable(Protocol):
    def read(self, start: int = 0, stop: int | None = None) -> Any: ...


def read_all(values: Mapping[str, Readable]) -> dict[str, Any]:
    return {name: value.read() for name, value in values.items()}
