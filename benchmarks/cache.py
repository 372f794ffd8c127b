"""What the cache costs, in whole processes, beside scikit-learn behind joblib.Memory.

python benchmarks/cache.py --data DIR [vkcup] [million] [results]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpora
import polars as pl
from measure import best, duration, table

import featurekit as fk

WORK = {
    "vkcup": {
        "words": {"ngram_range": (1, 10), "max_features": 150_000},
        "chars": {"analyzer": "char", "ngram_range": (2, 6), "max_features": 100_000},
    },
    "million": {"words": {"ngram_range": (1, 2), "max_features": 200_000}},
}
RECIPE = """
import polars
import featurekit as fk

recipe = fk.Recipe(
    splits={{"train": fk.read("texts.csv")}},
    id="id",
    features={{name: fk.Tfidf("text", **options) for name, options in {work}.items()}},
)
"""
OWN_CODE = """
import functools, pathlib, polars as pl
from recipe import recipe

@functools.cache
def listed():
    return set(pathlib.Path("listed.txt").read_text().split())

def count(text):
    return len(listed().intersection(text.split()))

counted = pl.col("text").map_elements(count, return_dtype=pl.Int64)
recipe = recipe.replace(features={**recipe.features, "listed": counted})
"""
JOBLIB = """
import joblib, polars
from sklearn.feature_extraction.text import TfidfVectorizer

@joblib.Memory("joblib", mmap_mode="c", verbose=0).cache
def tfidf(texts, options):
    return TfidfVectorizer(**options).fit_transform(texts)

texts = polars.read_csv("texts.csv")["text"].fill_null("").to_list()
matrices = [tfidf(texts, options) for options in {work}.values()]
"""
LOAD = """
import json, sys, time
import featurekit as fk, scipy.sparse
fk.load
started = time.perf_counter()
matrix = fk.load("recipe")["train"].matrix({name!r})
seconds = time.perf_counter() - started
heavy = sorted({{"numba", "nltk", "sklearn"}} & sys.modules.keys())
print(json.dumps([seconds, matrix.data.nbytes + matrix.indices.nbytes, heavy]))
"""
# Each millisecond goes to the innermost running module of featurekit.
SHARE = """
import os, signal, time
started = last = time.perf_counter()
import featurekit.cli.building
spent, CACHE = 0, ("featurekit.store", "featurekit.keys")

def sample(_, frame):
    global last, spent
    while frame and not frame.f_globals.get("__name__", "").startswith("featurekit"):
        frame = frame.f_back
    now = time.perf_counter()
    if frame and frame.f_globals["__name__"].startswith(CACHE):
        spent += now - last
    last = now

def timed(file, fsync=os.fsync):
    before = time.perf_counter()
    fsync(file)
    flushes.append(time.perf_counter() - before)

os.fsync, flushes = timed, []
last = time.perf_counter()
signal.signal(signal.SIGALRM, sample)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
featurekit.cli.main()
signal.setitimer(signal.ITIMER_REAL, 0)
print(spent / (time.perf_counter() - started), sum(flushes))
"""


def measured(data: Path, name: str, folder: Path) -> list[str]:
    texts = corpora.real(data, "vkcup")
    texts = corpora.generated(texts, 1_000_000) if name == "million" else texts
    pl.DataFrame({"text": texts}).with_row_index("id").write_csv(folder / "texts.csv")
    (folder / "recipe.py").write_text(RECIPE.format(work=WORK[name]))
    (folder / "memory.py").write_text(JOBLIB.format(work=WORK[name]))
    # As after `pip install`, Python may keep its compiled modules.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "FEATUREKIT_CACHE": "cache"}

    def python(*words: str) -> str:
        command = [sys.executable, *words]
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    def cold(*start: str) -> tuple[float, str]:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        started = time.perf_counter()
        printed = python(*start, "build", "recipe.py")
        return time.perf_counter() - started, printed

    build = min(cold("-m", "featurekit")[0] for _ in range(3 if name == "vkcup" else 1))
    share, flushing = map(float, cold("-c", SHARE)[1].split()[-2:])
    imports = best(lambda: python("-c", "import polars, featurekit"))
    unchanged = best(lambda: python("-m", "featurekit", "build", "recipe.py"), budget=3)
    load = LOAD.format(name=list(WORK[name])[-1])
    seconds, size, heavy = max(json.loads(python("-c", load)) for _ in range(3))
    (folder / "listed.txt").write_text("1 2 3")
    (folder / "own.py").write_text(OWN_CODE)
    python("-m", "featurekit", "build", "own.py")
    with_own_code = best(lambda: python("-m", "featurekit", "build", "own.py"), budget=3)
    memory_cold = best(lambda: python("memory.py"), most=1)
    memory_unchanged = best(lambda: python("memory.py"), budget=3)
    return [
        f"{len(texts):,}",
        duration(build),
        f"{share:.0%}",
        duration(flushing),
        duration(memory_cold),
        duration(unchanged),
        duration(unchanged - imports),
        duration(with_own_code),
        duration(memory_unchanged),
        f"{duration(seconds)} for {size / 1e6:.0f} MB",
        ", ".join(heavy) or "none",
    ]


FIGURES = [
    "rows",
    "build from an empty cache",
    "of which hashing, checking, storing and reading back",
    "flushing to the disk",
    "scikit-learn behind joblib.Memory, empty cache",
    "build with nothing changed",
    "of which above `import polars, featurekit`",
    "nothing changed, with a function of one's own that reads a file",
    "joblib.Memory with nothing changed",
    "`fk.load` and `matrix`, after imports, slowest of three",
    "numba, nltk or scikit-learn imported by `fk.load`",
]


def each_result(folder: Path) -> float:
    """A whole build of 100 sums in two splits, for each of its results. Computing is included."""
    rows = pl.DataFrame({"n": range(1000)})
    features = {f"plus_{k}": pl.col("n") + k for k in range(100)}
    recipe = fk.Recipe(splits={"train": rows, "test": rows[:500]}, features=features)
    return (
        best(lambda: fk.build(recipe, cache=tempfile.mkdtemp(dir=folder), progress=False), 5) / 200
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds vkcup/")
    parser.add_argument("cases", nargs="*", default=[*WORK, "results"])
    options = parser.parse_args()
    columns = {}
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            if name == "results":
                print(f"Each stored result: {duration(each_result(Path(folder)))}\n")
            else:
                columns[name] = measured(options.data, name, Path(folder))
    if columns:
        table(["", *columns], zip(FIGURES, *columns.values(), strict=True))


if __name__ == "__main__":
    main()
