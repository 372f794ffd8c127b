"""Plain npy and npz files, written from pieces and mapped back without a copy."""

import math
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from featurekit.core.digests import raw
from featurekit.store import descriptors

_ALIGNMENT = 64
_PIECE_BYTES = 1 << 24
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and of the extra fields
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = struct.Struct("<HH")


class Spool:
    """An array that grows by rows. Only the newest block stays in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spilled: list[tuple[np.dtype[Any], int]] = []
        self._newest: NDArray[Any] | None = None
        self.rows = 0

    def add(self, block: NDArray[Any]) -> None:
        if self._newest is not None:
            with self._path.open("ab") as file:
                for piece in _pieces(self._newest):
                    file.write(raw(piece))
                    self._spilled.append((piece.dtype, piece.size))
        self._newest = block
        self.rows += len(block)

    def drained(self, dtype: DTypeLike | None = None) -> "Pieces":
        assert self._newest is not None
        shape = (self.rows, *self._newest.shape[1:])
        return Pieces(np.dtype(dtype or self._newest.dtype), shape, self._drain(self._newest))

    def _drain(self, newest: NDArray[Any]) -> Iterator[NDArray[Any]]:
        if self._spilled:
            with self._path.open("rb") as file:
                yield from (np.fromfile(file, dtype, count) for dtype, count in self._spilled)
            self._path.unlink()
        yield from _pieces(newest)


@dataclass(frozen=True)
class Pieces:
    """An array on its way to a file."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Iterable[NDArray[Any]]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Pieces":
        return cls(array.dtype, array.shape, _pieces(array))

    def write_npy(self, file: IO[bytes]) -> None:
        descr = np.lib.format.dtype_to_descr(self.dtype)
        header = {"descr": descr, "fortran_order": False, "shape": self.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for piece in self.pieces:
            file.write(raw(piece.astype(self.dtype, copy=False)))


def write_npz(path: Path, members: Mapping[str, Pieces]) -> None:
    """Write an uncompressed npz whose members are aligned, so that they can be mapped."""
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            info = zipfile.ZipInfo(f"{name}.npy")
            info.create_system = 3  # zipfile would record the platform, and the bytes would vary
            header = _ZIP_HEADER.size + len(info.filename) + _ZIP64_FIELD_BYTES
            padding = -(file.tell() + header + _PADDING_FIELD.size) % _ALIGNMENT
            info.extra = _PADDING_FIELD.pack(0xD935, padding) + bytes(padding)
            with archive.open(info, "w", force_zip64=True) as stream:
                member.write_npy(stream)


@dataclass(frozen=True)
class Mapped:
    """Where an array lies in an open file."""

    file: IO[bytes]
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def npy(cls, file: IO[bytes], offset: int = 0) -> "Mapped":
        file.seek(offset)
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.hasobject:
            raise ValueError("it holds Python objects, which featurekit never loads")
        return cls(file, file.tell(), dtype, shape)

    @classmethod
    def npz(cls, file: IO[bytes]) -> dict[str, "Mapped"]:
        members = {}
        with zipfile.ZipFile(file) as archive:
            for info in archive.infolist():
                file.seek(info.header_offset)
                header = _ZIP_HEADER.size + sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size)))
                members[Path(info.filename).stem] = cls.npy(file, info.header_offset + header)
        return members

    def rows(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """A private mapping: writing to it changes neither the file nor any other mapping."""
        rest = self.shape[1:]
        shape = self.shape if stop is None else (stop - start, *rest)
        if math.prod(shape) * self.dtype.itemsize == 0:
            return np.empty(shape, self.dtype)
        offset = self.offset + start * math.prod(rest) * self.dtype.itemsize
        mapped = np.memmap(self.file, self.dtype, "c", offset, shape)
        if not descriptors.are_spare():
            return np.array(mapped)
        descriptors.held(mapped.base)
        return np.asarray(mapped)


def _pieces(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if array.nbytes <= _PIECE_BYTES:
        yield array
    else:
        step = max(1, len(array) * _PIECE_BYTES // array.nbytes)
        yield from (array[start : start + step] for start in range(0, len(array), step))
