"""A file of vectors, packed or not, into one array on disk."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError, shown_path
from featurekit.sources.archives import unpacked_pieces
from featurekit.sources.vectors.formats import blocks

CHUNK_BYTES = 2 << 20


def read_vectors(
    path: Path, member: str | None, limit: int | None, into: Path
) -> tuple[pl.Series, NDArray[np.float32]]:
    """The distinct words in the file's order, and their vectors mapped from the new file `into`.

    Only the words and a few chunks are in memory at once. A repeated word keeps its first vector.
    """
    parts, count = [], 0
    try:
        if path.is_dir():
            raise FeaturekitError("it is a folder. Name one file in it.")
        with ExitStack() as opened, into.open("wb") as file:
            _, pieces = unpacked_pieces(path, member, CHUNK_BYTES, opened, or_only=True)
            for words, vectors in blocks(pieces):
                wanted = len(words) if limit is None else limit - count
                parts.append(words[:wanted])
                file.write(vectors[:wanted].data)
                count += len(parts[-1])
                if count == limit:
                    break
    except FeaturekitError as error:
        raise FeaturekitError(f"{shown_path(path)}: {error}") from None
    words, width = pl.concat(parts, rechunk=True), vectors.shape[1]
    first = words.is_first_distinct()
    if not first.all():
        _keep_rows(into, first.to_numpy(), width)
        words = words.filter(first)
    return words, np.memmap(into, np.float32, "r", shape=(len(words), width))


def _keep_rows(path: Path, kept: NDArray[np.bool_], width: int) -> None:
    """Move the kept rows of a file of float32 to its front, in place."""
    step = CHUNK_BYTES // (4 * width) + 1
    with path.open("rb") as source, path.open("r+b") as target:
        for start in range(0, len(kept), step):
            wanted = kept[start : start + step]
            rows = np.frombuffer(source.read(4 * width * len(wanted)), np.float32)
            target.write(rows.reshape(-1, width)[wanted].data)
