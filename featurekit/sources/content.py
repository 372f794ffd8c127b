"""A file's bytes: unpacked within limits, and as UTF-8."""

import codecs
import gzip
import io
import re
import struct
import zipfile
import zlib
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa

from featurekit.archives import member_of, too_large, unpacking_limit
from featurekit.errors import FeaturekitError, quoted

# Among all that chardet knows, a short Western file can pass for almost any Latin code page.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1251", "cp1252"),
    *("cp932", "euc-jp", "koi8-r", "cp866", "gb18030", "big5", "cp949"),
)


def unpacked(path: Path, member: str | None) -> tuple[str, bytes]:
    """The name and the bytes of a file, or of the one inside it."""
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as stream:
                return path.stem, _bounded(stream, path)  # type: ignore[arg-type]
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                info = member_of(archive, member)
                return PurePosixPath(info.filename).name, archive.read(info)
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise FeaturekitError(f"it cannot be unpacked ({error}). Download it again.") from None
    return path.name, path.read_bytes()


def as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8 without a byte order mark, and the name of its encoding."""
    if encoding is None and _is_utf8(content):
        return content.removeprefix(codecs.BOM_UTF8), "utf-8"
    encoding = encoding or _detected(content)
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), encoding.lower()
    except LookupError:
        raise FeaturekitError(f"there is no encoding {quoted(encoding)}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FeaturekitError(
            f"line {line} is not valid {encoding}. "
            "Mend that line, or give fk.read the right encoding=."
        ) from None


def with_line_ends(content: bytes) -> bytes:
    """Text in which every line, the last one too, ends with LF or CRLF."""
    first = re.search(rb"\r{0,2}\n|\r", content)
    end = first[0] if first else b"\n"
    if end == b"\r\r\n":  # as Python's csv module writes on Windows, if it is not told otherwise
        content = content.replace(end, b"\r\n")
    elif end == b"\r" and content.count(b"\r") > content.count(b"\n"):
        content = content.replace(end, b"\n")
    return content if content.endswith(b"\n") else content + (end[-2:-1] + b"\n")


def _is_utf8(content: bytes) -> bool:
    """Arrow checks the bytes where they lie, many times as fast as Python decodes them."""
    buffers = [None, pa.py_buffer(struct.pack("=qq", 0, len(content))), pa.py_buffer(content)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return not _is_wide(content)


def _is_wide(content: bytes) -> bool:
    """Whether a line ends as in UTF-16, whose ASCII would pass for UTF-8."""
    return b"\0\n\0" in content[: 1 << 16]


def _detected(content: bytes) -> str:
    import chardet

    # More than a few lines of plain ASCII would outweigh the lines that tell the encoding.
    lines = enumerate(io.BytesIO(content))
    telling = (line for place, line in lines if place < 4 or not line.isascii())
    sample = content[: 1 << 16] if _is_wide(content) else b"".join(islice(telling, 5000))
    # UTF-8 with a few spoilt bytes would be read whole as some code page, without a word.
    sound = sample.decode(errors="ignore")
    spoilt = len(sample) - len(sound.encode())
    if spoilt * 4 <= len(sample) - spoilt - len(sound.encode("ascii", "ignore")) > 0:
        return "utf-8"
    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise FeaturekitError("it is not text. If it is, give fk.read its encoding=.")
    return found["encoding"]


def _bounded(stream: IO[bytes], path: Path) -> bytes:
    pieces, left = [], unpacking_limit(path.stat().st_size)
    while piece := stream.read(1 << 24):
        pieces.append(piece)
        if (left := left - len(piece)) < 0:
            raise too_large(path.stat().st_size)
    return b"".join(pieces)
