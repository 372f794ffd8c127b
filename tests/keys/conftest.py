import warnings

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def _slow_helpers_on_purpose():
    warnings.simplefilter("ignore", pl.exceptions.PolarsInefficientMapWarning)
