"""Reading each kind of source with all of featurekit's checks, beside polars and pandas.

python benchmarks/reading.py --data DIR
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import corpora
import measure
import pandas as pd
import polars as pl
from sklearn.datasets import load_files

import featurekit as fk
from featurekit.errors import Site
from featurekit.sources.spill import spilling_to
from featurekit.sources.splits import Reader, read_splits

SQL = "select * from posts"


def checked(splits, folder):
    """What a build does with its sources, short of hashing and storing them."""
    site, splits = Site.of_caller(), splits if isinstance(splits, dict) else {"train": splits}
    wanted = {"text": Reader("the benchmark", site)}
    with spilling_to(folder / "spill"):
        return read_splits(
            splits, folder, wanted, id="id", target=["label"], train="train", site=site
        )


def table(texts):
    number = pl.int_range(len(texts))
    return pl.select(id=number.hash().cast(pl.String) + "x", text=texts, label=number % 2)


def cases(texts, folder):
    """Each kind of source: its name and rows, featurekit's source, and the two peers."""
    rows, csv, lines, lake = table(texts), *(folder / n for n in ("a.csv", "a.jsonl", "lake"))
    rows.write_csv(csv)
    yield "CSV", rows, fk.read(csv), lambda: pl.read_csv(csv), lambda: pd.read_csv(csv)
    cut = fk.read(csv).split({"train": 0.8, "test": 0.2}, by="id")
    yield "CSV, cut into two splits", rows, cut, None, None
    rows.write_ndjson(lines)
    peers = lambda: pl.read_ndjson(lines), lambda: pd.read_json(lines, lines=True)
    yield "JSON Lines", rows, fk.read(lines), *peers
    rows.to_pandas().to_parquet(lake, partition_cols=["label"])
    peers = lambda: pl.read_parquet(lake), lambda: pd.read_parquet(lake)
    yield "Partitioned parquet", rows, fk.read(lake), *peers
    with closing(sqlite3.connect(folder / "a.db")) as database:
        rows.to_pandas().to_sql("posts", database, index=False)
        peers = lambda: pl.read_database(SQL, database), lambda: pd.read_sql(SQL, database)
        yield "SQLite", rows, fk.query(SQL, "sqlite:///a.db"), *peers
    few, documents = rows.head(20_000), folder / "documents"
    for id, text, label in few.iter_rows():
        (documents / str(label)).mkdir(parents=True, exist_ok=True)
        (documents / str(label) / f"{id}.txt").write_text(text, "utf-8")
    yield "A file a text", few, fk.read(documents), None, lambda: load_files(documents)
    large = table(corpora.generated(texts, 1_300_000))
    large.write_csv(csv)
    yield "CSV", large, fk.read(csv), lambda: pl.read_csv(csv), lambda: pd.read_csv(csv)


def measured(texts, folder):
    for name, rows, source, *peers in cases(texts, folder):
        works = [lambda source=source: checked(source, folder), *peers]
        times = [measure.duration(measure.best(work, 1)) if work else "" for work in works]
        yield name, f"{len(rows):,}", *times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds quora/")
    with tempfile.TemporaryDirectory() as folder:
        measure.table(
            ["Source", "Rows", "featurekit", "polars", "pandas or scikit-learn"],
            measured(corpora.real(parser.parse_args().data, "quora"), Path(folder)),
        )
