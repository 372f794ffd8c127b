"""IsIn: whether a value stands in an outside list."""

from collections.abc import Callable, Collection

import polars as pl

from featurekit.core.files import File
from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.word_vectors.tokens import flattened, regrouped
from featurekit.errors import FeaturekitError, choices
from featurekit.sources.source import Source, as_source, read
from featurekit.sources.table import read_table
from featurekit.steps.groups import groups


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
        cleaned = self._cleaned(self._items(rows))
        return {"items": cleaned.filter(cleaned != "").unique().sort()}

    def state_to_save(self, state: State) -> State:
        return {"items": groups.hashed(state["items"].to_frame())}

    def prepare(self, state: State) -> groups.Keys:
        items = state["items"]
        return groups.Keys(items.to_frame("key_0") if isinstance(items, pl.Series) else items)

    def transform(self, rows: Rows, items: groups.Keys) -> pl.Series:
        def listed(values: pl.Series) -> pl.Series:
            return items.places(self._cleaned(values).to_frame()) < len(items)

        if rows["value"].dtype != pl.List:
            return listed(rows["value"])
        tokens, offsets = flattened(rows["value"])
        return regrouped(listed(tokens), offsets).list.sum()

    def _cleaned(self, values: pl.Series) -> pl.Series:
        texts = values.cast(pl.String)
        return (
            texts.to_frame("v").select(self.clean(pl.col("v"))).to_series() if self.clean else texts
        )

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
