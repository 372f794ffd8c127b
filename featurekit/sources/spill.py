"""Sources larger than memory. Their bytes and their columns go through files, and are mapped.

So the code that reads and checks a source is the same at any size.
"""

import mmap
import re
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, TypeAlias

import polars as pl

IN_MEMORY = 64 << 20
"""How many bytes of a build's sources are read before the rest go through files."""
PIECE = 1 << 22


class Mapped(mmap.mmap):
    """A temporary file, with those methods of bytes that a mapping lacks."""

    file: IO[bytes]

    def count(self, byte: bytes, start: int = 0, end: int | None = None) -> int:
        end = len(self) if end is None else end
        return sum(self[at : min(at + PIECE, end)].count(byte) for at in range(start, end, PIECE))

    def startswith(self, prefix: bytes) -> bool:
        return self[: len(prefix)] == prefix

    def endswith(self, suffix: bytes) -> bool:
        return self[-len(suffix) :] == suffix


Content: TypeAlias = bytes | Mapped


@dataclass
class _Spill:
    folder: Path
    room: int


_current: ContextVar[_Spill | None] = ContextVar("spill", default=None)


@contextmanager
def spilling_to(folder: Path) -> Iterator[None]:
    """Outside this, everything is read into memory."""
    folder.mkdir()
    token = _current.set(_Spill(folder, IN_MEMORY))
    try:
        yield
    finally:
        _current.reset(token)
        shutil.rmtree(folder, ignore_errors=True)


def spill_folder() -> Path | None:
    spill = _current.get()
    return spill.folder if spill else None


def joined(pieces: Iterable[bytes | memoryview]) -> Content:
    spill, rest, held, size = _current.get(), iter(pieces), [], 0
    for piece in rest:
        held.append(piece)
        size += len(piece)
        if spill and size > spill.room:
            return _mapped(spill, chain(held, rest))
    if spill:
        spill.room -= size
    return b"".join(held)


def pieces_of(content: Content, ending: bytes = b"", start: int = 0) -> Iterator[bytes]:
    """The content in parts of a few megabytes, each of which runs on to the next `ending`."""
    while start < len(content):
        found = content.find(ending, start + PIECE) if start + PIECE < len(content) else -1
        stop = len(content) if found < 0 else found + len(ending)
        yield content[start:stop]
        start = stop


def lines_of(content: Content, start: int = 0) -> Iterator[bytes]:
    return (line[0] for line in re.compile(rb".*\n|.+").finditer(content, start))


def for_polars(content: Content) -> bytes | IO[bytes]:
    return content.file if isinstance(content, Mapped) else content


def collected(frame: pl.LazyFrame, large: bool) -> pl.DataFrame:
    """Run a query. A large one is written as it comes, and its columns stay on disk."""
    spill = _current.get()
    if not (large and spill):
        return frame.collect()
    import pyarrow as pa

    path = spill.folder / uuid.uuid4().hex
    frame.sink_ipc(path, compression="uncompressed", compat_level=pl.CompatLevel.newest())
    with pa.memory_map(str(path)) as file:
        table = pl.from_arrow(pa.ipc.open_file(file).read_all(), rechunk=False)
    assert isinstance(table, pl.DataFrame)
    return table


def _mapped(spill: _Spill, pieces: Iterable[bytes | memoryview]) -> Mapped:
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile(dir=spill.folder))
        file.writelines(pieces)
        file.seek(0)
        mapped = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.file = file
        weakref.finalize(mapped, stack.pop_all().close)
    return mapped
