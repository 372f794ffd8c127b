"""Kill builds at random moments, and check that the cache is none the worse.

python benchmarks/kills.py [--kills 200] [--seed 0]

After each kill, every file must be sound, and the last whole build must load. The next build must
give the right values, compute nothing that was finished, and leave no scraps.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import featurekit as fk
from featurekit.store import upkeep
from featurekit.store.store import Store

ROWS = 70_000  # more than one block
RECIPE = """
import numpy as np
import polars as pl
from scipy import sparse
import featurekit as fk

class OneHot(fk.Step):
    n: fk.Input
    def fit(self, rows):
        return {"width": rows["n"].max() + 1}
    def transform(self, rows, state):
        cells = (np.ones(len(rows)), rows["n"].to_numpy(), np.arange(len(rows) + 1))
        return sparse.csr_matrix(cells, (len(rows), state["width"]))

class Wide(fk.Step):
    n: fk.Input
    def transform(self, rows, state):
        return np.outer(rows["n"], np.ones(16, np.float32))

shift = fk.param("shift", 0)
recipe = fk.Recipe(
    splits={"train": fk.read("rows.csv"), "test": fk.read("rows.csv")},
    features={
        "shifted": pl.col("n").map_elements(lambda n: sum([n, shift]), return_dtype=pl.Int64),
        # These three are built side by side.
        "text": "row " + pl.col("shifted").cast(pl.String),
        "twice": pl.col("shifted") * 2,
        "scaled": fk.Scaled("shifted"),
        "hot": OneHot("shifted"),
        "wide": Wide("shifted"),
    },
)
"""
# The victim says when its imports are done, so that the kills fall on the work.
VICTIM = """
import sys, pyarrow.parquet, scipy.sparse, featurekit.cli.building
print(flush=True)
sys.exit(featurekit.cli.main())
"""


def victim(shift: int) -> subprocess.Popen[str]:
    command = [sys.executable, "-c", VICTIM, "build", "recipe.py", "--set", f"shift={shift}"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    return process


def check_values(features: fk.Features, shift: int) -> None:
    expected = np.arange(ROWS) % 1000 + shift
    for split in features.values():
        assert split.table("text")["text"].equals("row " + pl.Series(expected).cast(pl.String))
        assert np.array_equal(split.table("twice")["twice"], expected * 2)
        assert np.allclose(
            split.array("scaled")[:, 0], (expected - expected.mean()) / expected.std()
        )
        assert np.array_equal(split.matrix("hot").indices, expected)
        assert np.array_equal(split.array("wide"), np.outer(expected, np.ones(16)))


def check_after_kill(shift: int, earlier: fk.Features | None) -> tuple[fk.Features, int]:
    """Gives the next build, and how many entries the killed one had left to do."""
    store = Store()
    assert upkeep.verify(store)[1] == []
    if earlier:
        latest = fk.load("recipe")
        check_values(latest, int(latest.manifest.parameters["shift"]))
    finished = {path: path.stat().st_ino for path in store.listed("entries")}
    features = fk.build("recipe.py", params={"shift": shift}, progress=False)
    check_values(features, shift)
    assert all(path.stat().st_ino == inode for path, inode in finished.items())
    assert not [path for path in (store.root / "work").rglob("*") if path.is_file()]
    return features, len(list(store.listed("entries"))) - len(finished)


def run(kills: int, chance: random.Random) -> None:
    Path("recipe.py").write_text(RECIPE)
    pl.DataFrame({"n": np.arange(ROWS) % 1000}).write_csv("rows.csv")
    process, started = victim(0), time.perf_counter()
    process.communicate()
    longest = time.perf_counter() - started
    signals, left, features, shift = Counter(), Counter(), None, 0
    while signals.total() < kills:
        shift += 1
        if shift % 3 == 1:
            shutil.rmtree("cache")
            features = None
        process, chosen = victim(shift), chance.choice([signal.SIGKILL, signal.SIGINT])
        time.sleep(chance.uniform(0, longest))
        process.send_signal(chosen)
        printed, errors = process.communicate(timeout=60)
        assert process.returncode in (0, 130, -chosen), errors
        features, remaining = check_after_kill(shift, features)
        if process.returncode and not printed:  # Otherwise the signal came too late to count.
            signals[chosen.name] += 1
            left[remaining] += 1
            longest *= 1.02
        else:
            longest *= 0.8  # So the moments follow the pace of the machine.
    print(f"All checks held after {kills} kills: {dict(signals)}.")
    print(f"Kills by the number of entries left to compute: {dict(sorted(left.items()))}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FEATUREKIT_CACHE"] = "cache"
        run(options.kills, random.Random(options.seed))


if __name__ == "__main__":
    main()
