"""The commands and their options."""

import argparse
import re
from collections.abc import Callable

from featurekit.cli import authoring


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="featurekit", description="Build text features from a recipe, and look after them."
    )
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: str, purpose: str, recipe: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(run=run)
        if recipe:
            sub.add_argument("recipe", help="the recipe's Python file")
            sub.add_argument("--data", metavar="DIR", help="replaces the recipe's data folder")
            sub.add_argument(
                "--set",
                metavar="NAME=VALUE",
                type=_setting,
                action="append",
                default=[],
                help="fills a parameter that the recipe declares",
            )
        sub.add_argument(
            "--cache", metavar="DIR", help="default: $FEATUREKIT_CACHE, else the nearest cache/"
        )
        sub.add_argument("--json", action="store_true", help="print JSON on standard output")
        sub.add_argument("--traceback", action="store_true", help="show where an error came from")
        return sub

    build = command("build", "building:build", "Bring a recipe's features up to date.", recipe=True)
    build.add_argument(
        "--only",
        metavar="NAME",
        action="append",
        default=[],
        help="build this feature and what it needs",
    )
    predict = command(
        "predict", "predict:predict", "Build, score the model, and write its predictions.", True
    )
    predict.add_argument("--output", "-o", metavar="FILE", help="default: submission.csv")
    rows = predict.add_mutually_exclusive_group()
    rows.add_argument("--split", metavar="NAME", help="default: test, or the only other split")
    rows.add_argument("--input", metavar="FILE", help="predict these rows, as a saved recipe must")
    predict.add_argument(
        "--sample", metavar="FILE", help="its columns and order; default: sample_submission.csv"
    )
    authoring.add_new_rows_options(predict)
    for sub in (build, predict):
        sub.add_argument(
            "--dask", metavar="ADDRESS", help="compute on this Dask scheduler's workers"
        )
        sub.add_argument("--remote", metavar="URL", help="fetch what this shared cache has")
    command("status", "building:status", "Say what would be built, and why.", recipe=True)
    evaluate = command(
        "evaluate", "evaluate:evaluate", "Score each feature, alone and left out.", recipe=True
    )
    evaluate.add_argument(
        "--only", metavar="NAME", action="append", default=[], help="score this feature"
    )
    evaluate.add_argument("--metric", help=f"{authoring.METRICS}; default: the recipe's")
    evaluate.add_argument(
        "--rows", metavar="N", type=int, default=100_000, help="sample so many; default: 100000"
    )

    authoring.add_commands(command)

    a_build = "a name for its latest build, or name@id"
    command("list", "builds:list_builds", "List the builds in the cache.")
    command("show", "builds:show", "Show a build's lineage, shapes and files.").add_argument(
        "build", help=a_build
    )
    diff = command("diff", "builds:diff", "Compare two builds.")
    diff.add_argument("first", help=a_build)
    diff.add_argument("second", help=a_build)
    command("verify", "upkeep:verify", "Hash every file in the cache again.")
    command("pin", "upkeep:pin", "Keep a build from gc.").add_argument("build", help=a_build)
    command("unpin", "upkeep:unpin", "Let gc remove a build again.").add_argument(
        "build", help=a_build
    )
    for name, purpose in (("push", "Copy a build to"), ("pull", "Copy a build from")):
        sharing = command(name, f"sharing:{name}", f"{purpose} a shared cache.")
        sharing.add_argument("build", help=a_build)
        sharing.add_argument("url", help="a folder, s3://bucket/folder or gs://bucket/folder")
    gc = command("gc", "upkeep:gc", "Free space. Pinned and latest builds stay.")
    gc.add_argument("--max-size", metavar="SIZE", type=_size, help="such as 500MB or 20GB")
    gc.add_argument("--older-than", metavar="AGE", type=_age, help="such as 12h, 30d or 8w")
    gc.add_argument("--dry-run", action="store_true", help="only say what would go")
    return top


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _quantity(units: dict[str, float], example: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", text.lower())
        if not match or (match[2] not in units and float(match[1])):
            raise argparse.ArgumentTypeError(f"expected a value such as {example}, not {text!r}")
        return float(match[1]) * units.get(match[2], 1)

    return read


_size = _quantity(
    {"": 1, "b": 1}
    | {
        letter + ending: base**power
        for power, letter in enumerate("kmgt", 1)
        for ending, base in {"": 1000, "b": 1000, "ib": 1024}.items()
    },
    "20GB",
)
_age = _quantity({"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}, "30d")
