"""Dates: a date or a time as numbers that a model can use."""

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError, quoted

_CLOCKS = ("", " %H:%M", "T%H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f")
_ISO = [f"%Y-%m-%d{clock}" for clock in _CLOCKS]
_ISO += [f"{form}{zone}" for form in _ISO[1:] for zone in ("%#z", " %#z")]
_MICROSECONDS_A_DAY = 86_400e6


class Dates(Step):
    """`year`, `month`, `day`, `weekday`, `hour`, and `age`: the days before the last fitted date.

    A time with a zone is taken in UTC.

    format: how text is written, such as "%d/%m/%Y". The default takes ISO 8601.
    """

    date: Input
    format: str | None = None

    def fit(self, rows: Rows) -> State:
        return {"last": moments_in(rows["date"], self.format).to_physical().max() or 0}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        moments = moments_in(rows["date"], self.format)
        parts = ("year", "month", "day", "weekday", "hour")
        table = pl.DataFrame({part: getattr(moments.dt, part)() for part in parts})
        age = (state["last"] - moments.to_physical()) / _MICROSECONDS_A_DAY
        return table.with_columns(age=age).cast(pl.Float32)


def moments_in(column: pl.Series, format: str | None) -> pl.Series:
    """In microseconds and UTC. An empty text is null, and any other that is no date is refused."""
    if column.dtype in (pl.Date, pl.Datetime, pl.Null):
        return column.cast(pl.Datetime("us"))
    texts = column.cast(pl.String).str.strip_chars().replace("", None)
    moments = parsed(texts, format)
    if (odd := texts.filter(moments.is_null() & texts.is_not_null())).len():
        raise FeaturekitError(
            f"{quoted(odd[0][:40])} is no date in the form {format or '2031-05-12'}. Give its "
            'form, as in fk.Dates("day", "%d/%m/%Y") or pl.col("day").str.to_date("%d/%m/%Y").'
        )
    return moments


def parsed(texts: pl.Series, format: str | None) -> pl.Series:
    """Null where a text is no date of that form."""
    moments = pl.Series(texts.name, dtype=pl.Datetime("us")).clear(len(texts))
    for form in [format] if format else _ISO:
        if moments.null_count() > texts.null_count():
            found = texts.str.to_datetime(form, time_unit="us", strict=False)
            moments = moments.zip_with(moments.is_not_null(), found.cast(moments.dtype))
    return moments
