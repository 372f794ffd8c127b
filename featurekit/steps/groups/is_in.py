"""IsIn: whether a value stands in an outside list."""

from collections.abc import Callable, Collection

import polars as pl

from featurekit.core.files import File
from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError, choices
from featurekit.sources.source import Source, as_source, read
from featurekit.sources.table import read_table


class IsIn(Step):
    """True if the value is listed, compared as text. For lists of tokens: how many are listed.

    among: an `fk.read` source, a frame, an `fk.file` with an item on each line, or the items.
    column: which column of a source or frame holds the items, if it has several.
    clean: applied to the values and the items alike, such as `text.normalize`.
    """

    value: Input
    among: Source | File | pl.DataFrame | Collection[object]
    column: str | None = None
    clean: Callable[[pl.Expr], pl.Expr] | None = None

    def __post_init__(self) -> None:
        is_list = isinstance(self.among, Source | File | Collection | pl.DataFrame | pl.Series)
        if isinstance(self.among, str) or not is_list:
            raise FeaturekitError(
                'fk.IsIn takes the items, a frame or a file, as in fk.read("known.csv"), '
                f"but got a {type(self.among).__name__}.",
                self.site,
            )

    def fit(self, rows: Rows) -> State:
        items = self._items(rows).cast(pl.String).to_frame("item")
        cleaned = items.select(self._cleaned(pl.col("item"))).to_series()
        return {"items": cleaned.filter(cleaned != "").unique().sort()}

    def transform(self, rows: Rows, state: State) -> pl.Series:
        values, items = rows["value"].to_frame(), state["items"].implode()
        if values.dtypes[0] == pl.List:
            listed = self._cleaned(pl.element().cast(pl.String)).is_in(items)
            return values.select(pl.col("value").list.eval(listed).list.sum().fill_null(0))["value"]
        listed = self._cleaned(pl.col("value").cast(pl.String)).is_in(items)
        return values.select(listed.fill_null(False)).to_series()

    def _cleaned(self, values: pl.Expr) -> pl.Expr:
        return self.clean(values) if self.clean else values

    def _items(self, rows: Rows) -> pl.Series:
        among = read(self.among, format="lines") if isinstance(self.among, File) else self.among
        if not (isinstance(among, Source) or hasattr(among, "columns")):
            return pl.Series(list(among), strict=False)
        wanted = [self.column] if self.column else None
        table = read_table(as_source(among), rows.folder, wanted)
        if table.frame.width != 1:
            known = choices(self.column or "", table.names, "columns")
            raise FeaturekitError(f"say with column= where {table.label} has the items. {known}")
        return table.frame.to_series()
