"""The options of the commands that start a recipe, look into it, and hand its build on."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

METRICS = "auc, f1, accuracy, log_loss, rmse, mae, r2, pearson, spearman or qwk"
_SEVERAL: dict[str, Any] = {"metavar": "NAME", "action": "append", "default": []}


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    new = command("new", "new:new", "Write recipes/NAME.py for your data, or copy a recipe.")
    new.add_argument("name", help="the recipe's name")
    origin = new.add_mutually_exclusive_group(required=True)
    origin.add_argument("--train", metavar="FILE", help="the labelled rows")
    origin.add_argument(
        "--from",
        dest="shipped",
        metavar="RECIPE",
        help="vkcup, quora, vkcup_stack, quora_stack or quora_encoder",
    )
    new.add_argument("--test", metavar="FILE", help="the rows to predict")
    new.add_argument("--metric", help=f"{METRICS}; default: by the target")
    new.add_argument(
        "--join",
        metavar="FILE",
        nargs="+",
        action="extend",
        default=[],
        help="a file in which both look up more columns, or a file for each",
    )
    new.add_argument(
        "--encoder",
        metavar="MODEL",
        nargs="?",
        const="",
        help="add a transformer's vectors; default: a small model that suits the language",
    )
    columns = new.add_argument_group("columns, where the guess is wrong")
    columns.add_argument("--id", metavar="NAME", help="the column that identifies a row")
    columns.add_argument("--text", help="a column of text; may be repeated", **_SEVERAL)
    columns.add_argument("--target", help="a column of labels; may be repeated", **_SEVERAL)
    columns.add_argument("--order", metavar="A,B,C", help="the labels from lowest to highest")
    _add_reading_options(new)

    preview = command(
        "preview", "preview:preview", "Show a few rows before and after each feature.", recipe=True
    )
    preview.add_argument("--rows", metavar="N", type=int, default=5, help="default: 5")
    preview.add_argument("--split", metavar="NAME", help="default: the training split")
    preview.add_argument("--only", help="show this feature and what it needs", **_SEVERAL)

    report = command(
        "report", "report:report", "Write one HTML page on the data and features.", recipe=True
    )
    report.add_argument("--output", "-o", metavar="FILE", help="default: NAME-report.html")
    report.add_argument(
        "--retime", action="store_true", help="compute cached features again, to time them"
    )

    export = command("export", "export:export", "Write a build as plain parquet and npz files.")
    export.add_argument("build", help="a name for its latest build, or name@id")
    export.add_argument("folder", help="where the files go")

    save = command("save", "export:save", "Write a build's fitted recipe as one file.")
    save.add_argument("build", help="a name for its latest build, or name@id")
    save.add_argument("file", help="the file to write")
    save.add_argument("--recipe", metavar="FILE", help="default: the file that it was built from")

    transform = command(
        "transform",
        "export:transform",
        "Compute a saved recipe's features for a file. It runs its code.",
    )
    transform.add_argument("saved", help="what `featurekit save` or features.save wrote")
    transform.add_argument("input", help="a file or a glob of new rows")
    transform.add_argument("folder", help="where the files go")
    transform.add_argument("--only", help="compute this feature; may be repeated", **_SEVERAL)
    add_new_rows_options(transform)


def add_new_rows_options(parser: ArgumentParser) -> None:
    pairs: dict[str, Any] = {"nargs": 2, "action": "append", "default": []}
    parser.add_argument("--join", metavar=("FILE", "KEY"), help="look the rows up there", **pairs)
    parser.add_argument("--rename", metavar=("OLD", "NEW"), help="rename a column", **pairs)
    _add_reading_options(parser)


def reading_options(options: Namespace) -> dict[str, Any]:
    """The arguments for `fk.read` that were given."""
    given = vars(options) | {"columns": options.columns and options.columns.split(",")}
    names = ("encoding", "separator", "quoted", "escaped", "columns", "format", "member")
    return {name: given[name] for name in names if given[name] is not None}


def _add_reading_options(parser: ArgumentParser) -> None:
    reading = parser.add_argument_group("options of fk.read, where the files do not tell")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--separator", metavar="CHARACTER")
    reading.add_argument("--quoted", action=BooleanOptionalAction)
    reading.add_argument("--escaped", action=BooleanOptionalAction)
    reading.add_argument("--format", metavar="NAME")
    reading.add_argument("--member", metavar="NAME", help="a file of a zip, or a sheet")
    reading.add_argument("--columns", metavar="A,B,C", help="names, for files without a header")
