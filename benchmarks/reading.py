"""Reading a CSV with all of featurekit's checks, beside polars' and pandas' plain readers.

python benchmarks/reading.py --data DIR
"""

import argparse
import tempfile
from pathlib import Path

import corpora
import measure
import pandas as pd
import polars as pl

import featurekit as fk
from featurekit.errors import Site
from featurekit.sources.spill import spilling_to
from featurekit.sources.splits import Reader, read_splits


def checked(path):
    """What a build does with its sources, short of storing them."""
    site = Site.of_caller()
    with spilling_to(path.with_name("spill")):
        return read_splits(
            {"train": fk.read(path.name)},
            path.parent,
            {"text": Reader("the benchmark", site)},
            id="id",
            target=["label"],
            train="train",
            site=site,
        )


def row(path, texts):
    number = pl.int_range(len(texts))
    pl.select(id=number.hash().cast(pl.String) + "x", text=texts, label=number % 2).write_csv(path)
    times = [measure.best(lambda r=r: r(path)) for r in (checked, pl.read_csv, pd.read_csv)]
    return f"{len(texts):,}", f"{path.stat().st_size / 1e6:.0f} MB", *map(measure.duration, times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds quora/")
    real = corpora.real(parser.parse_args().data, "quora")
    with tempfile.TemporaryDirectory() as folder:
        sets = [real, *(corpora.generated(real, rows) for rows in (500_000, 1_300_000))]
        measure.table(
            ["Rows", "File", "featurekit", "polars", "pandas"],
            (row(Path(folder, "rows.csv"), texts) for texts in sets),
        )
