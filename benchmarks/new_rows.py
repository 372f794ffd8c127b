"""A saved recipe beside a pickled scikit-learn union: the first row, more rows, and a large file.

python benchmarks/new_rows.py --data DIR
"""

import argparse
import sys
import tempfile
from pathlib import Path

import corpora
import joblib
import polars as pl
from measure import best, command, duration, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

import featurekit as fk

WORDS = {"ngram_range": (1, 2), "sublinear_tf": True, "token_pattern": r"(?u)\b\w\w+\b"}
CHARS = {"analyzer": "char_wb", "ngram_range": (2, 5), "sublinear_tf": True}
VKCUP = Path(__file__).parents[1] / "recipes/vkcup.py"


def first_row(code: str) -> float:
    return best(lambda: command(sys.executable, "-c", code), budget=10, most=5)


def beside_the_union(name: str, texts: pl.Series, folder: Path) -> list[str]:
    known, new = texts[1000:], texts[:1000].to_list()
    recipe = fk.Recipe(
        splits={"train": known.to_frame("text")},
        features={"words": fk.Tfidf("text", **WORDS), "chars": fk.Tfidf("text", **CHARS)},
    )
    saved, pickled = str(folder / f"{name}.fk"), str(folder / f"{name}.joblib")
    fk.build(recipe, cache=folder / "cache", progress=False).save(saved)
    union = make_union(TfidfVectorizer(**WORDS), TfidfVectorizer(**CHARS))
    joblib.dump(union.fit(known), pickled)
    fitted = fk.restore(saved)

    def ours(rows: list[str]):
        return fitted.transform({"text": rows}).matrix("words", "chars")

    assert abs(ours(new[:100]) - union.transform(new[:100])).max() < 1e-6
    pairs = [
        (
            first_row(
                f"import featurekit as fk; fk.restore({saved!r}).transform({{'text': 'hi'}})"
            ),
            first_row(f"import joblib; joblib.load({pickled!r}).transform(['hi'])"),
        ),
        [best(lambda f=f: [f([t]) for t in new[:200]]) / 200 for f in (ours, union.transform)],
        [best(lambda f=f: f(new)) for f in (ours, union.transform)],
    ]
    return [name, *(f"{duration(a)}; {duration(b)}, {b / a:.1f}×" for a, b in pairs)]


def whole_recipe(data: Path, folder: Path) -> list[list[str]]:
    saved = str(folder / "whole.fk")
    rows = corpora.real(data, "vkcup").to_frame("Question").with_row_index("ID")
    built = fk.build(VKCUP, data / "vkcup", folder / "cache", progress=False)
    saving = best(lambda: built.save(saved))
    fitted, row = fk.restore(saved), {"ID": 1, "Question": "Кто написал «Муму»?"}
    start = first_row(f"import featurekit as fk; fk.restore({saved!r}).transform({row!r})")
    found = [
        ["`save`", f"{duration(saving)}, {Path(saved).stat().st_size / 1e6:.1f} MB"],
        ["From process start to the first row", duration(start)],
        ["One row", duration(best(lambda: fitted.transform(row), most=50))],
    ]
    for copies in (5, 50):
        pl.concat([rows] * copies).write_csv(file := folder / "large.csv")
        used = command(
            sys.executable, "-m", "featurekit", "transform", saved, file, folder / str(copies)
        )
        what = f"`featurekit transform` of {len(rows) * copies:,} rows"
        found.append([what, f"{duration(used.seconds)}, {used.heap / 1e9:.2f} GB of heap"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        table(
            ["Fitted on", "Process start to first row", "One row", "1,000 rows"],
            (
                beside_the_union(name, corpora.real(data, name), Path(scratch))
                for name in ("vkcup", "quora", "banking77")
            ),
        )
        table(["`recipes/vkcup.py`", "Measured"], whole_recipe(data, Path(scratch)))


if __name__ == "__main__":
    main()
