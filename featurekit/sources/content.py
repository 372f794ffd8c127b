"""A file's bytes: unpacked, and as UTF-8."""

import codecs
import operator
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.archives import unpacked_pieces
from featurekit.sources.spill import IN_MEMORY, PIECE, Content, joined, lines_of, pieces_of

# English with a few marks reads as well in these as in cp1252, which is far more common.
_RARE = ("iso8859-15", "mac-roman", "cp850")
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{part}" for part in (2, 5, 6, 7, 8, 13)),
    *("euc-jp", "koi8-r", "koi8-u", "gb18030", "big5", *_RARE),
)
_SURE = 0.05


def unpacked(path: Path, member: str | None) -> tuple[str, Content]:
    """The name and the bytes of a file, or of the one inside it."""
    # A file that is read as one piece is not copied again to be joined.
    size = length if PIECE < (length := path.stat().st_size) <= IN_MEMORY else PIECE
    with ExitStack() as opened:
        name, pieces = unpacked_pieces(path, member, size, opened)
        return name, joined(pieces)


def as_utf8(content: Content, encoding: str | None) -> tuple[Content, str]:
    """The text in UTF-8 without a byte order mark, and the name of its encoding."""
    if encoding is None and _is_utf8(content):
        if content.startswith(codecs.BOM_UTF8):
            content = joined([memoryview(content)[len(codecs.BOM_UTF8) :]])
        return content, "utf-8"
    encoding = encoding or detected(content)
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


def detected(content: Content) -> str:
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
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample),
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    if not (named := {name: guess for guess in guesses if (name := guess["encoding"])}):
        raise FeaturekitError(
            "it is not text. Give fk.read its format=, or save it as CSV, xlsx or parquet. For a "
            "database, use fk.query. If it is text after all, give fk.read its encoding=."
        )
    return _clear_winner(named, sample)


def _clear_winner(guesses: Mapping[str, Any], sample: bytes) -> str:
    """The best encoding, unless one that is nearly as good reads much of the text otherwise."""
    merits = {n: guess["confidence"] * (0.95 if n in _RARE else 1) for n, guess in guesses.items()}
    marks = {name: re.sub(r"[\0-\x7f]+", "", sample.decode(name, "replace")) for name in merits}
    # No text has these control characters, which is how an ISO page reads Windows' punctuation.
    likely = [name for name in merits if not re.search(r"[\x80-\x9f]", marks[name])] or [*merits]
    best, *others = sorted(likely, key=merits.__getitem__, reverse=True)
    for other in others:
        # English owes its merit to ASCII, and so says little against another language's letters.
        lead = 1.2 if guesses[best]["language"] == "en" != guesses[other]["language"] else 1.03
        differing = sum(map(operator.ne, marks[best], marks[other]))
        least = max(merits[other] * lead, 0 if best == "cp1252" else _SURE)
        if merits[best] < least and differing * 4 > len(marks[best]):
            words = ([w.decode(n, "ignore") for n in (best, other)] for w in sample.split())
            ours, theirs = next((pair for pair in words if pair[0] != pair[1]), ["", ""])
            raise FeaturekitError(
                f"it is not UTF-8, and its encoding cannot be told: it reads {quoted(ours[:40])} "
                f"in {best}, and {quoted(theirs[:40])} in {other}. Give fk.read its encoding=."
            )
    return best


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
