"""Builds larger than memory, and on a cluster.

python benchmarks/scale.py --data DIR [--rows 500000 5000000] [--workers 1 2] [--shuffled]

It needs about 15 GB in the temporary folder for five million rows.
"""

import argparse
import json
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import corpora
import polars as pl
from measure import command, duration, table

FEATURES = {
    "words": {"ngram_range": (1, 2), "max_features": 200_000},
    "chars": {"analyzer": "char", "ngram_range": (3, 4), "max_features": 100_000},
}
RECIPE = f"""
import featurekit as fk
features = {{name: fk.Tfidf("text", **parameters) for name, parameters in {FEATURES}.items()}}
recipe = fk.Recipe(splits={{"train": fk.read("train.csv")}}, id="id", features=features)
"""
# The same recipe with no bound on what is held: one block, and nothing spilled.
UNBOUNDED = """
import sys
from featurekit import cli
from featurekit.engines import partitions
from featurekit.store import blocks
from featurekit.sources import spill
blocks.MOST_ROWS = blocks.MOST_STORED_TEXT = partitions.KEPT_IN_MEMORY = spill.IN_MEMORY = 1 << 60
sys.exit(cli.main())
"""


def cluster(workers):
    """Each worker has one thread, so that two of them have twice the processors of one."""
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None}
    return LocalCluster(
        n_workers=workers, host="127.0.0.1", env={"POLARS_MAX_THREADS": "1"}, **options
    )


def builds(folder, texts, rows, options):
    frame = (corpora.shuffled if options.shuffled else corpora.generated)(texts, rows).to_frame()
    frame.with_columns(id=pl.int_range(rows).hash().cast(pl.String)).write_csv(folder / "train.csv")
    del frame
    ways = [("by default", ("-m", "featurekit"), 0)]
    ways += [("all in memory", ("-c", UNBOUNDED), 0)] * options.unbounded
    ways += [(f"Dask, {n} × 1 thread", ("-m", "featurekit"), n) for n in options.workers]
    ids = set()
    for way, program, workers in ways:
        with cluster(workers) if workers else nullcontext() as scheduler:
            dask = ["--dask", scheduler.scheduler_address] if workers else []
            build = "build", "recipe.py", "--cache", "cache", "--json"
            used = command(sys.executable, *program, *build, *dask, cwd=folder)
        shutil.rmtree(folder / "cache")
        built = json.loads(used.output)
        ids.add(built["build"])
        assert len(ids) == 1, "every way must give the same build"
        size = sum(feature["bytes"] for feature in built["features"].values())
        rate = f"{rows / used.seconds:,.0f}"
        yield (
            f"{rows:,}",
            way,
            duration(used.seconds),
            rate,
            f"{used.heap / 1e9:.2f} GB",
            f"{size / 1e9:.2f} GB",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--workers", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--unbounded", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--shuffled", action="store_true", help="many distinct pairs of words")
    options = parser.parse_args()
    texts = corpora.real(options.data, "quora")
    with tempfile.TemporaryDirectory() as name:
        Path(name, "recipe.py").write_text(RECIPE)
        header = ["Rows", "Way", "Time", "Rows a second", "Peak heap", "Stored"]
        table(header, (row for n in options.rows for row in builds(Path(name), texts, n, options)))
