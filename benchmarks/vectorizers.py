"""The n-gram engine beside scikit-learn: the drop-in, its memory, and a whole build.

python benchmarks/vectorizers.py --data DIR [--chart FILE] [PART ...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import corpora
import numpy as np
from measure import best, command, duration, table
from sklearn.feature_extraction import text as theirs

from featurekit import sklearn as ours

WORK = {
    "char 2–6, 100,000": {"analyzer": "char", "ngram_range": (2, 6), "max_features": 100_000},
    "char_wb 2–5": {"analyzer": "char_wb", "ngram_range": (2, 5)},
    "word 1–10, 150,000": {"ngram_range": (1, 10), "max_features": 150_000},
    "word 1–2": {"ngram_range": (1, 2)},
    "word 1": {},
}
CHARS, WITHIN_WORDS, _, PAIRS, _ = WORK.values()
BUILT = {"words": PAIRS, "chars": WITHIN_WORDS}
BUILT_ROWS = 30_000

RECIPE = f"""
import featurekit as fk
features = {{name: fk.Tfidf("text", **parameters) for name, parameters in {BUILT}.items()}}
recipe = fk.Recipe(splits={{"train": fk.read("texts.csv")}}, id="id", features=features)
"""
SCRIPT = f"""
import numpy, polars, scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
texts = polars.read_csv("texts.csv")["text"].to_list()
for name, parameters in {BUILT}.items():
    matrix = TfidfVectorizer(dtype=numpy.float32, **parameters).fit_transform(texts)
    scipy.sparse.save_npz(name, matrix, compressed=False)
"""
MODEL = """
import featurekit as fk
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
train = fk.load("vkcup", "cache")["train"]
matrix, (fitted, scored) = train.matrix("words", "chars"), train.folds()[0]
model = LogisticRegression().fit(matrix[fitted], train.target[fitted])
print(f"{roc_auc_score(train.target[scored], model.decision_function(matrix[scored])):.3f}")
"""
FIT = """
import importlib, polars, sys
texts = polars.read_parquet("texts.parquet")["text"].to_list()
for parameters in {}:
    importlib.import_module(sys.argv[1]).TfidfVectorizer(**parameters).fit_transform(texts)
"""


def check_equal(mine, matrix, oracle, expected, texts):
    """Ties at `max_features` may differ, so then the counts of the kept terms must be equal."""
    if mine.vocabulary_ != oracle.vocabulary_:
        shared = {"analyzer": mine.analyzer, "ngram_range": mine.ngram_range}
        counters = (
            ours.CountVectorizer(**shared, vocabulary=each.vocabulary_) for each in (mine, oracle)
        )
        assert np.array_equal(*(np.sort(each.transform(texts).sum(axis=0).A1) for each in counters))
        oracle = theirs.TfidfVectorizer(**shared, vocabulary=mine.vocabulary_)
        expected = oracle.fit_transform(texts)
    assert abs(matrix - expected).max() < 1e-12


def compared(texts, parameters, only_fit):
    """Our seconds and scikit-learn's: to fit and transform, to transform, and for one text."""
    mine, oracle = ours.TfidfVectorizer(**parameters), theirs.TfidfVectorizer(**parameters)
    results, short = {}, [texts[0][:80]]

    def times(each):
        yield best(
            lambda: results.update({each: each.fit_transform(texts)}),
            before=lambda: results.pop(each, None),
        )
        if not only_fit:
            yield best(lambda: each.transform(texts))
            yield best(lambda: [each.transform(short) for _ in range(200)], 0.3) / 200

    mine.fit_transform(texts[:50])
    seconds = list(zip(list(times(mine)), times(oracle), strict=True))
    check_equal(mine, results[mine], oracle, results[oracle], texts)
    return seconds


def drop_in(options):
    speedups = {}

    def rows():
        for name in options.sets:
            texts = corpora.real(options.data, name)[: options.rows].to_list()
            for work, parameters in WORK.items():
                seconds = compared(texts, parameters, options.only_fit)
                speedups.setdefault(name, []).append(seconds[0][1] / seconds[0][0])
                yield name, work, *(f"{duration(a)}, {b / a:.1f}×" for a, b in seconds)

    header = ["Texts", "N-grams", "Fit and transform", "Transform", "One short text"]
    table(header[:3] if options.only_fit else header, rows())
    if options.chart:
        draw(speedups, options.chart)


def draw(speedups, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(9, 3.6), layout="constrained")
    width = 0.85 / len(speedups)
    for place, (name, values) in enumerate(speedups.items()):
        at = np.arange(len(WORK)) + (place - (len(speedups) - 1) / 2) * width
        axes.bar_label(axes.bar(at, values, width, label=name), fmt="%.0f", fontsize=8)
    axes.set_xticks(range(len(WORK)), WORK)
    axes.set_ylabel("times as fast as scikit-learn")
    axes.set_title("TfidfVectorizer.fit_transform, two cores")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def whole_build(options):
    """Word 1–2 and char_wb 2–5 from a CSV file to matrices on disk, each way in a new process."""

    def row(name, folder):
        texts = corpora.real(options.data, name)[:BUILT_ROWS]
        texts.to_frame().with_row_index("id").write_csv(folder / "texts.csv")
        (folder / "two.py").write_text(RECIPE)

        def seconds(*words):
            return best(
                lambda: subprocess.run(
                    [sys.executable, *words], cwd=folder, check=True, capture_output=True
                ),
                budget=4,
                before=lambda: shutil.rmtree(folder / "cache", ignore_errors=True),
            )

        mine = seconds("-m", "featurekit", "build", "two.py", "--cache", "cache")
        script = seconds("-c", SCRIPT)
        return name, f"{len(texts):,}", duration(script), f"{duration(mine)}, {script / mine:.1f}×"

    with tempfile.TemporaryDirectory() as folder:
        header = ["Texts", "Rows", "A scikit-learn script", "`featurekit build`"]
        table(header, (row(name, Path(folder)) for name in options.sets))


def whole_recipe(options):
    data, python = options.data.absolute() / "vkcup", sys.executable
    recipe = Path(__file__).absolute().parents[1] / "recipes" / "vkcup.py"

    def rows(folder):
        def run(*words, **more):
            return command(python, *words, cwd=folder, **more)

        def build(cache, **more):
            words = "build", recipe, "--data", data, "--cache", cache
            return duration(run("-m", "featurekit", *words, **more).seconds)

        fresh = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
        yield "First run after installing", build("first", env=fresh)
        yield "Empty cache", build("cache", env=fresh)
        yield "Again, nothing changed", build("cache")
        model = run("-c", MODEL)
        yield (
            "Load, and a logistic regression on one fold",
            f"{duration(model.seconds)}, AUC {model.output.strip()}",
        )

    with tempfile.TemporaryDirectory() as folder:
        table(["`recipes/vkcup.py`, whole process", "Time"], rows(folder))


def memory(options):
    def rows(folder):
        corpora.generated(corpora.real(options.data, "vkcup"), 10**6).to_frame().write_parquet(
            Path(folder, "texts.parquet")
        )
        for module in (ours, theirs):
            used = command(sys.executable, "-c", FIT.format([CHARS]), module.__name__, cwd=folder)
            yield f"`{module.__name__}`", duration(used.seconds), f"{used.heap / 1e9:.2f} GB"

    with tempfile.TemporaryDirectory() as folder:
        table(["A million rows, char 2–6, 100,000", "Time", "Peak memory"], rows(folder))


PARTS = {"drop-in": drop_in, "build": whole_build, "recipe": whole_recipe, "memory": memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=list(corpora.SETS))
    parser.add_argument("--rows", type=int, help="take only the first so many of each set")
    parser.add_argument("--only-fit", action="store_true", help="time only fit_transform")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
