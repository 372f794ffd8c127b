"""CSV and TSV: finding the header and the separator, and whether texts are quoted."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.csv.body import Body, Cells
from featurekit.sources.csv.quotes import MASKS, NEVER_QUOTED, Quotes, line_at, masked
from featurekit.sources.sheet import HEADER_LINES, Sheet, header_among, is_header, of_cells
from featurekit.sources.source import Options
from featurekit.sources.spill import Content, Mapped, collected, lines_of

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_NO_SEPARATOR = "\x1f"
_ESCAPED = r'^"[^"]*(?:""[^"]*)+"$'
_QUOTATION_AND_MORE = r'^"[^"]+"[^"]*[^"\s]\s*$'


def read_delimited(
    content: Content, encoding: str, suffix: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    names, body = _layout(content, suffix, options, wanted)
    notes = [encoding, _SEPARATORS.get(body.separator, repr(body.separator))]
    notes = notes if body.width > 1 else [encoding, "one column"]
    if (header_line := line_at(content, body.start) - 1) > 1:
        notes.append(f"header on line {header_line}")
    quotes = Quotes(content, body.start, body.separator)
    if (
        is_escaped := quotes.are_escaped(options.quoted)
        if options.escaped is None
        else options.escaped
    ):
        body = replace(body, content=masked(content, body.start, body.separator))
        quotes = Quotes(body.content, body.start, body.separator)
        notes.append("backslashes as escapes")
    if options.quoted is False or not len(quotes.opening):
        cells = body.parse()
    else:
        literal = None if options.quoted or is_escaped else _if_never_quoted(body, quotes)
        if literal:
            notes.append("never quoted")
        else:
            body = replace(body, content=quotes.standardised(), quoted=True)
        cells = literal or body.parse()
    frame, records = cells.frame, cells.records
    # A file converted to Windows line ends has them inside its texts too.
    if body.quoted and content.endswith(b"\r\n") and not re.search(rb"\n(?<!\r\n)", content):
        unix = frame.lazy().select(pl.all().str.replace_all("\r\n", "\n", literal=True))
        frame = collected(unix, isinstance(content, Mapped))
    if is_escaped:
        restored = pl.all().str.replace_many(list(MASKS), ["\\", '"', body.separator])
        frame = collected(frame.lazy().select(restored), isinstance(content, Mapped))

    def locate(row: int) -> str:
        return f"line {body.line_of(row if records is None else records[row])}"

    names = names[: body.width]
    if frame.width > body.width:
        names += [f"Unnamed: {place}" for place in range(body.width, frame.width)]
        notes.append(f"unnamed columns hold text, from {quoted(names[body.width])} on")
    return of_cells(frame, names, wanted, locate, ", ".join(notes))


def _layout(
    content: Content, suffix: str, options: Options, wanted: Collection[str] | None
) -> tuple[list[str], Body]:
    hint = re.match(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', content)
    start = hint.end() if hint else 0
    given = options.separator or (hint[1].decode() if hint else None)
    readings, ends = {}, {}
    for separator in [given] if given else _SEPARATORS:
        readings[separator], ends[separator] = _top(content, start, separator, options.quoted)
    if options.columns:
        names = list(options.columns)
        separator = max(readings, key=lambda s: sum(_fits(row, len(names)) for row in readings[s]))
        rows = max(readings.values(), key=lambda rows: len(rows[0]) if rows else 0)
        if len(names) > 1 and rows and not any(_fits(r, len(names)) for r in readings[separator]):
            raise FeaturekitError(
                f"columns= has {len(names)} names, but the first line has {len(rows[0])} fields."
            )
        below = int(any(is_header(row, names) for row in readings[separator][:1]))
    else:
        separator, place = header_among(readings, wanted)
        names, below = readings[separator][place], place + 1
    start = ends[separator][below]
    width = max(place for place, name in enumerate(names, 1) if name.strip())
    # Where most rows end in spare separators, those are empty columns, and no part of a text.
    widths = Counter(len(row) for row in readings[separator][below:] if _fits(row, width))
    usual = max(widths, key=lambda count: (widths[count], -count), default=0)
    padding = max(len(names), usual if len(names) > 1 else 1) - width
    if len(names) == 1 and not given:
        separator = "\t" if suffix == ".tsv" else _NO_SEPARATOR
    return names, Body(content, start, separator, width, padding, len(names) - width)


def _fits(row: list[str], width: int) -> bool:
    return len(row) >= width and any(row) and not any(row[width:])


def _top(
    content: Content, start: int, separator: str, is_quoted: bool | None
) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the byte at which each begins and the last ends."""
    read = start

    def lines() -> Iterator[str]:
        nonlocal read
        for line in lines_of(content, start):
            read += len(line)
            # The csv module would end a row at a carriage return.
            yield line.rstrip(b"\r\n").replace(b"\r", b" ").decode() + "\n"

    reader = csv.reader(
        lines(),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_quoted is False else csv.QUOTE_MINIMAL,
    )
    rows, bounds = [], [start]
    with suppress(csv.Error):  # A text too long for the csv module ends the sample.
        for row in islice(reader, 2 * HEADER_LINES):
            rows.append(row)
            bounds.append(read)
    return rows, bounds


def _if_never_quoted(body: Body, quotes: Quotes) -> Cells | None:
    """The cells, if a `"` that begins a field is the first character of a text, and not CSV's."""
    header = body.content[body.content.rfind(b"\n", 0, max(body.start - 1, 0)) + 1 : body.start]
    if header.endswith((b'"\n', b'"\r\n')) or not (literal := body.if_regular()):
        return None
    opened = pl.concat([column.filter(column.str.starts_with('"')) for column in literal.frame])
    is_escaped = opened.str.contains(_ESCAPED).any()
    plain_tabs = body.separator == "\t" and not is_escaped
    if not quotes.are_standard:
        goes_on = not is_escaped and opened.str.contains(_QUOTATION_AND_MORE).any()
        if plain_tabs or goes_on:
            return literal
    standard = replace(body, content=quotes.standardised(), quoted=True).if_regular()
    if standard is None:
        return literal if plain_tabs else None
    if standard.frame.height < literal.frame.height:
        # The lines that a quote would swallow pass for rows, down to their numbers.
        numbered = any(column.str.contains(r"^-?\d+$").all() for column in literal.frame)
        doubt = plain_tabs or (body.width > 1 and numbered)
    else:
        doubt = plain_tabs and (opened != '""').any()
    if doubt:
        texts = (at for at in quotes.opening if body.content[at : at + 2] != b'""')
        first = next(texts, quotes.opening[0])
        raise FeaturekitError(
            f'a text on line {line_at(body.content, first)} begins with ", and the file reads in '
            f"two ways: with that as CSV's quote, or as part of the text. {NEVER_QUOTED} "
            "Otherwise give it quoted=True."
        )
    return None
