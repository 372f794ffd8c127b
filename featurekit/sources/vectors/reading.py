"""A file of vectors, packed or not, into one array on disk."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError, shown_path
from featurekit.sources.archives import member_of, too_large, unpacking_limit
from featurekit.sources.vectors.formats import blocks

CHUNK_BYTES = 2 << 20
# RuntimeError is what zipfile raises for a password, or for a method that it does not know.
_BROKEN: Any = (
    igzip.BadGzipFile,
    isal_zlib.error,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
)


def read_vectors(
    path: Path, member: str | None, limit: int | None, into: Path
) -> tuple[pl.Series, NDArray[np.float32]]:
    """The distinct words in the file's order, and their vectors mapped from the new file `into`.

    Only the words and a few chunks are in memory at once. A repeated word keeps its first vector.
    """
    parts, count = [], 0
    try:
        with ExitStack() as opened, into.open("wb") as file:
            for words, vectors in blocks(_chunks(path, member, opened)):
                wanted = len(words) if limit is None else limit - count
                parts.append(words[:wanted])
                file.write(vectors[:wanted].data)
                count += len(parts[-1])
                if count == limit:
                    break
    except FeaturekitError as error:
        raise FeaturekitError(f"{shown_path(path)}: {error}") from None
    except _BROKEN as error:
        raise FeaturekitError(f"{shown_path(path)} cannot be unpacked ({error}).") from None
    words, width = pl.concat(parts, rechunk=True), vectors.shape[1]
    first = words.is_first_distinct()
    if not first.all():
        _keep_rows(into, first.to_numpy(), width)
        words = words.filter(first)
    return words, np.memmap(into, np.float32, "r", shape=(len(words), width))


def _chunks(path: Path, member: str | None, opened: ExitStack) -> Iterator[bytes]:
    stream = _open(path, member, opened)
    packed, size = path.stat().st_size, 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        if size > max(packed, unpacking_limit(packed)):
            raise too_large(packed)
        yield chunk


def _open(path: Path, member: str | None, opened: ExitStack) -> Any:
    if path.is_dir():
        raise FeaturekitError("it is a folder. Name one file in it.")
    name = path.name
    stream: Any = opened.enter_context(path.open("rb"))
    if name.lower().endswith(".zip"):
        archive = opened.enter_context(zipfile.ZipFile(stream))
        info = member_of(archive, member if len(archive.infolist()) > 1 else None)
        name, stream = info.filename, opened.enter_context(archive.open(info))
    if name.lower().endswith(".gz"):
        stream = opened.enter_context(igzip.open(stream))  # type: ignore[no-untyped-call]
    return stream


def _keep_rows(path: Path, kept: NDArray[np.bool_], width: int) -> None:
    """Move the kept rows of a file of float32 to its front, in place."""
    step = CHUNK_BYTES // (4 * width) + 1
    with path.open("rb") as source, path.open("r+b") as target:
        for start in range(0, len(kept), step):
            wanted = kept[start : start + step]
            rows = np.frombuffer(source.read(4 * width * len(wanted)), np.float32)
            target.write(rows.reshape(-1, width)[wanted].data)
