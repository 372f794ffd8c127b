"""The rows of a CSV file below its header. polars parses them, and would let a short row pass."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.errors import FeaturekitError
from featurekit.sources.csv.quotes import line_at, places
from featurekit.sources.prose import is_prose
from featurekit.sources.spill import Content, Mapped, collected, for_polars, joined

_TOP = 1 << 16


@dataclass(frozen=True)
class Cells:
    frame: pl.DataFrame
    records: pl.Series | None = None
    """Which record each row is, if blank lines were left out."""


@dataclass(frozen=True)
class Body:
    """The content ends with a line break. If `quoted`, all its quotes are CSV's own."""

    content: Content
    start: int
    separator: str
    width: int
    """The columns, up to the last that has a name."""
    padding: int
    """How many empty columns may follow them."""
    unnamed: int
    """How many of those the header has too. They are kept if any holds text."""
    quoted: bool = False

    def parse(self) -> Cells:
        frame = None
        # polars makes a column for each field of the first row, even if there are millions.
        if self.content.find(b"\n", self.start, self.start + _TOP) >= 0:
            with suppress(pl.exceptions.PolarsError):
                frame = self._fields(truncate=False)
                if not self.padding and not frame.to_series(-1).has_nulls():
                    return Cells(frame)
        counts = self._census[1]
        blank = (counts < self.width) | (counts > self.width + self.padding)
        self._require_blank(blank)
        frame = self._fields(truncate=True) if frame is None else frame
        filled = [c.str.strip_chars().fill_null("") != "" for c in frame[:, self.width :]]
        spilt = pl.select(pl.any_horizontal(False, *filled[: self.unnamed])).to_series()
        is_kept = spilt.any() and not _is_shifted(frame.to_series(self.width - 1), spilt)
        width = self.width + self.unnamed * is_kept
        for cells in filled[width - self.width :]:
            self._require_blank(cells.to_numpy())
        kept = pl.Series(~blank)
        return Cells(frame[:, :width].filter(kept), kept.arg_true())

    def if_regular(self) -> Cells | None:
        top = self.content.find(b"\n", self.start + _TOP) + 1
        try:
            if top and not self.quoted:  # Most files that are not regular show it at once.
                replace(self, content=self.content[:top]).parse()
            return self.parse()
        except FeaturekitError:
            return None

    def line_of(self, record: int) -> int:
        return line_at(self.content, self._census[0][record - 1] + 1 if record else self.start)

    def _fields(self, truncate: bool) -> pl.DataFrame:
        # polars would take content that begins with "x^" for a zlib stream.
        shield = b"\n" if self.content.startswith(b"x^") else b""
        content = joined([shield, memoryview(self.content)]) if shield else self.content
        fields = pl.scan_csv(
            for_polars(content),
            has_header=False,
            skip_lines=len(shield) + self.content.count(b"\n", 0, self.start),
            separator=self.separator,
            quote_char='"' if self.quoted else None,
            schema=dict.fromkeys(map(str, range(self.width + self.padding)), pl.String),
            truncate_ragged_lines=truncate,
            missing_columns="insert",
            extra_columns="ignore" if truncate else "raise",
            raise_if_empty=False,
        )
        return collected(fields, isinstance(content, Mapped))

    def _require_blank(self, misfits: NDArray[np.bool_]) -> None:
        ends, counts = self._census
        for record in map(int, np.flatnonzero(misfits)):
            text = self.content[ends[record - 1] + 1 if record else self.start : ends[record]]
            if text.strip(b" \t\r" + self.separator.encode()):
                raise FeaturekitError(
                    f"line {self.line_of(record)} has {counts[record]} "
                    f"field{'s' * int(counts[record] > 1)}, but the header has {self.width}. Put "
                    "quotes around a text that holds the separator or a line break, add a field "
                    "that is missing, or give fk.read the right separator=."
                )

    @cached_property
    def _census(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each record ends, and how many fields it has."""
        marks = places(self.content, self.start, self.separator + "\n" + '"' * self.quoted)
        kinds = np.frombuffer(self.content, np.uint8)[marks]
        is_quote = kinds == ord('"')
        outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
        ends = np.flatnonzero(kinds[outside] == ord("\n"))
        return marks[outside][ends], np.diff(ends, prepend=-1)


def _is_shifted(last: pl.Series, spilt: pl.Series) -> bool:
    """Whether a bare separator pushed a piece of a text into the last named column, a label's."""
    if is_prose(last):
        return False
    own = last.filter(spilt)
    is_usual = own.is_in(last.filter(~spilt).implode())
    return not (is_usual | own.cast(pl.Float64, strict=False).is_not_null()).all()
