"""CSV and TSV. Arrow parses the values; a slow scan runs only to mend or explain an odd file."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.csv

from featurekit.errors import FeaturekitError
from featurekit.sources.content import as_one_value
from featurekit.sources.sheet import HEADER_LINES, Sheet, header_among, of_cells
from featurekit.sources.source import Options

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_SEPARATOR = "\x1f"
_NEVER_QUOTED = "If the file's texts were never quoted, give fk.read quoted=False."


class Record(NamedTuple):
    line: int
    text: str
    fields: list[str]


@dataclass(frozen=True)
class Body:
    """The rows below the header, and the rules to read them by."""

    content: bytes
    start: int
    first_line: int
    separator: str
    width: int
    named_width: int
    """Up to the last column that has a name."""
    quoted: bool = True

    def records(self) -> Iterator[Record]:
        """The rows that `parse` gives, with their lines."""
        for record in _scan(self.content, self.start, self.first_line, self.separator, self.quoted):
            if self.width == 1 or len(record.fields) > 1 or record.text.strip():
                yield record

    def parse(self) -> pl.DataFrame:
        well_quoted = not self.quoted or self.is_well_quoted()
        if well_quoted and (frame := self.if_regular()) is not None:
            return frame
        mended = "".join(map(self._mended, self.records())).encode()
        return replace(self, content=mended, start=0)._arrow(len(mended) + 1)

    def if_regular(self) -> pl.DataFrame | None:
        try:
            return self._arrow(1 << 22)
        except pa.ArrowInvalid:
            return None

    def is_well_quoted(self) -> bool:
        """Whether each field that opens a quote closes it at its end. Arrow would not mind."""
        if self.content.find(b'"', self.start) < 0:
            return True
        ends = rf"\x{ord(self.separator):02x}\r\n"
        field = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
        whole = pl.Series(as_one_value(self.content, self.start).view(pa.large_string()))
        return bool(whole.str.contains(rf"\A{field}(?:[{ends}]{field})*\z").item())

    def _mended(self, record: Record) -> str:
        """A row with empty fields added or cut at its end, where only those are amiss."""
        text, count = record.text.rstrip("\r\n"), len(record.fields) or 1
        blank = not "".join(record.fields).strip()
        if blank and count != self.width:
            return self.separator * (self.width - 1) + "\n"
        if count > self.width and text.endswith(self.separator * (count - self.width)):
            return text[: self.width - count] + "\n"
        if self.named_width <= count <= self.width:
            return text + self.separator * (self.width - count) + "\n"
        cure = "Quote a text that holds the separator or a line break, or give fk.read separator=."
        raise FeaturekitError(
            f"line {record.line} has {count} fields, but the header has {self.width}. {cure}"
        )

    def _arrow(self, block_bytes: int) -> pl.DataFrame:
        names = [str(place) for place in range(self.width)]
        if self.start >= len(self.content):
            return pl.DataFrame(schema=dict.fromkeys(names, pl.String))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.content).slice(self.start)),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(block_bytes, 1 << 30)),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if self.quoted else False,
                newlines_in_values=self.quoted,
                ignore_empty_lines=self.width > 1,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )
        return pl.DataFrame(table)


def read_delimited(
    content: bytes, encoding: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    # A file converted to Windows line ends has them inside its texts too.
    converted = b"\r\n" in content[: 1 << 16] and content.count(b"\r\n") == content.count(b"\n")
    names, body = _layout(content, options, wanted)
    body = replace(body, quoted=_is_quoted(body) if options.quoted is None else options.quoted)
    frame = body.parse()
    if converted and body.quoted:
        frame = frame.select(pl.all().str.replace_all("\r\n", "\n", literal=True))

    def locate(row: int) -> str:
        return f"line {next(islice(body.records(), row, None)).line}"

    note = f"{encoding}, {_SEPARATORS.get(body.separator, repr(body.separator))}"
    note = f"{encoding}, one column" if body.separator == _NO_SEPARATOR else note
    return of_cells(frame, names, wanted, locate, note + ("" if body.quoted else ", never quoted"))


def _layout(
    content: bytes, options: Options, wanted: Collection[str] | None
) -> tuple[list[str], Body]:
    hint = re.match(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', content)
    start, line = (hint.end(), 2) if hint else (0, 1)
    given = options.separator or (hint[1].decode() if hint else None)
    readings = {
        separator: list(
            islice(
                _scan(content, start, line, separator, options.quoted is not False, strict=False),
                2 * HEADER_LINES,
            )
        )
        for separator in ([given] if given else _SEPARATORS)
    }
    if options.columns:
        names = list(options.columns)
        separator = max(
            readings, key=lambda s: sum(len(r.fields) == len(names) for r in readings[s])
        )
    else:
        rows = {separator: [r.fields for r in records] for separator, records in readings.items()}
        separator, place = header_among(rows, wanted)
        above = "".join(record.text for record in readings[separator][: place + 1])
        start, line = start + len(above.encode()), line + len(re.findall(r"\r\n?|\n", above))
        names = rows[separator][place]
    if len(names) == 1 and not given:
        separator = _NO_SEPARATOR
    named_width = max(place for place, name in enumerate(names) if name.strip()) + 1
    return names, Body(content, start, line, separator, len(names), named_width)


def _is_quoted(body: Body) -> bool:
    """Whether a `"` at the start of a field is CSV's quote, or the first character of a text."""
    if body.content.find(b'"', body.start) < 0:
        return True
    literal = replace(body, quoted=False).if_regular()
    if literal is None:
        return True
    opened = pl.concat([column.filter(column.str.starts_with('"')) for column in literal])
    if opened.is_empty():
        return True
    escaped = opened.str.contains(r'^"(?:[^"]|"")*""(?:[^"]|"")*"$').any()
    plain_tabs = body.separator == "\t" and not escaped and b'"' not in body.content[: body.start]
    if not body.is_well_quoted():
        return not plain_tabs
    standard = body.if_regular()
    if standard is None:
        return not plain_tabs
    if standard.height < literal.height:
        # The lines that a quote would swallow pass for rows, down to their numbers.
        numbered = any(column.str.contains(r"^-?\d+$").all() for column in literal)
        doubt = body.width > 1 and (plain_tabs or numbered)
    else:
        doubt = plain_tabs and (opened != '""').any()
    if doubt:
        line = next(
            r.line
            for r in replace(body, quoted=False).records()
            if any(f.startswith('"') and f != '""' for f in r.fields)
        )
        raise FeaturekitError(
            f'a text on line {line} begins with ", and the file reads in two ways: with that as '
            f"CSV's quote, or as part of the text. {_NEVER_QUOTED} Otherwise give it quoted=True."
        )
    return True


def _scan(
    content: bytes, start: int, line: int, separator: str, quoted: bool, strict: bool = True
) -> Iterator[Record]:
    stream = io.BytesIO(content)
    stream.seek(start)
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for text in io.TextIOWrapper(stream, "utf-8", newline=""):
            taken.append(text)
            yield text

    csv.field_size_limit(2**31 - 1)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    try:
        for fields in csv.reader(lines(), delimiter=separator, quoting=quoting, strict=strict):
            yield Record(line, "".join(taken), fields)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise FeaturekitError(
            f"line {line} opens a quote that is not closed at the end of its field. Close it, and "
            f'write a quote inside quoted text as "". {_NEVER_QUOTED}'
        ) from None
