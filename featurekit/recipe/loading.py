"""A recipe made ready to build: its file run, its graph planned, its code fingerprinted."""

import os
import sys
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from featurekit.core import forks, libraries
from featurekit.core.digests import digest
from featurekit.core.failures import explained
from featurekit.errors import FeaturekitError, Site, choices, quoted, shown_path
from featurekit.keys.inputs import InputFiles
from featurekit.keys.named_files import named_at_the_top
from featurekit.keys.top_level import TopLevel, variables_in, variables_starting
from featurekit.keys.watching import Seen, watching
from featurekit.recipe.parameters import Settings
from featurekit.recipe.plan import Plan
from featurekit.recipe.recipe import Recipe
from featurekit.recipe.workspace import Workspace
from featurekit.store.store import Store


@dataclass(frozen=True)
class Loaded:
    name: str
    plan: Plan
    workspace: Workspace
    settings: Settings
    files: InputFiles
    code_files: dict[Path, str]
    """The recipe's files, and those that it read as it ran, each with its hash."""
    named: set[Path]
    """More files and globs that it may have read."""
    variables: dict[str, list[str]]
    """The environment variables that it names, with their hashes before and after it ran."""
    store: Store


def load_recipe(
    given: Recipe | str | os.PathLike[str],
    data: str | os.PathLike[str] | None,
    params: Mapping[str, object],
    only: Sequence[str],
    store: Store,
) -> Loaded:
    forks.require_queries("a build")
    settings = Settings(params, None if data is None else Path(data).expanduser().absolute())
    workspace = Workspace(None if isinstance(given, Recipe) else recipe_file(given))
    files, before = InputFiles(store.stamps), dict(os.environ)
    with workspace.importing():
        recipe, seen = (
            (given, Seen()) if isinstance(given, Recipe) else run_recipe(workspace, settings)
        )
        for name in params.keys() - settings.declared.keys():
            known = choices(name, settings.declared, "parameters")
            known += " To set one, give the recipe's file." * isinstance(given, Recipe)
            raise FeaturekitError(
                f"the recipe has no parameter {quoted(name)}. {known}", recipe.site
            )
        folder = settings.data or recipe.data
        if settings.data and not folder.is_dir():
            raise FeaturekitError(f"there is no data folder {shown_path(folder)}.", recipe.site)
        plan = Plan(recipe, folder, only, files.digest)
        reaches = [node.definition.reached for node in plan.nodes.values()]
    opened = seen.files()
    for reached in reaches:
        opened += [Path(file) for file in reached.code_files if Site(file, 0).is_file]
    opened += [Path(recipe.site.file)] if recipe.site.is_file else []
    opened = [path for path in opened if path.is_file() and not path.is_relative_to(store.root)]
    code_files = {path.absolute(): files.digest(path) for path in opened} | workspace.sources
    top_level = TopLevel(vars(module) for module in workspace.modules.values())
    statements = top_level.statements() if workspace.file else _session(recipe).leading_to(recipe)
    named = seen.listed | named_at_the_top(statements, {Path.cwd(), folder, recipe.site.folder})
    sources = list(top_level.sources())
    variables = {
        name: sorted({digest(before.get(name)), digest(os.environ.get(name))})
        for name in sorted(variables_in(sources) | variables_starting(sources))
    }
    name = recipe.name_in(workspace.file)
    return Loaded(
        name, plan, workspace, settings, files, code_files, named - seen.written, variables, store
    )


def _session(recipe: Recipe) -> TopLevel:
    """The module that defined a recipe: a file of the user's, or else the notebook."""
    homes = (m for m in list(sys.modules.values()) if libraries.file_of(m) == recipe.site.file)
    home = next(homes, None) if recipe.site.is_file else sys.modules["__main__"]
    return TopLevel([vars(home)] if home else [])


def recipe_file(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (links stay as written)
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*.py")]
        known = choices(path.name, beside, "Python files beside it")
        raise FeaturekitError(f"there is no recipe file {shown_path(path)}. {known}")
    if zipfile.is_zipfile(path):
        raise FeaturekitError(
            f"{shown_path(path)} is no Python file. fk.restore opens a saved recipe."
        )
    return path


def run_recipe(workspace: Workspace, settings: Settings) -> tuple[Recipe, Seen]:
    top = Site(str(workspace.file), 1)
    with explained(top), settings.applied(), watching() as seen:
        recipe = getattr(workspace.run(), "recipe", None)
    if not isinstance(recipe, Recipe):
        raise FeaturekitError("the file must set `recipe = fk.Recipe(...)` at its top level.", top)
    return recipe, seen
