"""One file of any format, as a sheet."""

import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.sources import lines
from featurekit.sources.archives import PACKERS
from featurekit.sources.content import as_utf8, unpacked, with_line_ends
from featurekit.sources.csv.delimited import read_delimited
from featurekit.sources.sheet import Sheet, of_frame
from featurekit.sources.source import Options
from featurekit.sources.spill import Content, Mapped, for_polars

_BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "feather"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
_TABLES = tuple(
    suffix + packing
    for suffix in (*_BY_SUFFIX, ".csv", ".tsv")
    for packing in ("", ".zip", *PACKERS)
)


def is_table(name: str) -> bool:
    return name.lower().endswith(_TABLES)


def read_file(path: Path, options: Options, wanted: Collection[str] | None) -> Sheet:
    sheet = _read(path, options, wanted)
    # Only messages need the file's bytes again, so they are not kept for that.
    return replace(sheet, locate=lambda row: _read(path, options, wanted).locate(row))


def _read(path: Path, options: Options, wanted: Collection[str] | None) -> Sheet:
    name, content = unpacked(path, options.member)
    suffix = Path(name).suffix.lower()
    # Hive, and many web addresses, give a parquet file no ending.
    is_parquet = content.startswith(b"PAR1") and content.endswith(b"PAR1")
    format = options.format or _BY_SUFFIX.get(suffix, "parquet" if is_parquet else None)
    try:
        if format in ("parquet", "feather"):
            return of_frame(_scanned(content, format), wanted, format, isinstance(content, Mapped))
        if format == "xlsx":
            from featurekit.sources.workbook import read_workbook

            return read_workbook(content[:], options, wanted)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, OSError) as error:
        said = str(error).partition("\n")[0]
        raise FeaturekitError(f"it is not a sound {format} file ({said}).") from None
    content, encoding = as_utf8(content, options.encoding)
    content = with_line_ends(content)
    is_json = suffix not in (".csv", ".tsv", ".txt") and content.startswith(b'{"')
    if format == "jsonl" or (is_json and not format):
        from featurekit.sources.json_rows import read_json

        return read_json(content, encoding, wanted)
    is_told = format or options.separator or options.columns
    if format == "fasttext" or (not is_told and lines.is_fasttext(content)):
        return lines.read_fasttext(content, encoding, options, wanted)
    if format == "lines" or (
        not format and suffix == ".txt" and lines.is_plain(content, options, wanted)
    ):
        return lines.read_lines(content, encoding, options, wanted)
    try:
        return read_delimited(content, encoding, suffix, options, wanted)
    except FeaturekitError:
        if options.separator != " " or not options.columns or options.quoted:
            raise
    return lines.read_spaced(content, encoding, options.columns, wanted)


def _scanned(content: Content, format: str) -> pl.LazyFrame:
    if format == "parquet":
        return pl.scan_parquet(for_polars(content))
    if content.startswith(b"\xff\xff\xff\xff"):  # Arrow's stream, as Hugging Face saves it
        return pl.read_ipc_stream(for_polars(content)).lazy()
    return pl.scan_ipc(for_polars(content))
