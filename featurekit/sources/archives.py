"""Packed files: which member is meant, and how far one may unpack."""

import zipfile
from pathlib import PurePosixPath

from featurekit.errors import FeaturekitError, choices, quoted

_ALWAYS_ALLOWED = 512 << 20
_LARGEST = 32 << 30
_HIGHEST_RATIO = 200


def unpacking_limit(packed: int) -> int:
    return min(_LARGEST, max(_ALWAYS_ALLOWED, packed * _HIGHEST_RATIO))


def too_large(packed: int) -> FeaturekitError:
    return FeaturekitError(
        f"it unpacks to more than the limit of {unpacking_limit(packed) >> 20:,} MiB for a packed "
        "file of its size. If you trust it, unpack it yourself."
    )


def member_of(archive: zipfile.ZipFile, wanted: str | None) -> zipfile.ZipInfo:
    """The only file in a zip, or the only one whose path holds `wanted`."""
    files = {
        info.filename: info
        for info in archive.infolist()
        if not (
            info.is_dir()
            or info.filename.startswith("__MACOSX/")
            or PurePosixPath(info.filename).name.startswith(".")
        )
    }
    named = [name for name in files if wanted in (name, PurePosixPath(name).name)]
    found = named or [name for name in files if (wanted or "") in name]
    if len(found) != 1:
        asked = f"member={quoted(wanted)} fits {len(found)} files" if wanted else "it needs member="
        raise FeaturekitError(f"{asked}. {choices(wanted or '', files, 'files in it')}")
    info = files[found[0]]
    if info.file_size > unpacking_limit(info.compress_size):
        raise too_large(info.compress_size)
    return info
