"""`new`."""

import os
import re
import shlex
from argparse import Namespace
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from featurekit.cli.authoring import reading_options
from featurekit.cli.inputs import without_a_recipe
from featurekit.cli.reply import Reply, Table
from featurekit.errors import FeaturekitError, quoted
from featurekit.results.display import one_line
from featurekit.sources.download import is_url
from featurekit.store.records import BUILD_NAME
from featurekit.tools.scaffold.from_data import Draft, Request, draft
from featurekit.tools.scaffold.shipped import copy_of
from featurekit.tools.scaffold.survey import Given


def new(options: Namespace) -> Reply:
    recipe = _unused_path(options.name)
    if options.shipped and (options.metric or options.encoder is not None):
        raise FeaturekitError(
            "--metric and --encoder go with --train. --from copies a recipe as it is."
        )
    if options.shipped:
        files, picked, parts = copy_of(options.shipped, recipe), {}, []
    else:
        drafted = _drafted(recipe, options)
        files = {recipe: drafted.code.encode()}
        picked = {**asdict(drafted.roles), "metric": drafted.metric, "languages": drafted.languages}
        parts = _picked(drafted)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    command = shlex.join(
        [
            "featurekit",
            "predict" if b" model=" in files[recipe] else "build",
            recipe.as_posix(),
        ]
    )
    return Reply(
        {"recipe": recipe, "files": list(files), **picked},
        [*parts, *(f"Wrote {path.as_posix()}" for path in files), f"\nNext:\n    {command}"],
    )


def _unused_path(given: str) -> Path:
    name = given.removesuffix(".py")
    if not re.fullmatch(BUILD_NAME, name):
        raise FeaturekitError(
            f"{quoted(given)} cannot name a recipe. Give a name without a folder, such as reviews."
        )
    # Python's own package `test` is one that nothing imports.
    if name.isidentifier() and name != "test" and (module := find_spec(name)) and module.origin:
        raise FeaturekitError(
            f"a recipe called {quoted(name)} would hide the Python module of that name. "
            f"Choose another, such as {name}_features."
        )
    path = Path("recipes", f"{name}.py")
    if os.path.lexists(path):
        raise FeaturekitError(f"{path.as_posix()} exists already. Choose another name.")
    return path


def _drafted(recipe: Path, options: Namespace) -> Draft:
    def absolute(path: str) -> Path | str:
        if is_url(path):
            return path
        return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links stay)

    request = Request(
        absolute(options.train),
        options.test and absolute(options.test),
        list(map(absolute, options.join)),
        reading_options(options),
        Given(options.id, options.target, options.text, options.metric),
        options.order and options.order.split(","),
        str(absolute(model)) if (model := options.encoder) and Path(model).is_dir() else model,
    )
    try:
        with without_a_recipe():
            return draft(recipe, request)
    except FeaturekitError as error:
        if "fk.read" in error.message:
            error.message += "\n`featurekit new --help` lists these options of fk.read."
        raise


def _picked(drafted: Draft) -> list[str | Table]:
    roles, folds = drafted.roles, drafted.roles.folds
    picked = {
        "id": [roles.id or "(none: rows are numbered)"],
        "target": roles.target or ["(none)"],
        "metric": [drafted.metric or ""],
        "text": roles.texts,
        "language": [name.capitalize() for name in drafted.languages.values()],
        "pair": roles.pair,
        "compared with": roles.prompts,
        "numbers": roles.numbers,
        "categories": roles.categories,
        "dates": list(roles.dates),
        "folds by": folds.linked or [folds.time or folds.group or "runs of rows" * (folds.run > 1)],
        "left out": roles.unused,
    }
    rows = [(role, one_line(", ".join(names), 300)) for role, names in picked.items() if any(names)]
    unclear = (
        f"\nIn {quoted(name)}, the day and the month cannot be told apart. To use it, add a "
        f'feature such as fk.Dates({quoted(name)}, "%d/%m/%Y").'
        for name in roles.unclear_dates
    )
    return [
        *drafted.notes,
        "",
        Table(["picked as", "columns"], rows),
        *unclear,
        "\nIf that is wrong, edit the recipe, or give --id, --text, --target or --metric.",
    ]
