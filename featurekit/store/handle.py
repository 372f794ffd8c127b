"""An open, verified file of the store."""

import copy
import json
import os
import threading
import weakref
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from featurekit.core.digests import bytes_digest
from featurekit.core.values import Matrix
from featurekit.errors import printable, shown_path
from featurekit.store.arrays import Mapped
from featurekit.store.records import DamagedError, Stored
from featurekit.store.stamps import SMALL_FILE, Stamps, stamp

_UNREADABLE = (ValueError, KeyError, zipfile.BadZipFile, pl.exceptions.PolarsError)


class Handle:
    """Holds on to its file, so `gc` cannot take it from a reader, who needs no lock."""

    def __init__(self, path: Path, stored: Stored, stamps: Stamps, whose: str) -> None:
        self.path, self.stored, self._stamps, self._whose = path, stored, stamps, whose
        if not path.is_file():
            raise self._damaged("is missing")
        self._position, self._verified_at = threading.Lock(), ""
        self._content: bytes | None = None
        # A small file is held whole, so that hundreds of features need not hundreds of descriptors.
        if stored.kind not in ("sparse", "dense") and path.stat().st_size <= SMALL_FILE:
            self._content = content = path.read_bytes()
            self._require(len(content), lambda: bytes_digest(content) == path.stem)
        else:
            self._open()
            self._verify()

    def _open(self) -> None:
        self._file = self.path.open("rb")
        weakref.finalize(self, self._file.close)
        self._position = threading.Lock()
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, since `gc` may take the file long before a pickle is read."""
        return InMemory, (self.read(),)

    def by_path(self) -> tuple[Any, ...]:
        """How to pickle it for a process that sees the same cache during the same build."""
        return Handle, (self.path, self.stored, self._stamps, self._whose)

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        """The value, or its rows from `start` to `stop`. Editing it changes nothing else."""
        if self._content is None and self._process != os.getpid():
            self._open()  # A forked child would share its parent's position in the file.
        with self._position:
            if self._content is None:
                self._verify()
                self._file.seek(0)
            try:
                return self._read(start, stop)
            except _UNREADABLE as error:
                raise self._damaged(f"cannot be read ({error})") from None

    def _verify(self) -> None:
        descriptor = self._file.fileno()
        if (now := stamp(descriptor)) != self._verified_at:
            is_intact = partial(
                self._stamps.is_intact, descriptor, self.path.stem, self._is_in_range
            )
            self._require(os.fstat(descriptor).st_size, is_intact)
            self._verified_at = now

    def _require(self, size: int, is_intact: Callable[[], bool]) -> None:
        if size < self.stored.size:
            raise self._damaged("is cut short")
        if not is_intact():
            raise self._damaged("was altered")

    def _is_in_range(self) -> bool:
        """scipy trusts a matrix's indices, and a forged file can have the right hash."""
        if self.stored.kind != "sparse":
            return True
        with suppress(*_UNREADABLE):
            members = Mapped.npz(self._file)
            indptr, indices = members["indptr"].rows(), members["indices"].rows()
            ascends = (np.diff(indptr, prepend=0, append=len(indices)) >= 0).all()
            inside = not len(indices) or 0 <= indices.min() <= indices.max() < self.stored.shape[1]
            return bool(ascends and inside)
        return False

    def _read(self, start: int, stop: int | None) -> Any:
        match self.stored.kind:
            case "column" | "table":
                length = None if stop is None else stop - start
                table = (
                    pl.scan_parquet(self._file if self._content is None else self._content)
                    .slice(start, length)
                    .collect()
                )
                return table.to_series() if self.stored.kind == "column" else table
            case "sparse":
                return self._read_sparse(start, self.stored.shape[0] if stop is None else stop)
            case "dense":
                return Mapped.npy(self._file).rows(start, stop)
            case "json":
                return json.loads(self._file.read() if self._content is None else self._content)

    def _read_sparse(self, start: int, stop: int) -> Matrix:
        from scipy import sparse

        members = Mapped.npz(self._file)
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


@dataclass(frozen=True)
class InMemory:
    """A value that is in no store, read as a `Handle` reads it."""

    value: Any

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        part = self.value if stop is None else self.value[start:stop]
        return part.clone() if isinstance(part, pl.Series | pl.DataFrame) else copy.deepcopy(part)


class Readable(Protocol):
    def read(self, start: int = 0, stop: int | None = None) -> Any: ...


def read_all(values: Mapping[str, Readable]) -> dict[str, Any]:
    return {name: value.read() for name, value in values.items()}
