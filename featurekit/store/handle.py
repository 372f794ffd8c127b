"""An open, verified file of the store."""

import json
import os
import threading
import weakref
import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import printable, shown_path
from featurekit.store.arrays import Mapped
from featurekit.store.records import DamagedError, Stored
from featurekit.store.stamps import Stamps, stamp
from featurekit.values import Matrix


class Handle:
    """Keeps its file open, so `gc` cannot take it from a reader, who needs no lock."""

    def __init__(self, path: Path, stored: Stored, stamps: Stamps, whose: str) -> None:
        self.path, self.stored, self._stamps, self._whose = path, stored, stamps, whose
        if not path.is_file():
            raise self._damaged("is missing")
        self._open()
        self._verified_at = ""
        self.verify()

    def _open(self) -> None:
        self._file = self.path.open("rb")
        weakref.finalize(self, self._file.close)
        self._position = threading.Lock()
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle, (self.path, self.stored, self._stamps, self._whose)

    def verify(self) -> None:
        descriptor = self._file.fileno()
        now = stamp(descriptor)
        if now != self._verified_at:
            if os.fstat(descriptor).st_size < self.stored.size:
                raise self._damaged("is cut short")
            if not self._stamps.is_intact(descriptor, self.path.stem):
                raise self._damaged("was altered")
            self._verified_at = now

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        """The value, or its rows from `start` to `stop`. Editing it changes nothing else."""
        if self._process != os.getpid():
            self._open()  # A forked child would share its parent's position in the file.
        with self._position:
            self.verify()
            self._file.seek(0)
            try:
                return self._read(start, stop)
            except (ValueError, KeyError, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
                raise self._damaged(f"cannot be read ({error})") from None

    def _read(self, start: int, stop: int | None) -> Any:
        match self.stored.kind:
            case "column" | "table":
                length = None if stop is None else stop - start
                table = pl.scan_parquet(self._file).slice(start, length).collect()
                return table.to_series() if self.stored.kind == "column" else table
            case "sparse":
                return self._read_sparse(start, self.stored.shape[0] if stop is None else stop)
            case "dense":
                return Mapped.npy(self._file).rows(start, stop)
            case "json":
                return json.loads(self._file.read())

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
