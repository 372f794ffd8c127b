"""One file of any format, as a sheet."""

import re
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.sources.content import as_utf8, unpacked, with_line_ends
from featurekit.sources.csv.delimited import read_delimited
from featurekit.sources.sheet import HEADER_LINES, Sheet, folded, of_frame
from featurekit.sources.source import Options
from featurekit.sources.spill import Content, Mapped, for_polars, joined, lines_of

_BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "feather"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}


def read_file(path: Path, options: Options, wanted: Collection[str] | None) -> Sheet:
    sheet = _read(path, options, wanted)
    # Only messages need the file's bytes again, so they are not kept for that.
    return replace(sheet, locate=lambda row: _read(path, options, wanted).locate(row))


def _read(path: Path, options: Options, wanted: Collection[str] | None) -> Sheet:
    name, content = unpacked(path, options.member)
    suffix = Path(name).suffix.lower()
    format = options.format or _BY_SUFFIX.get(suffix)
    try:
        if format == "parquet":
            return _scanned(pl.scan_parquet, content, wanted, format)
        if format == "feather":
            return _scanned(pl.scan_ipc, content, wanted, format)
        if format == "xlsx":
            from featurekit.sources.workbook import read_workbook

            return read_workbook(content[:], options, wanted)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, OSError) as error:
        said = str(error).partition("\n")[0]
        raise FeaturekitError(f"it is not a sound {format} file ({said}).") from None
    content, encoding = as_utf8(content, options.encoding)
    content = with_line_ends(content)
    if format == "jsonl":
        return _json_lines(content, encoding, wanted)
    if format == "lines" or (
        not format and suffix == ".txt" and _is_plain(content, options, wanted)
    ):
        return _lines(content, encoding, options, wanted)
    return read_delimited(content, encoding, suffix, options, wanted)


def _scanned(
    scan: Callable[[Any], pl.LazyFrame], content: Content, wanted: Collection[str] | None, note: str
) -> Sheet:
    return of_frame(scan(for_polars(content)), wanted, note, isinstance(content, Mapped))


def _is_plain(content: Content, options: Options, wanted: Collection[str] | None) -> bool:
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


def _lines(
    content: Content, encoding: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    name = options.columns[0] if options.columns else "text"
    # polars would take content that begins with "x^" for a zlib stream.
    shielded = joined([b"\n", memoryview(content)])
    sheet = _scanned(
        lambda file: pl.scan_lines(file, name=name).slice(1),
        shielded,
        wanted,
        f"{encoding}, a text a line",
    )
    return replace(sheet, locate=lambda row: f"line {row + 1}")


def _json_lines(content: Content, encoding: str, wanted: Collection[str] | None) -> Sheet:
    def filled() -> list[tuple[int, bytes]]:
        return [(n, line) for n, line in enumerate(lines_of(content), 1) if line.strip()]

    try:
        if re.match(rb"\s*\[\s*{", content):
            records = pl.read_json(content[:], infer_schema_length=None)
            return of_frame(records, wanted, f"{encoding}, a JSON array")
        scan = partial(pl.scan_ndjson, infer_schema_length=None)
        sheet = _scanned(scan, content, wanted, f"{encoding}, JSON Lines")
    except pl.exceptions.PolarsError:
        for number, line in filled():
            try:
                msgspec.json.decode(line, type=dict)
            except msgspec.DecodeError as error:
                raise FeaturekitError(
                    f"line {number} is not one JSON object ({error}). JSON Lines has a whole "
                    "object on each line, as pandas writes with orient='records', lines=True."
                ) from None
        raise FeaturekitError("it has no rows, or a column has values of clashing types.") from None
    return replace(sheet, locate=lambda row: f"line {filled()[row][0]}")
