"""Excel workbooks, read as the text cells that a CSV would have."""

import io
import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.sources.archives import require_within_limit
from featurekit.sources.sheet import HEADER_LINES, Sheet, folded, header_among, of_cells
from featurekit.sources.source import Options

_EARLY = r"^(1899-12|1900-0[12])-\d\d \d\d:\d\d:\d\d"


def read_workbook(content: bytes, options: Options, wanted: Collection[str] | None) -> Sheet:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for info in archive.infolist():
            require_within_limit(info.file_size, info.compress_size)
    try:
        book = fastexcel.read_excel(content)
        visible = (n for n in book.sheet_names if book.load_sheet(n, n_rows=0).visible == "visible")
        sheets = {n: _cells(book, n) for n in ([options.member] if options.member else visible)}
    except fastexcel.FastExcelError as error:
        said = " ".join(str(error).split())
        raise FeaturekitError(f"it cannot be read as a workbook ({said}).") from None
    tops = {
        name: [[cell or "" for cell in row] for row in cells.head(2 * HEADER_LINES).rows()]
        for name, cells in sheets.items()
    }
    # The first sheet that has most of the wanted columns, or else is a table, as no cover sheet is.
    sought = set(map(folded, wanted or ()))
    found = {n: [len(sought & set(map(folded, row))) for row in top] for n, top in tops.items()}
    name = max(tops, key=lambda n: (max(found[n], default=-1), min(sheets[n].shape) > 1))
    first = 0 if options.columns else header_among({name: tops[name]}, wanted)[1] + 1
    names = list(options.columns or tops[name][first - 1])
    if len(names) > sheets[name].width:
        raise FeaturekitError(f"columns= has {len(names)} names for {sheets[name].width} columns.")
    cells = sheets[name].slice(first)
    return of_cells(cells, names, wanted, lambda row: f"row {first + row + 1}", f"sheet {name}")


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    def loaded(dtype: fastexcel.DType) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    texts, numbers = loaded("string"), loaded("float")
    # As text, fastexcel rounds a number to nine decimals.
    texts = texts.with_columns(
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )
    # Excel counts days from 1900, so times and lengths of time come as early dates.
    if early := [text.name for text in texts if text.str.contains(_EARLY).any()]:
        lengths = loaded("duration")
        texts = texts.with_columns(
            pl.when(_is_clock(book, name, texts, column))
            .then(_clock(lengths[column]))
            .fill_null(pl.col(column))
            .alias(column)
            for column in early
        )
    return texts


def _is_clock(book: fastexcel.ExcelReader, name: str, texts: pl.DataFrame, column: str) -> pl.Expr:
    """Only a cell's format tells more than a day from an old date. The first speaks for all."""
    is_time, is_old = (pl.col(column).str.contains(start) for start in ("^1899-", r"^19[0-4]\d-"))
    for row in texts.select(is_old).to_series().arg_true().head(1):
        sample = book.load_sheet(name, header_row=None, skip_rows=row, n_rows=1).to_polars()
        if sample[column].dtype == pl.Duration:
            return is_time | is_old
    return is_time


def _clock(length: pl.Series) -> pl.Series:
    """As Excel writes it in a CSV: 13:05:07, or 30:01:00 for more than a day."""
    hours = length.dt.total_hours().cast(pl.String).str.zfill(2)
    return hours + length.dt.total_milliseconds().cast(pl.Datetime("ms")).dt.strftime(":%M:%S%.f")
