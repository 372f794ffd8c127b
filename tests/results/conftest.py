import warnings
import zipfile

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def _slow_helpers_on_purpose():
    warnings.simplefilter("ignore", pl.exceptions.PolarsInefficientMapWarning)


@pytest.fixture
def tickets(project):
    """A project whose training texts are long enough to be recognised anywhere."""
    rows = [
        f"{i},my card {i} was lost in {'abc'[i % 3]} town,{i},{i % 3:03},{i % 2}" for i in range(12)
    ]
    project.write("train.csv", "\n".join(["id,text,n,code,label", *rows, ""]))
    project.write("test.csv", "id,text,n,code\n20,My card in b town,5,001\n21,lost Acme,30,777\n")
    return project


@pytest.fixture
def content_of():
    """All that a saved file holds, with its tables unpacked."""

    def content_of(path):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        tables = [pl.read_parquet(data) for name, data in members.items() if name.endswith("quet")]
        return b"".join(members.values()) + str([table.rows() for table in tables]).encode()

    return content_of
