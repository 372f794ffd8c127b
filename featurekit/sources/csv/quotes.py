"""The quotes of a CSV file. polars takes each one for CSV's own, and loses text where it is not."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError
from featurekit.sources.spill import Content, joined, pieces_of

NEVER_QUOTED = "If the file's texts were never quoted, give fk.read quoted=False."
MASKS = "\ufdd0\ufdd1\ufdd2"
"""What stands in for an escaped backslash, quote and separator. Unicode keeps them out of texts."""
_PIECE = 1 << 18


def places(content: Content, start: int, characters: str) -> NDArray[np.intp]:
    """Where these ASCII characters stand, from `start` on."""
    codes = np.frombuffer(content, np.uint8)
    found = [np.empty(0, np.intp)]
    for at in range(start, len(codes), _PIECE):  # A piece stays in the processor's cache.
        piece = codes[at : at + _PIECE]
        hits = piece == ord(characters[0])
        for character in characters[1:]:
            hits |= piece == ord(character)
        found.append(np.flatnonzero(hits) + at)
    return np.concatenate(found)


class Quotes:
    """Those from `start` on, in content that ends with a line break."""

    def __init__(self, content: Content, start: int, separator: str) -> None:
        self._content, self._start, self._separator = content, start, separator.encode()
        codes, at = np.frombuffer(content, np.uint8), places(content, start, '"')
        edges = [ord(separator), ord("\n")]
        before, after = codes[at - 1], codes[at + 1]
        after[(after == ord("\r")) & (codes.take(at + 2, mode="clip") == ord("\n"))] = ord("\n")
        self.opening = at[np.isin(before, edges)]
        """The places of those that begin a field, if no field is quoted."""
        # In turn they open and close. An escaped quote closes, and opens again at once.
        self.are_standard = bool(
            len(at) % 2 == 0
            and np.isin(before[::2], [*edges, ord('"')]).all()
            and np.isin(after[1::2], [*edges, ord('"')]).all()
        )

    def are_escaped(self, quoted: bool | None) -> bool:
        """Whether the quotes pair up only when those after a backslash are set aside."""
        if quoted is False or self.are_standard or self._content.find(b'\\"') < 0:
            return False
        separator = self._separator.decode()
        rest = Quotes(masked(self._content, self._start, separator), self._start, separator)
        return rest.are_standard and len(rest.opening) > 0

    def standardised(self) -> Content:
        """The content, with quotes put around each unquoted text that has one in its middle."""
        return self._content if self.are_standard else joined(self._standard_pieces())

    def _standard_pieces(self) -> Iterator[bytes | memoryview]:
        content, separator = self._content, self._separator
        edge = re.escape(separator) + rb"\n"
        rest_of_quoted = rb'(?<![^%b]")(?:[^"]++|"")*+"(?=[%b]|\r\n)' % (edge, edge)
        pattern = re.compile(rb'"(?:%b|((?:[^%b\r]++|\r(?!\n))*+))' % (rest_of_quoted, edge))
        view, done = memoryview(content), 0
        for stray in pattern.finditer(content, self._start):
            if stray[1] is None:
                continue
            line = content.rfind(b"\n", 0, stray.start())
            begin = max(line, content.rfind(separator, line + 1, stray.start())) + 1
            if begin == stray.start():
                raise FeaturekitError(
                    f"line {line_at(content, begin)} opens a quote that is not closed at the end "
                    f'of its field. Close it, and write a quote inside it as "". {NEVER_QUOTED}'
                )
            text = content[begin : stray.end()]
            yield view[done:begin]
            yield b'"%b"' % text.replace(b'"', b'""')
            done = stray.end()
        yield view[done:]


def masked(content: Content, start: int, separator: str) -> Content:
    """The content, with a mask in place of each escape from `start` on."""

    def mask(piece: bytes) -> bytes:
        for escaped, stand_in in zip(f'\\"{separator}', MASKS, strict=True):
            piece = piece.replace(f"\\{escaped}".encode(), stand_in.encode())
        return piece

    return joined(chain([content[:start]], map(mask, pieces_of(content, b"\n", start))))


def line_at(content: Content, place: int) -> int:
    return content.count(b"\n", 0, place) + 1
