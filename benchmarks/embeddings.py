"""Vector files, coverage, padding and the whole Quora recipe.

    python benchmarks/embeddings.py {reading,parsing,coverage,matches,padding,recipe} --data DIR

DIR holds quora/ and vectors/. `reading` needs gensim. `recipe` writes about 12 GB to --scratch.
"""

import argparse
import gzip
import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import polars as pl
from measure import best, command, duration, table
from numpy.typing import NDArray

import featurekit as fk
from featurekit import text
from featurekit.engines.threads import on_threads, thread_count
from featurekit.sources.vectors.reading import CHUNK_BYTES, read_vectors

RECIPE = Path(__file__).parents[1] / "recipes/quora.py"
GLOVE = "vectors/glove.6B.50d.top100k.txt.gz"
CASED_WORDS = "vectors/glove.840B.quora-words.txt"
WINNERS = ["exact", "lower", "upper", "capitalized", "porter", "lancaster", "snowball", "nearest"]


def write_vectors(path: Path, data: Path, count: int) -> None:
    """GloVe's layout, 300 wide. Real words come first. Rows are drawn from 20,000 random ones."""
    random = np.random.default_rng(0)
    real = pl.Series((data / CASED_WORDS).read_text("utf-8").split())
    heads, tails = (real.sample(2 * count, with_replacement=True, seed=seed) for seed in (1, 2))
    words = pl.concat([real, heads.str.head(5) + tails.str.tail(5)]).unique(maintain_order=True)
    numbers = pl.DataFrame(random.normal(0, 0.4, (20_000, 300)))
    lines = numbers.write_csv(separator=" ", include_header=False, float_precision=5).splitlines()
    with path.open("w", encoding="utf-8", newline="\n") as file:
        drawn = zip(words[:count], random.integers(len(lines), size=count), strict=True)
        file.writelines(f"{word} {lines[line]}\n" for word, line in drawn)


def reading(data: Path, scratch: Path) -> None:
    from gensim.models import KeyedVectors

    def first_build(path: Path) -> fk.Features:
        recipe = fk.Recipe(
            splits={"train": pl.DataFrame({"row": [0]})}, features={"v": fk.Vectors(path)}
        )
        return fk.build(recipe, cache=tempfile.mkdtemp(dir=scratch), progress=False)

    def row(name: str, path: Path, **options: bool) -> list[str]:
        loaded = []
        theirs = best(lambda: loaded.append(KeyedVectors.load_word2vec_format(path, **options)))
        assert np.array_equal(first_build(path).state("v", "vectors"), loaded[0].vectors)
        ours = best(lambda: first_build(path))
        return [name, duration(theirs), duration(ours), f"{theirs / ours:.1f}×"]

    plain, headed, binary = (scratch / name for name in ("glove.txt", "words.vec", "words.bin"))
    write_vectors(plain, data, 100_000)
    headed.write_bytes(b"100000 300\n" + plain.read_bytes())
    state, model = first_build(plain).state("v"), KeyedVectors(300)
    model.add_vectors(state["words"].to_list(), state["vectors"])
    model.save_word2vec_format(binary, binary=True)
    table(
        ["file", "gensim", "first build", "ratio"],
        [
            row("GloVe 6B, 100,000 × 50, gzipped", data / GLOVE, no_header=True),
            row("GloVe layout, 100,000 × 300", plain, no_header=True),
            row("fastText .vec, 100,000 × 300", headed),
            row("word2vec binary, 100,000 × 300", binary, binary=True),
        ],
    )


def parsing(data: Path, scratch: Path) -> None:
    """From a text file to its float32 rows on disk, beside two ways to do it with polars.

    `read_csv` is the quicker, but cannot read a word with a space in it, as GloVe 840B has.
    """

    def as_csv(lines: bytes, width: int) -> NDArray[np.float32]:
        schema = {"word": pl.String} | {str(place): pl.Float32 for place in range(width)}
        read = pl.read_csv(lines, has_header=False, separator=" ", quote_char=None, schema=schema)
        return read.drop("word").to_numpy(order="c")

    def from_the_end(lines: bytes, width: int) -> NDArray[np.float32]:
        fields = pl.read_lines(lines).to_series().str.split(" ")
        return fields.list.tail(width).explode().cast(pl.Float32).to_numpy()

    def with_polars(parse: Callable[..., Any], path: Path, width: int) -> None:
        with path.open("rb") as file, (scratch / "theirs").open("wb") as target:
            pieces = iter(lambda: file.read(CHUNK_BYTES) + file.readline(), b"")
            while several := list(islice(pieces, 2 * thread_count())):
                target.writelines(on_threads(partial(parse, width=width), several))

    def row(name: str, path: Path, width: int) -> Iterator[str]:
        ours = best(partial(read_vectors, path, None, None, scratch / "ours"), 1)
        yield from (name, duration(ours))
        for parse in (as_csv, from_the_end):
            theirs = best(partial(with_polars, parse, path, width), 1)
            assert (scratch / "ours").read_bytes() == (scratch / "theirs").read_bytes()
            yield f"{duration(theirs)}, {theirs / ours:.1f}×"

    narrow, wide = scratch / "narrow.txt", scratch / "wide.txt"
    narrow.write_bytes(gzip.decompress((data / GLOVE).read_bytes()))
    write_vectors(wide, data, 100_000)
    table(
        ["file", "featurekit", "`read_csv`", "`str.split` and `cast`"],
        [row("GloVe 6B, 100,000 × 50", narrow, 50), row("GloVe layout, 100,000 × 300", wide, 300)],
    )


def quora(data: Path, scratch: Path) -> fk.Features:
    return fk.build(RECIPE, data / "quora", scratch, params={"glove": data / GLOVE}, progress=False)


def embeddings(data: Path, scratch: Path) -> Iterator[tuple[str, dict[str, pl.DataFrame]]]:
    orders = {
        "case, three stemmers, any one edit": WINNERS,
        "the default order": fk.Embedding.lookup,
        'the default order, then "nearest"': [*fk.Embedding.lookup, "nearest"],
    }
    for name, lookup in orders.items():
        embedding = fk.Embedding(text.tokens("text"), fk.Vectors(data / GLOVE), lookup)
        questions = corpora.real(data, "quora").to_frame()
        recipe = fk.Recipe(splits={"train": questions}, features={"embedding": embedding})
        yield name, fk.build(recipe, cache=scratch, progress=False).state("embedding")
    yield "recipes/quora.py", quora(data, scratch).state("embedding")


def coverage(data: Path, scratch: Path) -> None:
    last = (
        (name, state["summary of coverage"].row(-1)) for name, state in embeddings(data, scratch)
    )
    rows = ([name, f"{row[-2]}%", f"{row[-1]}%"] for name, row in last)
    table(["look-up", "distinct words", "running text"], rows)


def matches(data: Path, scratch: Path) -> None:
    """200 matches that differ by more than case, for someone to read."""
    for name, state in embeddings(data, scratch):
        inexact = state["matches"].filter(~pl.col("rule").is_in(WINNERS[:4]))
        drawn = inexact.sample(200, seed=2027).select("word", "match").rows()
        print(f"{name}:", "; ".join(f"{word} → {match}" for word, match in drawn), end="\n\n")


def padding(data: Path, scratch: Path) -> None:
    sequences = quora(data, scratch)["train"].table("sequences")
    lengths = sequences["ids"].list.len()
    tokens, fixed = int(lengths.sum()), len(lengths) * int(lengths.max())

    def row(name: str, **options: float) -> list[str]:
        batches = fk.Batches(sequences, 512, **options)
        cells = sum(batch.ids.size for batch in batches)
        kept = sum(int(batch.lengths.sum()) for batch in batches)
        shares = (cells / fixed, 1 - kept / cells, 1 - kept / tokens)
        return [name, *(f"{share:.1%}" for share in shares), duration(best(lambda: list(batches)))]

    table(
        ["batches of 512", "cells", "padding among them", "tokens cut", "one pass"],
        [
            [f"all {lengths.max()} wide", "100%", f"{1 - tokens / fixed:.1%}", "0.0%", ""],
            row("each as wide as its longest row"),
            row("`percentile=95`", percentile=95),
            row("`bucket=True`", bucket=True),
        ],
    )


def recipe(data: Path, scratch: Path) -> None:
    questions = corpora.generated(corpora.real(data, "quora"), 1_300_000).to_frame("question_text")
    rows = questions.with_row_index("qid").with_columns(target=(pl.col("qid") % 16 == 0).cast(int))
    rows[:1_000_000].write_csv(scratch / "train.csv")
    rows[1_000_000:].drop("target").write_csv(scratch / "test.csv")
    write_vectors(scratch / "glove.txt", data, 2_200_000)
    build = [sys.executable, "-m", "featurekit", "build", RECIPE, "--json", "--data", scratch]
    build += ["--cache", scratch / "cache", "--set", f"glove={scratch / 'glove.txt'}"]
    first, again = command(*build), command(*build)
    features = json.loads(first.output)["features"]
    words = len(fk.load("quora", scratch / "cache").state("embedding", "vocabulary"))
    mapped = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    table(
        ["", "measured"],
        [
            ["distinct tokens", f"{words:,}"],
            *([name, duration(feature["seconds"])] for name, feature in features.items()),
            ["the whole first build", duration(first.seconds)],
            ["its peak heap", f"{first.heap / 1e9:.2f} GB"],
            ["its peak with mapped files", f"{mapped / 1e9:.2f} GB"],
            ["the next build", duration(again.seconds)],
        ],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, parsing, coverage, matches, padding, recipe)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, help="a folder for temporary files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        parts[options.part](options.data.absolute(), Path(folder))
