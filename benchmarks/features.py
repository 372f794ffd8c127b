"""Every kind of feature through every way in, beside what a user would otherwise write.

python benchmarks/features.py --data DIR [--only FEATURE ...] [peers | ways | growth]
"""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import corpora
import every_step
import numpy as np
import peers
import polars as pl
from measure import best, command, duration, table

import featurekit as fk

GLOVE = "vectors/glove.6B.50d.top100k.txt.gz"


def inputs(options):
    quora = corpora.real(options.data, "quora")
    yield "100 rows", quora.head(100)
    for name in options.sets:
        yield name, corpora.real(options.data, name)
    yield "10 MB text", pl.concat([pl.Series([corpora.one_long_text(quora)]), quora.head(99)])


def written(texts, folder):
    random = np.random.default_rng(0)
    rows = pl.DataFrame({"text": texts}).with_columns(
        key=pl.col("text").str.head(8),
        number=random.random(len(texts)),
        label=(pl.col("text").str.len_chars() + random.integers(30, size=len(texts))) // 60 % 2,
    )
    rows.write_parquet(Path(folder, "rows.parquet"))
    return rows


def built(recipe, folder, only=()):
    return fk.build(recipe, cache=Path(folder, "cache"), only=only, progress=False)


def warmed(options):
    """Import and compile everything first."""
    with tempfile.TemporaryDirectory() as folder:
        written(corpora.real(options.data, "quora").head(5000), folder)
        return options.only or built(every_step.recipe_for(folder, options.glove), folder).names


def beside_peers(options):
    names = [name for name in warmed(options) if hasattr(peers, name)]
    columns = {}
    for title, texts in inputs(options):
        with tempfile.TemporaryDirectory() as folder:
            frame = written(texts, folder).to_pandas()
            recipe = every_step.recipe_for(folder, options.glove)
            features = built(recipe, folder, ["tokens", "tfidf", "embedding"])
            words = features.state("embedding", "vocabulary")["word"]
            given = SimpleNamespace(
                frame=frame,
                texts=texts.to_list(),
                tokens=features["train"].table("tokens")["tokens"].to_list(),
                tfidf=features["train"].matrix("tfidf"),
                ids={word: place for place, word in enumerate(words)},
                vectors=features.state("embedding", "matrix"),
            )
            columns[title] = [cell(recipe, folder, name, given) for name in names]
    table(["Built and stored", *columns], zip(names, *columns.values(), strict=True))


def alone(recipe, folder, name):
    """The best of three times to build and store a feature while nothing else runs."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            times.append(built(recipe, scratch, name).outcome.features[name].seconds)
    return min(times)


def cell(recipe, folder, name, given):
    ours, results = alone(recipe, folder, name), []
    theirs = best(lambda: results.append(getattr(peers, name)(given) is NotImplemented), 0.3, 3)
    return duration(ours) + ("" if results[0] else f", {theirs / ours:.1f}×")


def ways_in(options):
    def rows(folder):
        frame = written(corpora.real(options.data, "quora"), folder)
        recipe = every_step.recipe_for(folder, options.glove)
        for name in warmed(options):
            features = built(recipe, folder, name)
            if name not in features["train"].names:
                continue
            definition, stored = recipe.features[name], features.manifest.features[name]
            bare = (
                [definition]
                if isinstance(definition, pl.Expr)
                else getattr(definition, "expressions", None)
            )
            read = "matrix" if stored.outputs["train"].kind in ("sparse", "dense") else "table"
            yield (
                name,
                duration(features.outcome.features[name].seconds),
                duration(best(partial(frame.select, bare), 0.5)) if bare else "",
                *(
                    duration(best(partial(features.transform, frame.head(n)), 0.3))
                    for n in (1, 100, len(frame))
                ),
                duration(best(partial(loaded, features, read, name), 0.3)),
            )
        everything = built(recipe, folder)
        several = "tfidf", "counts", "style", "pooled"
        together = duration(best(partial(loaded, everything, "matrix", *several)))
        yield " + ".join(several), "", "", "", "", "", together

    header = [
        "On Quora",
        "`fk.build`",
        "Bare",
        "`transform`, 1 row",
        "100 rows",
        "All rows",
        "`fk.load`",
    ]
    with tempfile.TemporaryDirectory() as folder:
        table(header, rows(folder))


def loaded(features, read, *names):
    return getattr(fk.load(features.id, features.cache)["train"], read)(*names)


def growth(options):
    """Each feature by the command, in a process of its own, once its inputs are in the cache."""
    names, quora, runs = warmed(options), corpora.real(options.data, "quora"), []
    for rows in (130_000, 1_300_000):
        with tempfile.TemporaryDirectory() as folder:
            written(corpora.generated(quora, rows), folder)
            build = sys.executable, "-m", "featurekit", "build", every_step.__file__, "--json"
            build += (
                "--data",
                folder,
                "--cache",
                Path(folder, "cache"),
                "--set",
                f"glove={options.glove}",
            )
            runs.append([command(*build, "--only", name) for name in names])

    def row(name, small, large):
        own = [json.loads(run.output)["features"][name]["seconds"] for run in (small, large)]
        times = *map(duration, own), f"{own[1] / own[0]:.1f}×", duration(large.seconds)
        return name, *times, f"{large.heap / 1e9:.2f} GB", f"{large.heap / small.heap:.1f}×"

    header = [
        "By the command",
        "130,000 rows",
        "1,300,000",
        "Growth",
        "Whole process",
        "Peak heap",
        "Growth",
    ]
    table(header, map(row, names, *runs))


PARTS = {"peers": beside_peers, "ways": ways_in, "growth": growth}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="*", default=["vkcup", "quora", "imdb", "japanese"])
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    options.glove = options.data.absolute() / GLOVE
    for part in options.parts:
        PARTS[part](options)
