"""A file's bytes: unpacked within limits, and as UTF-8."""

import codecs
import gzip
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.archives import member_of, too_large, unpacking_limit
from featurekit.sources.spill import IN_MEMORY, PIECE, Content, joined, lines_of, pieces_of

# Among all that chardet knows, a short Western file can pass for almost any Latin code page.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1251", "cp1252"),
    *("cp932", "euc-jp", "koi8-r", "cp866", "gb18030", "big5", "cp949"),
)


def unpacked(path: Path, member: str | None) -> tuple[str, Content]:
    """The name and the bytes of a file, or of the one inside it."""
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as stream:
                return path.stem, joined(_bounded(stream, path))  # type: ignore[arg-type]
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                info = member_of(archive, member)
                with archive.open(info) as packed:
                    return PurePosixPath(info.filename).name, joined(_read(packed))
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise FeaturekitError(f"it cannot be unpacked ({error}). Download it again.") from None
    with path.open("rb") as file:
        # One piece is not copied again to be joined.
        is_small = path.stat().st_size <= IN_MEMORY
        return path.name, joined([file.read()] if is_small else _read(file))


def as_utf8(content: Content, encoding: str | None) -> tuple[Content, str]:
    """The text in UTF-8 without a byte order mark, and the name of its encoding."""
    if encoding is None and _is_utf8(content):
        if content.startswith(codecs.BOM_UTF8):
            content = joined([memoryview(content)[len(codecs.BOM_UTF8) :]])
        return content, "utf-8"
    encoding = encoding or _detected(content)
    try:
        "a".encode(encoding)
    except LookupError:
        raise FeaturekitError(f"there is no encoding {quoted(encoding)}.") from None
    return joined(_recoded(content, encoding)), encoding.lower()


def with_line_ends(content: Content) -> Content:
    """Text in which every line, the last one too, ends with LF or CRLF."""
    first = re.search(rb"\r{0,2}\n|\r", content)
    end = first[0] if first else b"\n"
    if end == b"\r\r\n":  # as Python's csv module writes on Windows, if it is not told otherwise
        content = joined(piece.replace(end, b"\r\n") for piece in pieces_of(content, b"\n"))
    elif end == b"\r" and content.count(b"\r") > content.count(b"\n"):
        content = joined(piece.replace(end, b"\n") for piece in pieces_of(content))
    return content if content.endswith(b"\n") else joined([memoryview(content), end[-2:-1] + b"\n"])


def _is_utf8(content: Content) -> bool:
    """Arrow checks the bytes where they lie, many times as fast as Python decodes them."""
    buffers = [None, pa.py_buffer(struct.pack("=qq", 0, len(content))), pa.py_buffer(content)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return not _is_wide(content)


def _is_wide(content: Content) -> bool:
    """Whether a line ends as in UTF-16, whose ASCII would pass for UTF-8."""
    return b"\0\n\0" in content[: 1 << 16]


def _detected(content: Content) -> str:
    import chardet

    # More than a few lines of plain ASCII would outweigh the lines that tell the encoding.
    lines = enumerate(lines_of(content))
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


def _read(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, PIECE), b"")


def _bounded(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    left = unpacking_limit(path.stat().st_size)
    for piece in _read(stream):
        if (left := left - len(piece)) < 0:
            raise too_large(path.stat().st_size)
        yield piece


def _recoded(content: Content, encoding: str) -> Iterator[bytes]:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for place, piece in enumerate(chain(pieces_of(content), [b""])):
            text = decoder.decode(piece, final=not piece)
            line += text.count("\n")
            yield (text if place else text.removeprefix("\ufeff")).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise FeaturekitError(
            f"line {line} is not valid {encoding}. "
            "Mend that line, or give fk.read the right encoding=."
        ) from None
