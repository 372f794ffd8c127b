"""The unedited starter recipe on each labelled data set, beside a scikit-learn script.

    python benchmarks/starters.py --data DIR [--only sick mrpc] [--encoder] [--autogluon PYTHON]

A set without test labels has a fifth of its rows held out. Each time is that of whole processes,
from an empty cache. --autogluon names the Python of an environment with autogluon.tabular.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics

PEER = Path(__file__).with_name("starter_peers.py")


class Contest(NamedTuple):
    train: pl.DataFrame
    test: pl.DataFrame
    texts: list[str]
    target: list[str]
    metric: str


def contests(data):
    def read(name, **options):
        return pl.read_csv(data / name, **options)

    def joined(left, right):
        return left.join(
            right,
            left.columns[0] if left.columns[0] in right else right.columns[0],
            maintain_order="left",
        )

    def solved(name):
        return read(f"{name}/train.csv"), joined(
            read(f"{name}/test.csv"), read(f"{name}/solution.csv")
        )

    def held_out(rows):
        is_test = np.random.default_rng(0).random(len(rows)) < 0.2
        return rows.filter(~is_test), rows.filter(is_test)

    yield (
        "sick",
        Contest(*solved("sick"), ["sentence_A", "sentence_B"], ["relatedness_score"], "pearson"),
    )
    yield "mrpc", Contest(*solved("mrpc"), ["first", "second"], ["is_paraphrase"], "auc")
    train, test = (
        joined(read(f"commonlit/summaries_{split}.csv"), read(f"commonlit/prompts_{split}.csv"))
        for split in ("train", "test")
    )
    test = joined(test, read("commonlit/solution.csv"))
    yield "commonlit", Contest(train, test, ["text"], ["content", "wording"], "rmse")
    yield "goemotions", Contest(*solved("goemotions"), ["text"], ["labels"], "auc")
    banking = (read(f"banking77/{split}.csv") for split in ("train", "test"))
    yield "banking77", Contest(*banking, ["text"], ["category"], "accuracy")
    japanese = (read(f"japanese/data_{split}.csv").drop("") for split in ("train", "test"))
    yield "japanese", Contest(*japanese, ["sent"], ["label"], "auc")
    yield (
        "imdb",
        Contest(*held_out(read("imdb/reviews.csv").drop("")), ["review"], ["sentiment"], "auc"),
    )
    yield "quora", Contest(*held_out(read("quora/train.csv")), ["question_text"], ["target"], "f1")
    questions = joined(*(read(f"vkcup/{name}.csv", separator=";") for name in ("train", "data")))
    yield "vkcup", Contest(*held_out(questions), ["Question"], ["Answer"], "auc")


def score(contest, submission):
    scores = []
    for name in submission.columns[1:]:
        column, _, label = name.partition("=")
        truth = contest.test[column]
        truth = truth.str.split(",").list.contains(label) if label else truth
        function = {
            "pearson": lambda truth, own: stats.pearsonr(truth, own).statistic,
            "auc": metrics.roc_auc_score,
            "rmse": metrics.root_mean_squared_error,
            "f1": metrics.f1_score,
            "accuracy": metrics.accuracy_score,
        }[contest.metric]
        scores.append(function(truth.to_numpy(), submission[name].to_numpy()))
    return np.mean(scores)


def run(folder, contest, *commands):
    """The last command's output, and the cells of its test score and of the time of them all."""
    started = time.perf_counter()
    for command in commands:
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    seconds = time.perf_counter() - started
    return (
        done.stdout,
        f"{score(contest, pl.read_csv(folder / 'submission.csv')):.3f} | {seconds:.0f} s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--encoder", action="store_true", help="with it, and without peers")
    parser.add_argument("--autogluon", metavar="PYTHON")
    options = parser.parse_args()
    peers = {"scikit-learn": sys.executable} | (
        {"AutoGluon": options.autogluon} if options.autogluon else {}
    )
    peers = {} if options.encoder else peers
    print("| Data | Rows | Metric | Folds | Test | Time |", *(f"{peer} | Time |" for peer in peers))
    print("| --- " * (6 + 2 * len(peers)) + "|")
    for name, contest in contests(options.data):
        if options.only and name not in options.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder, featurekit = Path(scratch), [sys.executable, "-m", "featurekit"]
            contest.train.write_csv(folder / "train.csv")
            contest.test.drop(contest.target).write_csv(folder / "test.csv")
            files = ["--train", "train.csv", "--test", "test.csv", "--metric", contest.metric]
            said, own = run(
                folder,
                contest,
                [*featurekit, "new", "starter", *files, *["--encoder"] * options.encoder],
                [*featurekit, "predict", "recipes/starter.py", "--cache", "cache", "--json"],
            )
            folds, task = json.loads(said)["score"], json.dumps(contest[2:])
            others = [
                run(folder, contest, [python, PEER, peer, task])[1]
                for peer, python in peers.items()
            ]
        cells = [
            name,
            f"{len(contest.train):,}",
            contest.metric,
            f"{folds['mean']:.3f} ± {folds['spread']:.3f}",
        ]
        print("|", " | ".join([*cells, own, *others]), "|", flush=True)


if __name__ == "__main__":
    main()
