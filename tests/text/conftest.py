import polars as pl
import pytest


@pytest.fixture(scope="session")
def run():
    """Apply a text function to one text, or to a list of texts."""

    def run(function, given, *args, **named):
        rows = [given] if isinstance(given, str) else given
        frame = pl.DataFrame({"t": pl.Series(rows, dtype=pl.String)})
        found = frame.select(function("t", *args, **named))["t"].to_list()
        return found[0] if isinstance(given, str) else found

    return run
