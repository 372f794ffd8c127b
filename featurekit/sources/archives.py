"""Packed files: which member is meant, and how far one may unpack."""

import bz2
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from isal import igzip, isal_zlib

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.listing import shown

PACKERS: dict[str, Callable[[Any], Any]] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# RuntimeError is what zipfile raises for a password, or for a method that it does not know.
_BROKEN: Any = (
    *(OSError, EOFError, RuntimeError, zipfile.BadZipFile),
    *(isal_zlib.error, zlib.error, lzma.LZMAError),
)
_ALWAYS_ALLOWED = 512 << 20
_LARGEST = 32 << 30
_HIGHEST_RATIO = 200


def unpacked_pieces(
    path: Path, member: str | None, size: int, opened: ExitStack
) -> tuple[str, Iterator[bytes]]:
    """The name of a file, or of the one inside it, and its bytes in pieces of this size."""
    name, file = path.name, opened.enter_context(path.open("rb"))
    stream: Any = file
    if name.lower().endswith(".zip"):
        try:
            archive = opened.enter_context(zipfile.ZipFile(file))
            info = member_of(archive, member if len(archive.infolist()) > 1 else None)
            stream = opened.enter_context(archive.open(info))
        except _BROKEN as error:
            raise _broken(error) from None
        name = PurePosixPath(info.filename).name
    if packer := PACKERS.get(Path(name).suffix.lower()):
        name, stream = Path(name).stem, opened.enter_context(packer(stream))
    if stream is file:
        return name, iter(lambda: file.read(size), b"")
    return name, _bounded(stream, size, path.stat().st_size)


def member_of(archive: zipfile.ZipFile, wanted: str | None) -> zipfile.ZipInfo:
    """The only file in a zip, or the only one whose path holds `wanted`."""
    files = {
        info.filename: info
        for info in archive.infolist()
        if shown([info.filename], "") and not info.is_dir()
    }
    named = [name for name in files if wanted in (name, PurePosixPath(name).name)]
    found = named or [name for name in files if (wanted or "") in name]
    if len(found) != 1:
        asked = f"member={quoted(wanted)} fits {len(found)} files" if wanted else "it needs member="
        raise FeaturekitError(f"{asked}. {choices(wanted or '', files, 'files in it')}")
    info = files[found[0]]
    require_within_limit(info.file_size, info.compress_size)
    return info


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
