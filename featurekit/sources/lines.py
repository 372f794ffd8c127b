"""Files with a text on each line: alone, after a label and a space, or with fastText's labels."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.sources.sheet import HEADER_LINES, Sheet, folded, is_header, of_cells, of_frame
from featurekit.sources.source import Options
from featurekit.sources.spill import Content, Mapped, collected, for_polars, joined, lines_of

_LABEL = r"(?:^|\s+)__label__([^\s,]+),?"


def is_plain(content: Content, options: Options, wanted: Collection[str] | None) -> bool:
    """Whether a .txt file is one text a line. Excel gives that name to its tables too."""
    if options.separator or options.columns:
        return not options.separator and len(options.columns or ()) == 1
    top = [line.decode() for line in islice(lines_of(content), HEADER_LINES)]
    if wanted is None:
        return not all("\t" in line for line in top if line.strip())
    sought = set(map(folded, wanted))
    rows = [[folded(cell).strip('"') for cell in re.split("[,;\t]", line)] for line in top]
    has_header = len(rows[0]) > 1 and sought & set(rows[0])
    return "text" in sought and not has_header and all(len(sought & set(r)) < 2 for r in rows)


def is_fasttext(content: Content) -> bool:
    return bool(re.match(rb"\s*(?:[^\n]*[ \t])?__label__", content))


def read_lines(
    content: Content, encoding: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    rows = _lines(content).rename({"line": options.columns[0] if options.columns else "text"})
    sheet = of_frame(rows, wanted, f"{encoding}, a text a line", isinstance(content, Mapped))
    return replace(sheet, locate=_line)


def read_spaced(
    content: Content, encoding: str, names: Sequence[str], wanted: Collection[str] | None
) -> Sheet:
    """The last column has the rest of the line, with its spaces."""
    first = int(is_header(next(lines_of(content)).decode().split(), names))
    fields = pl.col("line").str.splitn(" ", len(names)).struct.unnest()
    cells = collected(_lines(content).slice(first).select(fields), isinstance(content, Mapped))
    note = f"{encoding}, spaces"
    return of_cells(cells, list(names), wanted, lambda row: _line(row + first), note)


def read_fasttext(
    content: Content, encoding: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    """If any line has several labels, every row has a list of them."""
    names, line = options.columns or ("label", "text"), pl.col("line")
    if len(names) != 2:
        raise FeaturekitError("fastText's lines have two columns=: the label, and the text.")
    label = pl.element().str.extract(_LABEL)
    rows = _lines(content).select(
        label=line.str.extract_all(_LABEL).list.eval(label),
        text=line.str.replace_all(_LABEL, "").str.strip_chars(),
    )
    cells = collected(rows, isinstance(content, Mapped))
    firsts = cells.with_columns(pl.col("label").list.first())
    sheet = of_cells(firsts, list(names), wanted, _line, f"{encoding}, fastText's lines")
    if (cells["label"].list.len() > 1).any():
        lists = of_frame(cells.rename(dict(zip(cells.columns, names, strict=True))), wanted, "")
        return replace(sheet, frame=lists.frame, untyped=frozenset())
    return sheet


def _lines(content: Content) -> pl.LazyFrame:
    # polars would take content that begins with "x^" for a zlib stream.
    shielded = joined([b"\n", memoryview(content)])
    lines = pl.scan_lines(for_polars(shielded), name="line").slice(1)
    return collected(lines, isinstance(shielded, Mapped)).lazy()


def _line(row: int) -> str:
    return f"line {row + 1}"
