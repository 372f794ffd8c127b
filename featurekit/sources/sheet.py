"""The rows of one file, and finding the columns that a recipe wants among its names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.sources.dtypes import require_shallow
from featurekit.sources.spill import collected

HEADER_LINES = 30
"""How far down a header may stand."""
NO_HEADER = "If the file has no header, give fk.read the names of its columns=."


@dataclass(frozen=True)
class Sheet:
    frame: pl.DataFrame
    """The wanted columns that the file has, under the recipe's spelling."""
    names: list[str]
    """All the file's columns."""
    blank: pl.Series | None
    """For a grid of text cells: which rows are wholly empty. None for a file with types."""
    locate: Callable[[int], str]
    """Where a row stands in the file, such as "line 17"."""
    note: str
    untyped: frozenset[str] = frozenset()
    """The columns that came as text, whatever they mean."""


def of_cells(
    cells: pl.DataFrame,
    names: list[str],
    wanted: Collection[str] | None,
    locate: Callable[[int], str],
    note: str,
) -> Sheet:
    # Alone on its line, "" is how CSV writes a row with an empty text.
    empty = pl.all().fill_null("") == "" if cells.width > 1 else pl.all().is_null()
    blank = cells.select(pl.all_horizontal(empty)).to_series()
    named = [pl.nth(place) == name for place, name in enumerate(names) if name.strip()]
    if len(named) > 1 and (again := cells.select(pl.all_horizontal(named)).to_series()).any():
        raise FeaturekitError(
            f"{locate(again.arg_true()[0])} repeats the header. Remove it. {NO_HEADER}"
        )
    names = list(map(_literal, names))
    frame = cells.select(
        pl.nth(place).alias(name) for place, name in matched(names, wanted).items()
    )
    return Sheet(frame, names, blank, locate, note, frozenset(frame.columns))


def of_frame(
    frame: pl.DataFrame | pl.LazyFrame,
    wanted: Collection[str] | None,
    note: str,
    large: bool = False,
) -> Sheet:
    schema = frame.collect_schema()
    names, dtypes = list(map(_literal, schema.names())), schema.dtypes()
    columns, wide = [], set[str]()
    for place, name in matched(names, wanted).items():
        require_shallow(name, dtypes[place])
        column = pl.nth(place).alias(name)
        if dtypes[place] in (pl.Int128, pl.UInt128):  # Arrow has none, so they go by their digits.
            column, wide = column.cast(pl.String), wide | {name}
        columns.append(column)
    rows = collected(frame.lazy().select(columns or pl.nth(0)), large)
    return Sheet(rows, names, None, lambda row: f"row {row + 1}", note, frozenset(wide))


def folded(name: str) -> str:
    return "_".join(name.casefold().split())


def is_header(row: Sequence[str], names: Sequence[str]) -> bool:
    return len(names) > 1 and list(map(folded, row)) == list(map(folded, names))


def matched(names: Sequence[str], wanted: Collection[str] | None) -> dict[int, str]:
    """The place of each wanted name: as spelled, or else whatever its case and spaces."""
    if wanted is None:
        wanted = dict.fromkeys(name.strip() for name in names if name.strip())
    exact: dict[str, list[int]] = defaultdict(list)
    alike: dict[str, list[int]] = defaultdict(list)
    sought = set(wanted)
    for place, name in enumerate(names):
        (exact[name] if name in sought else alike[folded(name)]).append(place)
    places: dict[int, str] = {}
    for name in wanted:
        if len(found := exact[name] or alike[folded(name)]) > 1:
            raise FeaturekitError(
                f"{len(found)} columns are called {quoted(name)}. Rename all but one. {NO_HEADER}"
            )
        places |= dict.fromkeys(found, name)
    return dict(sorted(places.items()))


def header_among(
    readings: Mapping[str, Sequence[Sequence[str]]], wanted: Collection[str] | None
) -> tuple[str, int]:
    """Which reading of a file's first rows is right, and which of its rows is the header.

    The wanted names settle it. Failing them, it is the first full row of the steadiest reading.
    """
    sought = {folded(name) for name in wanted or ()}
    merits = {}
    for reading, rows in readings.items():
        widths = Counter(len(row) for row in rows if row)
        width, steady = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        fullest = max(map(len, map(_filled, rows)), default=0)
        for place, row in enumerate(rows[:HEADER_LINES]):
            if filled := _filled(row):
                usual = len(row) == width > 1 and steady * 2 > widths.total()
                full = usual and len(filled) * 2 > fullest
                found = len(sought & set(map(folded, filled)))
                merits[reading, place] = found, full, usual, -place, steady, len(row)
    if not merits:
        raise FeaturekitError("it is empty, without even a header.")
    return max(merits, key=merits.__getitem__)


def _literal(name: str) -> str:
    """polars takes `*` and `^...$` for patterns, so such a name gets brackets around it."""
    return f"({name.strip()})" if re.fullmatch(r"\*|\^.*\$", name.strip(), re.DOTALL) else name


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]
