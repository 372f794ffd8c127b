"""Excel workbooks, read as the text cells that a CSV would have."""

import io
import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.sources.archives import member_of
from featurekit.sources.sheet import HEADER_LINES, Sheet, folded, header_among, of_cells
from featurekit.sources.source import Options


def read_workbook(content: bytes, options: Options, wanted: Collection[str] | None) -> Sheet:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.endswith(".xml"):
                member_of(archive, name)  # refuses what would unpack too far
    try:
        book = fastexcel.read_excel(content)
        sheets = {
            name: _cells(book, name)
            for name in ([options.member] if options.member else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        said = " ".join(str(error).split())
        raise FeaturekitError(f"it cannot be read as a workbook ({said}).") from None
    tops = {
        name: [[cell or "" for cell in row] for row in cells.head(2 * HEADER_LINES).rows()]
        for name, cells in sheets.items()
    }
    # The first sheet that has most of the wanted columns, which a cover sheet has not.
    sought = set(map(folded, wanted or ()))
    name = max(
        tops,
        key=lambda n: max((len(sought & set(map(folded, row))) for row in tops[n]), default=-1),
    )
    first = 0 if options.columns else header_among({name: tops[name]}, wanted)[1] + 1
    names = list(options.columns or tops[name][first - 1])
    if len(names) > sheets[name].width:
        raise FeaturekitError(f"columns= has {len(names)} names for {sheets[name].width} columns.")
    cells = sheets[name].slice(first)
    return of_cells(cells, names, wanted, lambda row: f"row {first + row + 1}", f"sheet {name}")


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # As text, fastexcel rounds a number to nine decimals.
    return texts.with_columns(
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )
