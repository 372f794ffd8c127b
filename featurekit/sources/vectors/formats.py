"""GloVe, fastText and word2vec files, text or binary, as blocks of words and their vectors."""

import codecs
import re
import statistics
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.engines.threads import on_threads, thread_count
from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.vectors.parsers import Fault, parse_lines, parse_records

_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,12})[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_LONGEST_LINE = 1 << 20
_WIDEST = 32_768


class Block(NamedTuple):
    words: pl.Series
    vectors: NDArray[np.float32]


def blocks(chunks: Iterator[bytes]) -> Iterator[Block]:
    """The content of a file, which tells its format. The first chunk must hold a few lines."""
    head = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    if head.startswith(_FASTTEXT_MODEL):
        raise FeaturekitError("it is a whole fastText model. Use the .vec file that comes with it.")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise FeaturekitError("it is in UTF-16, but a file of vectors is in UTF-8. Save it so.")
    if b"\n" not in head and b"\r" in head.rstrip():
        raise FeaturekitError("its lines end with CR alone. Save it with LF or CRLF.")
    header = _HEADER.match(head)
    body = head[header.end() :] if header else head
    width = int(header[2]) if header else _usual_width(body)
    if not 1 <= width <= _WIDEST:
        first = _shown(head.lstrip().partition(b"\n")[0])
        raise FeaturekitError(
            f"expected lines of a word and 1 to {_WIDEST:,} numbers, with spaces between them, but "
            + (f"it starts with {first}." if head.strip() else "it is empty.")
        )
    rest = chain([body], chunks)
    if header and _is_binary(body, width):
        found = _binary(rest, width)
    else:
        found = _text(rest, width, lines_before=header[0].count(b"\n") if header else 0)
    count = 0
    for block in found:
        count += len(block.words)
        yield block
    if header and count != int(header[1]):
        raise FeaturekitError(
            f"line 1 announces {int(header[1]):,} words, but {count:,} follow. Download the file "
            "again, or mend that line if you cut the file yourself."
        )
    if not count:
        raise FeaturekitError("it has no words.")


def _usual_width(head: bytes) -> int:
    """Taken from several lines, so that damage to the first is blamed on the first."""
    lines = filter(bytes.strip, head[:_LONGEST_LINE].split(b"\n", 9)[:9])
    widths = [_numbers_at_end(line) for line in lines]
    return statistics.mode([width for width in widths if width] or [0])


def _numbers_at_end(line: bytes) -> int:
    fields = line.split()[0 if line[:1].isspace() else 1 :]
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def _is_binary(body: bytes, width: int) -> bool:
    """Whether the first word is followed by what no text holds, rather than by its numbers."""
    if _usual_width(body) == width:
        return False
    after_word = body.partition(b" ")[2][: 4 * width + 64].decode(errors="replace")
    return bool(re.search("[\0-\x08\x0e-\x1f\ufffd]", after_word))


def _text(chunks: Iterator[bytes], width: int, lines_before: int) -> Iterator[Block]:
    def parse(data: bytes) -> tuple[Block, int, str | None]:
        # A number takes at least two bytes. Pages that are never written to cost nothing.
        vectors = np.empty((len(data) // (2 * width) + 1, width), np.float32)
        names = np.empty(len(data), np.uint8)
        rows, named, lines, fault, detail = parse_lines(_array(data), names, vectors)
        problem = None
        if fault == Fault.COUNT:
            problem = f"must have a word and {width} numbers, but it has {detail}"
        elif fault == Fault.NUMBER:
            problem = f"has {_shown(data[detail:].split(None, 1)[0])} in place of a finite number"
        return Block(_words(names[:named]), vectors[:rows]), lines, problem

    pieces = _whole_lines(chunks)
    while several := list(islice(pieces, 2 * thread_count())):
        for block, lines, problem in on_threads(parse, several):
            lines_before += lines
            if problem:
                raise FeaturekitError(
                    f"line {lines_before + 1} {problem}. Mend it, or download the file again."
                )
            yield block


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pieces that end with a line break. An endless line is cut, and so proves to be damaged."""
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if end:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
        if len(rest) > _LONGEST_LINE:
            yield rest + b"\n"
            raise FeaturekitError(f"it has a line of more than {_LONGEST_LINE:,} bytes.")
    yield rest + b"\n"


def _binary(chunks: Iterator[bytes], width: int) -> Iterator[Block]:
    data, records = b"", 0
    for chunk in chunks:
        data += chunk
        vectors = np.empty((len(data) // (4 * width) + 1, width), "<f4")
        names = np.empty(len(data), np.uint8)
        rows, named, done, astray = parse_records(_array(data), names, vectors.view(np.uint8))
        finite = np.isfinite(vectors[:rows]).all(axis=1)
        if not finite.all():
            raise _damaged_record(records + int(finite.argmin()), "holds a NaN or an infinity")
        data, records = data[done:], records + rows
        if astray or len(data) > _LONGEST_LINE:
            raise _damaged_record(records, "does not start with a word")
        yield Block(_words(names[:named]), vectors[:rows])
    if data.strip():
        raise _damaged_record(records, "is cut short")


def _damaged_record(before: int, problem: str) -> FeaturekitError:
    return FeaturekitError(f"binary record {before + 1} {problem}. Download the file again.")


def _array(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)


def _words(names: NDArray[np.uint8]) -> pl.Series:
    # Dropping invalid bytes instead would give "caf" the vector of a broken "café".
    return pl.Series([names.tobytes().decode(errors="replace")]).str.split("\n")[0][:-1]  # type: ignore[no-any-return]


def _shown(content: bytes) -> str:
    return quoted(content[:40].decode(errors="replace"))
