"""Score a stack recipe on labels that no level of it has seen.

    python benchmarks/scores.py vkcup --data DIR
    python benchmarks/scores.py quora --data DIR --set glove=FILE

A fifth of the labelled rows moves to test.csv, and `predict` runs from the start on the rest.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from measure import command, duration, table
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

RECIPES = Path(__file__).parents[1] / "recipes"
LAYOUTS = {"vkcup": (";", "ID", "Answer", roc_auc_score), "quora": (",", "qid", "target", f1_score)}


def held_out(name: str, data: Path, fifth: int, folder: Path, options: list[str]) -> list[object]:
    separator, key, label, metric = LAYOUTS[name]
    files = {
        file.name: pl.read_csv(file, separator=separator, infer_schema=False)
        for file in data.glob("*.csv")
    }
    train, test = files["train.csv"], files["test.csv"]
    cuts = StratifiedKFold(5, shuffle=True, random_state=1).split(train, train[label])
    kept, held = (train[rows] for rows in list(cuts)[fifth])
    files |= {"train.csv": kept, "test.csv": pl.concat([held.select(test.columns), test])}
    for file, frame in files.items():
        frame.write_csv(folder / file, separator=separator)
    out = folder / "submission.csv"
    places = ["--data", folder, "--output", out, "--cache", folder / "cache"]
    usage = command(
        sys.executable,
        "-m",
        "featurekit",
        "predict",
        RECIPES / f"{name}_stack.py",
        *places,
        *options,
    )
    answers = pl.read_csv(out, schema_overrides={key: pl.String}).head(len(held))
    assert answers[key].equals(held[key])
    score = metric(held[label].cast(pl.Int8), answers[:, 1])
    return [
        fifth,
        f"{score:.4f}",
        usage.output.splitlines()[-2].partition(":")[0],
        duration(usage.seconds),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=LAYOUTS)
    parser.add_argument("--data", type=Path, required=True, help="the competition's folder")
    parser.add_argument("--fifths", type=int, nargs="+", choices=range(5), default=range(5))
    options, for_predict = parser.parse_known_args()

    def row(fifth: int) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            return held_out(options.name, options.data, fifth, Path(folder), for_predict)

    table(["fifth", "held out", "predict's estimate", "time"], map(row, options.fifths))


if __name__ == "__main__":
    main()
