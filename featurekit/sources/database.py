"""The rows of a database query, through SQLAlchemy."""

import datetime
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, printable, quoted, without_credentials
from featurekit.sources.dtypes import meant

_NATIVE = (bool, int, float, str, bytes, list, datetime.date, datetime.time, datetime.timedelta)


@dataclass(frozen=True)
class Query:
    sql: str
    database: Any
    """A URL, or an engine."""

    @property
    def file(self) -> str | None:
        """The path of an SQLite database that is named by its URL."""
        scheme, _, path = str(self.database).partition(":///")
        return path if scheme.partition("+")[0] == "sqlite" and "?" not in path else None

    def rows(self, folder: Path) -> pl.DataFrame:
        try:
            import sqlalchemy

            engine = self.database
            if isinstance(engine, str | sqlalchemy.URL):
                url = sqlalchemy.make_url(engine)
                if self.file:
                    url = url.set(database=str(folder / Path(self.file).expanduser()))
                engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        except ImportError as error:
            raise FeaturekitError(
                f"fk.query needs sqlalchemy and the database's driver: {error}. Install it."
            ) from None
        except (sqlalchemy.exc.SQLAlchemyError, ValueError):
            raise FeaturekitError(
                "a database's URL is written as postgresql://user:password@host/name, or as "
                "sqlite:///file.db."
            ) from None
        try:
            with engine.connect() as connection:  # It is never committed.
                if self.file:  # SQLite's driver would commit a change of the schema.
                    connection.exec_driver_sql("pragma query_only = on")
                elif engine.dialect.name == "sqlite":  # The user's connection must stay writable.
                    connection.exec_driver_sql("savepoint featurekit")
                # As it is written, so that `%` and `:` mean what they do in the database.
                result = connection.execution_options(no_parameters=True).exec_driver_sql(self.sql)
                names, rows = list(result.keys()), result.fetchall()
        except sqlalchemy.exc.SQLAlchemyError as error:
            said = without_credentials(str(getattr(error, "orig", error))).strip()
            raise FeaturekitError(f"the query failed: {printable(said)}") from None
        for name in (name for place, name in enumerate(names) if name in names[:place]):
            raise FeaturekitError(f"the query gives {quoted(name)} twice. Rename one with AS.")
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        return pl.DataFrame(list(map(_column, names, columns)))


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    """Decimals, UUIDs and SQLite's mixed columns get their type as a CSV's cells do."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float} or (len(kinds) < 2 and all(issubclass(k, _NATIVE) for k in kinds)):
        column = pl.Series(name, cells, strict=False)
        if column.dtype != pl.Object and column.null_count() == cells.count(None):
            return column
    return meant(pl.Series(name, map(_written, cells), pl.String), "feature")


def _written(cell: Any) -> str | None:
    if isinstance(cell, dict | list | bool):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if cell is None else str(cell)
