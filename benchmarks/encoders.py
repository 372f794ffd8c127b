"""fk.Encoder beside sentence-transformers and fastembed, and the store of rows.

    python benchmarks/encoders.py --data DIR [--only speed rows neighbors]

Each time is that of a whole process on distinct texts, with the model on disk and converted.
featurekit's starts from an empty cache, and includes hashing and storing.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import corpora
import numpy as np
import polars as pl
from measure import command, duration, table

import featurekit as fk

MINI, BASE = (f"sentence-transformers/all-{name}-v2" for name in ("MiniLM-L6", "mpnet-base"))
CASES = [(MINI, "quora", 10_000), (MINI, "imdb", 1000), (BASE, "quora", 1500), (BASE, "imdb", 100)]
_READ = (
    "import sys, numpy, polars; model = sys.argv[1]; rows = polars.read_parquet('rows.parquet')\n"
)
WAYS = {
    "sentence-transformers": "from sentence_transformers import SentenceTransformer\n"
    "found = SentenceTransformer(model).encode(rows['text'].to_list())",
    # It is given a published ONNX copy of the same model, and the model's own length.
    "fastembed": "from fastembed import TextEmbedding\n"
    "from fastembed.common.model_description import ModelSource, PoolingType\n"
    "TextEmbedding.add_custom_model('own', PoolingType.MEAN, True, "
    "ModelSource(hf='Xenova/all-MiniLM-L6-v2'), 384)\n"
    "own = TextEmbedding('own'); own.model.tokenizer.enable_truncation(256)\n"
    "own.model.tokenizer.enable_padding(); found = list(own.embed(rows['text'].to_list()))",
    **{
        precision: "import featurekit as fk, tempfile\n"
        f"features = {{'e': fk.Encoder('text', model, '{precision}')}}\n"
        "recipe = fk.Recipe(splits={'train': rows}, features=features)\n"
        "built = fk.build(recipe, cache=tempfile.mkdtemp(dir='.'), progress=False)\n"
        "found = built['train'].array('e')"
        for precision in ("exact", "fast")
    },
}


def speed(data, model, name, count):
    texts = corpora.real(data, name).unique(maintain_order=True).tail(count)
    ways = {way: code for way, code in WAYS.items() if way != "fastembed" or model == MINI}
    seconds, found = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for part in (texts.head(2), texts):  # The first downloads and converts.
            part.to_frame().write_parquet(Path(folder, "rows.parquet"))
            for way, code in ways.items():
                program = f"{_READ}{code}\nnumpy.save('found.npy', found)"
                seconds[way] = command(sys.executable, "-c", program, model, cwd=folder).seconds
                found[way] = np.load(Path(folder, "found.npy"))
    first, expected = seconds["sentence-transformers"], found["sentence-transformers"]
    cells = [
        f"{duration(seconds[w])}, {first / seconds[w]:.1f}×" if w in ways else "" for w in WAYS
    ]
    cosine = (found["fast"] * expected).sum(1) / np.linalg.norm(found["fast"], axis=1)
    errors = f"{np.abs(found['exact'] - expected).max():.0e}", f"{cosine.min():.5f}"
    return [
        model.partition("/")[2],
        f"{len(texts):,} of {name}",
        duration(first),
        *cells[1:],
        *errors,
    ]


def edits(data):
    texts = corpora.generated(corpora.real(data, "quora"), 1_100_000).unique(maintain_order=True)
    rows, more = texts.head(1_000_000), texts.tail(100)
    for edit, column in {
        "A million rows, from nothing": rows,
        "100 appended": pl.concat([rows, more]),
        "Shuffled": rows.shuffle(0),
        "Every other deleted": rows.gather_every(2),
        "Under another column's name, and shuffled": rows.shuffle(1).alias("other"),
    }.items():
        step = fk.PerRow(column.name, lengths, version=1)
        yield edit, fk.Recipe(splits={"train": column.to_frame()}, features={"n": step})


def lengths(texts):
    lengths.rows += len(texts)
    return list(map(len, texts))


def rows_computed(data, cache):
    for edit, recipe in edits(data):
        lengths.rows = 0
        seconds = fk.build(recipe, cache=cache, progress=False).outcome.features["n"].seconds
        yield edit, f"{lengths.rows:,}", duration(seconds)


def neighbors(data, cache):
    texts = corpora.real(data, "quora").unique(maintain_order=True)
    for count in (20_000, len(texts)):
        features = {
            "e": fk.Encoder("text", MINI, "fast"),
            "near": fk.Neighbors("e", ranks=range(1, 11)),
        }
        recipe = fk.Recipe(splits={"train": texts.head(count).to_frame()}, features=features)
        built = fk.build(recipe, cache=cache, progress=False)
        vectors, found = (built["train"].array(name) for name in features)
        vectors = vectors / np.linalg.norm(vectors, axis=1)[:, None]
        started = time.perf_counter()
        exact = -np.sort(np.partition(-vectors[:1000] @ vectors.T, 11)[:, :11])[:, 1:]
        seconds = (time.perf_counter() - started) * count / 1000
        recall = (found[:1000] >= exact[:, -1:] - 1e-5).mean()
        nearest = (found[:1000, 0] >= exact[:, 0] - 1e-5).mean()
        own = duration(built.outcome.features["near"].seconds)
        yield f"{count:,}", own, duration(seconds), f"{nearest:.1%}", f"{recall:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=["speed", "rows", "neighbors"])
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with tempfile.TemporaryDirectory() as cache:
        if "speed" in options.only:
            header = ["Model", "Texts", *WAYS, "Largest error of exact", "Least cosine of fast"]
            table(header, (speed(options.data, *case) for case in CASES))
        if "rows" in options.only:
            table(["Rows", "Computed", "Time"], rows_computed(options.data, cache))
        if "neighbors" in options.only:
            header = ["Rows", "fk.Neighbors", "Exact search", "Nearest found", "Of the ten nearest"]
            table(header, neighbors(options.data, cache))


if __name__ == "__main__":
    main()
