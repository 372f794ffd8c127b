"""One file of any format, as a sheet."""

import io
import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import msgspec
import polars as pl

from featurekit.archives import member_of
from featurekit.errors import FeaturekitError
from featurekit.sources.content import as_utf8, unpacked
from featurekit.sources.delimited import read_delimited
from featurekit.sources.sheet import (
    HEADER_LINES,
    Sheet,
    folded,
    header_among,
    of_cells,
    of_frame,
    row_number,
)
from featurekit.sources.source import Options

_BY_SUFFIX = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "feather"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}


def read_file(path: Path, options: Options, wanted: Collection[str] | None) -> Sheet:
    name, content = unpacked(path, options.member)
    suffix = Path(name).suffix.lower()
    format = options.format or _BY_SUFFIX.get(suffix)
    try:
        if format == "parquet":
            return of_frame(pl.scan_parquet(io.BytesIO(content)), wanted, format)
        if format == "feather":
            return of_frame(pl.scan_ipc(io.BytesIO(content)), wanted, format)
        if format == "xlsx":
            return _workbook(content, options, wanted)
        content, encoding = as_utf8(content, options.encoding)
        if format == "jsonl":
            return _json_lines(content, encoding, wanted)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile) as error:
        said = str(error).partition("\n")[0]
        raise FeaturekitError(f"it is not a sound {format} file ({said}).") from None
    if format == "lines" or (
        format is None and suffix == ".txt" and _is_plain(content, options, wanted)
    ):
        return _lines(content, encoding, options, wanted)
    return read_delimited(content, encoding, options, wanted)


def _is_plain(content: bytes, options: Options, wanted: Collection[str] | None) -> bool:
    """Whether a .txt file is one text a line. Excel gives that name to its tables too."""
    if options.separator or options.columns:
        return not options.separator and len(options.columns or ()) == 1
    cells = re.split("[,;\t]", content[:4096].decode(errors="ignore").partition("\n")[0])
    if wanted is None:
        return not all(b"\t" in line for line in content.splitlines()[:HEADER_LINES])
    return len(cells) == 1 or not set(map(folded, cells)) & set(map(folded, wanted))


def _lines(
    content: bytes, encoding: str, options: Options, wanted: Collection[str] | None
) -> Sheet:
    name = options.columns[0] if options.columns else "text"
    lines = pl.Series(name, content.splitlines(), pl.Binary).cast(pl.String)
    frame = of_frame(lines.to_frame(), wanted, "").frame
    return Sheet(frame, [name], None, lambda row: f"line {row + 1}", f"{encoding}, a text a line")


def _json_lines(content: bytes, encoding: str, wanted: Collection[str] | None) -> Sheet:
    lines = {n: line for n, line in enumerate(content.split(b"\n"), 1) if line.strip()}
    try:
        frame = pl.read_ndjson(io.BytesIO(b"\n".join(lines.values())), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        frame = None
    if frame is None or frame.height != len(lines):
        for number, line in lines.items():
            try:
                msgspec.json.decode(line, type=dict)
            except msgspec.DecodeError as error:
                raise FeaturekitError(f"line {number} is not one JSON object ({error}).") from None
        raise FeaturekitError("it has no rows, or a column holds values of clashing types.")
    sheet, numbers = of_frame(frame, wanted, ""), list(lines)
    return Sheet(
        sheet.frame,
        sheet.names,
        None,
        lambda row: f"line {numbers[row]}",
        f"{encoding}, JSON Lines",
    )


def _workbook(content: bytes, options: Options, wanted: Collection[str] | None) -> Sheet:
    import fastexcel

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.endswith(".xml"):
                member_of(archive, name)  # refuses what would unpack too far
    try:
        sheet = fastexcel.read_excel(content).load_sheet(
            options.member or 0, header_row=None, skip_rows=0, dtypes="string"
        )
        cells = sheet.to_polars()
    except fastexcel.FastExcelError as error:
        raise FeaturekitError(f"it cannot be read as a workbook ({error}).") from None
    top = [[cell or "" for cell in row] for row in cells.head(2 * HEADER_LINES).rows()]
    first = 0 if options.columns else header_among({"": top}, wanted)[1] + 1
    names = list(options.columns or top[first - 1])
    return of_cells(
        cells.slice(first),
        names,
        wanted,
        lambda row: row_number(first + row),
        f"sheet {sheet.name}",
    )
