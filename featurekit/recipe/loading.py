"""A recipe made ready to build: its file run, its graph planned, its code fingerprinted."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from featurekit.building.tables import Tables
from featurekit.core.failures import explained
from featurekit.core.files import File, split_at_glob
from featurekit.errors import FeaturekitError, Site, choices, quoted, shown_path
from featurekit.keys.inputs import InputFiles
from featurekit.keys.watching import watching
from featurekit.recipe.parameters import Settings
from featurekit.recipe.plan import Plan
from featurekit.recipe.recipe import Recipe
from featurekit.recipe.workspace import Workspace
from featurekit.results.outcome import Outcome
from featurekit.store.origins import origin
from featurekit.store.records import Latest, Manifest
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
    store: Store

    def latest(self, manifest: Manifest, tables: Tables, outcome: Outcome) -> Latest:
        """What `fk.load` needs to tell later whether this build is still current."""
        places = {(path.parent, path.name) for path in self.code_files}
        for reached in [tables.reached, *(n.definition.reached for n in self.plan.nodes.values())]:
            for declared in reached.declared:
                if not isinstance(declared, File):
                    paths = [
                        self.plan.folder / Path(pattern).expanduser()
                        for pattern in declared.patterns()
                    ]
                    places |= {split_at_glob(path) for path in paths}
                elif declared.path.is_dir():
                    places.add((declared.path, "**/*"))
                else:
                    places.add((declared.path.parent, declared.path.name))
        digests = self.files.digests | self.code_files
        origins = [origin(self.store, *place, digests) for place in sorted(places)]
        seconds = {n: f.seconds for n, f in outcome.features.items() if f.status == "built"}
        with suppress(FeaturekitError):
            before = self.store.latest(self.name).seconds
            seconds = {name: before[name] for name in manifest.features if name in before} | seconds
        return Latest(manifest.id, self._command(), origins, seconds)

    def _command(self) -> str:
        if self.workspace.file is None:
            return "fk.build(recipe)"
        words = ["featurekit", "build", str(self.workspace.file)]
        words += ["--data", str(self.settings.data)] if self.settings.data else []
        for name in self.settings.given:
            words += ["--set", f"{name}={self.settings.declared[name]}"]
        return shlex.join([*words, "--cache", str(self.store.root)])


def load_recipe(
    given: Recipe | str | os.PathLike[str],
    data: str | os.PathLike[str] | None,
    params: Mapping[str, object],
    only: Sequence[str],
    store: Store,
) -> Loaded:
    settings = Settings(params, None if data is None else Path(data).expanduser().absolute())
    workspace = Workspace(None if isinstance(given, Recipe) else _recipe_file(given))
    files = InputFiles(store.stamps)
    with workspace.importing():
        recipe, opened = (given, []) if isinstance(given, Recipe) else _run(workspace, settings)
        for name in params.keys() - settings.declared.keys():
            known = choices(name, settings.declared, "parameters")
            raise FeaturekitError(
                f"the recipe has no parameter {quoted(name)}. {known}", recipe.site
            )
        folder = settings.data or recipe.data
        if settings.data and not folder.is_dir():
            raise FeaturekitError(f"there is no data folder {shown_path(folder)}.", recipe.site)
        plan = Plan(recipe, folder, files.digest, only)
    for reached in (node.definition.reached for node in plan.nodes.values()):
        opened += [Path(file) for file in reached.code_files if Site(file, 0).is_file]
    opened += [Path(recipe.site.file)] if recipe.site.is_file else []
    opened = [path for path in opened if path.is_file() and not path.is_relative_to(store.root)]
    code_files = {path.absolute(): files.digest(path) for path in opened}
    name = recipe.name_in(workspace.file)
    return Loaded(name, plan, workspace, settings, files, code_files | workspace.sources, store)


def _recipe_file(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (links stay as written)
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*.py")]
        known = choices(path.name, beside, "Python files beside it")
        raise FeaturekitError(f"there is no recipe file {shown_path(path)}. {known}")
    return path


def _run(workspace: Workspace, settings: Settings) -> tuple[Recipe, list[Path]]:
    top = Site(str(workspace.file), 1)
    with explained(top), settings.applied(), watching() as watch:
        recipe = getattr(workspace.run(), "recipe", None)
    if not isinstance(recipe, Recipe):
        raise FeaturekitError("the file must set `recipe = fk.Recipe(...)` at its top level.", top)
    return recipe, watch.files()
