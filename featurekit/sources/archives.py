"""Packed files: which member is meant, and how far one may unpack."""

import bz2
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.listing import shown

PACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.CompressedInputStream, compression="zstd"),
}
# RuntimeError is what zipfile raises for a password, or for a method that it does not know.
_BROKEN: Any = (
    *(OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError),
    *(isal_zlib.error, zlib.error, lzma.LZMAError),
)
_ALWAYS_ALLOWED = 512 << 20
_LARGEST = 32 << 30
_HIGHEST_RATIO = 200


def unpacked_pieces(
    path: Path, member: str | None, size: int, opened: ExitStack, or_only: bool = False
) -> tuple[str, Iterator[bytes]]:
    """The name of a file, or of the one inside it, and its bytes in pieces of this size.

    or_only: whether an archive's only file is read whatever `member` says.
    """
    name, file, packed = path.name, opened.enter_context(path.open("rb")), path.stat().st_size
    stream: Any = file
    try:
        if name.lower().endswith(".zip"):
            archive = opened.enter_context(zipfile.ZipFile(file))
            name = _member([n for n in archive.namelist() if n[-1:] != "/"], member, or_only)
            packed = archive.getinfo(name).compress_size
            require_within_limit(archive.getinfo(name).file_size, packed)
            stream = opened.enter_context(archive.open(name))
        elif re.search(r"(?i)\.(tgz|tar(\.\w+)?)$", name):
            tape = opened.enter_context(tarfile.open(fileobj=file))  # noqa: SIM115
            for info in tape:  # Listing the files unpacks them all.
                require_within_limit(info.offset_data + info.size, packed)
            name = _member([info.name for info in tape if info.isfile()], member, or_only)
            stream = tape.extractfile(name)
    except _BROKEN as error:
        raise _broken(error) from None
    name = PurePosixPath(name).name
    if packer := PACKERS.get(Path(name).suffix.lower()):
        name, stream = Path(name).stem, opened.enter_context(packer(stream))
    if stream is file:
        return name, iter(lambda: file.read(size), b"")
    return name, _bounded(stream, size, packed)


def _member(names: list[str], wanted: str | None, or_only: bool) -> str:
    """The only file in an archive, or the only one whose path holds `wanted`."""
    files = shown(names, "")
    if or_only and len(files) == 1:
        return files[0]
    named = [name for name in files if wanted in (name, PurePosixPath(name).name)]
    found = named or [name for name in files if (wanted or "") in name]
    if len(found) != 1:
        asked = f"member={quoted(wanted)} fits {len(found)} files" if wanted else "it needs member="
        known = choices(wanted or "", files, "files in it")
        raise FeaturekitError(f"{asked}. {known} To read several of them, unpack it first.")
    return found[0]


def require_within_limit(size: int, packed: int) -> None:
    if size > (limit := min(_LARGEST, max(_ALWAYS_ALLOWED, packed * _HIGHEST_RATIO))):
        raise FeaturekitError(
            f"it unpacks to more than the limit of {limit >> 20:,} MiB for a packed file of its "
            "size. If you trust it, unpack it yourself."
        )


def _bounded(stream: Any, size: int, packed: int) -> Iterator[bytes]:
    total = 0
    try:
        while piece := stream.read(size):
            require_within_limit(total := total + len(piece), packed)
            yield piece
    except _BROKEN as error:
        raise _broken(error) from None


def _broken(error: Exception) -> FeaturekitError:
    return FeaturekitError(f"it cannot be unpacked ({error}). Download it again.")
