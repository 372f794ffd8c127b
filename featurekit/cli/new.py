"""`new`."""

import os
import re
import shlex
from argparse import Namespace
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from featurekit.cli.authoring import reading_options
from featurekit.cli.reply import Reply, Table
from featurekit.errors import FeaturekitError, quoted
from featurekit.store.records import BUILD_NAME
from featurekit.tools.scaffold.from_data import Draft, Request, draft
from featurekit.tools.scaffold.shipped import copy_of


def new(options: Namespace) -> Reply:
    recipe = _unused_path(options.name)
    if options.shipped:
        files, picked, parts = copy_of(options.shipped, recipe), {}, []
    else:
        drafted = _drafted(recipe, options)
        files = {recipe: drafted.code.encode()}
        picked = {**asdict(drafted.roles), "languages": drafted.languages}
        parts = _picked(drafted)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    command = shlex.join(["featurekit", "build", recipe.as_posix()])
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
    train, test, join = (
        path and Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links stay)
        for path in (options.train, options.test, options.join)
    )
    reading = reading_options(options)
    try:
        return draft(
            recipe, Request(train, test, join, reading, options.id, options.target, options.text)
        )
    except FeaturekitError as error:
        error.site = None  # There is no recipe yet to point at.
        error.message = error.message.removesuffix(" --data names another folder.")
        if "fk.read" in error.message:
            error.message += "\n`featurekit new --help` lists these options of fk.read."
        raise


def _picked(drafted: Draft) -> list[str | Table]:
    roles = drafted.roles
    picked = {
        "id": roles.id or "(none: rows are numbered)",
        "target": ", ".join(roles.target) or "(none)",
        "text": ", ".join(roles.texts),
        "language": ", ".join(name.capitalize() for name in drafted.languages.values()),
        "numbers": ", ".join(roles.numbers),
        "categories": ", ".join(roles.categories),
        "left out": ", ".join(roles.unused),
    }
    return [
        *drafted.notes,
        "",
        Table(["picked as", "columns"], [row for row in picked.items() if row[1]]),
        "\nIf that is wrong, edit the recipe, or give --id, --text or --target.",
    ]
