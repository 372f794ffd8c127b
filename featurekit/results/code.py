"""The code of a build, for new rows: found on disk or held in memory, and checked to be its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from functools import partial
from io import StringIO
from pathlib import Path
from types import FunctionType
from typing import Any

from featurekit.core import forks
from featurekit.errors import FeaturekitError, printable, quoted, shown_path
from featurekit.keys import bytecode
from featurekit.keys.inputs import InputFiles
from featurekit.keys.observed import Observer
from featurekit.recipe.loading import recipe_file, run_recipe
from featurekit.recipe.parameters import Settings, literals
from featurekit.recipe.plan import Node, Plan
from featurekit.recipe.recipe import Recipe
from featurekit.recipe.workspace import Edit, Workspace
from featurekit.store.records import Manifest, Run
from featurekit.store.store import Store

_WAYS_ON = (
    "Go back to the code that it was built with, and name it with fk.load(..., recipe=FILE); "
    "or build again; or use a file from features.save, which holds its own code."
)


class Code:
    def __init__(
        self,
        plan: Plan,
        workspace: Workspace,
        settings: Settings,
        files: InputFiles,
        manifest: Manifest,
    ) -> None:
        self.plan, self.workspace, self.settings, self.files = plan, workspace, settings, files
        reaches = [node.definition.reached for node in plan.transformed]
        self._declared = {path: found for each in reaches for path, found in each.files.items()}
        self._with_users_code = [
            node for node, each in zip(plan.transformed, reaches, strict=True) if each.defined
        ]
        self.observer = Observer(plan.recipe.site.folder, files.stamps)
        records = manifest.features | manifest.nested
        self.observed = {node: records[node.name].lineage.observed for node in plan.transformed}
        self._globals = self._globals_now()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Refuses if a declared file, or something that a notebook defined, has changed."""
        forks.require_queries("a recipe's code")
        if changed := self.files.changed(self._declared):
            raise FeaturekitError(
                f"{shown_path(changed)} has changed since this build. Build again."
            )
        for label in (
            each for seen in self.observed.values() for each in self.observer.changed(seen)
        ):
            raise FeaturekitError(f"{printable(label)} has changed since this build. Build again.")
        with self.workspace.running() if self._with_users_code else nullcontext():
            for node, names, name, value in self._globals:
                if (
                    names.get(name) is not value
                    and node.define(node.step).key != node.definition.key
                ):
                    raise FeaturekitError(
                        f"{node.who} uses {quoted(name)}, which was defined anew after this build. "
                        "Build again."
                    )
            try:
                yield
            finally:  # What the code itself sets, such as a model that it loads once, is no change.
                self._globals = self._globals_now()

    def _globals_now(self) -> list[tuple[Node, dict[str, Any], str, Any]]:
        return [
            (node, function.__globals__, name, function.__globals__.get(name))
            for node in self._with_users_code
            for function in node.definition.reached.defined
            if isinstance(function, FunctionType)
            for name in bytecode.uses(function.__code__).globals
        ]


def find_code(
    store: Store,
    manifest: Manifest,
    run: Run | None,
    recipe: Recipe | str | os.PathLike[str] | None,
    params: Mapping[str, object],
) -> Code:
    """Run the given recipe, or else the file that the build came from on this machine."""
    from featurekit.portable.trimming import without_tables

    forks.require_queries("a recipe's code")
    cannot = f"cannot run the code of {manifest.reference}"
    if manifest.inputs is None:
        raise FeaturekitError(f"{cannot}: an earlier featurekit built it. Build it again.")
    if not (run and run.nested_states == manifest.nested_states()):
        run = next(iter(store.runs(f"{manifest.reference}.")), None)
    if recipe is None:
        recipe = next(iter(_files_of(store, run)), None) if run else None
    if recipe is None:
        raise FeaturekitError(
            f"{cannot}: its recipe is no file here, and code is never run out of a cache. Name "
            "the file or the object with fk.load(..., recipe=), or use a file from features.save, "
            "which holds its own code."
        )
    given = recipe if isinstance(recipe, Recipe) else recipe_file(recipe)
    data = Path(run.data) if run and run.is_data_given else None
    settings = Settings({**params, **literals(run.given if run else {})}, data)
    signatures = run.signatures if run else manifest.signatures()
    attempt = partial(_checked, store, manifest, signatures, given, settings)
    # A file that reads its rows at the top need not, unless its features are made from them.
    with suppress(FeaturekitError):
        return attempt(without_tables)
    try:
        return attempt(None)
    except FeaturekitError as error:
        raise FeaturekitError(f"{cannot}: {str(error).rstrip('.')}. {_WAYS_ON}") from error


def _files_of(store: Store, run: Run) -> list[Path]:
    """A project copied together with its cache uses its own recipe."""
    paths = (Path(os.path.normpath(store.root / place)) for place in run.recipe)
    return [
        path
        for path in dict.fromkeys(paths)
        if os.path.isfile(path)  # noqa: PTH113 (it takes a folder that cannot be read for none)
        and not path.is_relative_to(store.root)
        and not path.resolve().is_relative_to(store.root.resolve())
    ]


def _checked(
    store: Store,
    manifest: Manifest,
    expected: Mapping[str, str],
    given: Recipe | Path,
    settings: Settings,
    edit: Edit | None,
) -> Code:
    workspace = Workspace(None if isinstance(given, Recipe) else given, edit)
    files = InputFiles(store.stamps)
    with workspace.importing(), redirect_stdout(StringIO()):
        recipe = given if isinstance(given, Recipe) else run_recipe(workspace, settings)[0]
        if edit and not isinstance(given, Recipe):  # It has taken the splits away.
            recipe.train, recipe.fit_on = manifest.train, manifest.fit_on()
        plan = Plan(recipe, settings.data or recipe.data, list(manifest.features), files.digest)
        # Every key is made now, while imports still find the recipe's own modules.
        signatures = {node: node.signature() for node in plan.nodes.values()}
    for node in plan.transformed:
        if signatures[node] != expected.get(node.name):
            raise FeaturekitError(
                f"{node.who} no longer has the key that it had in that build, so its code, a "
                "parameter, a declared file or a library has changed",
                node.site,
            )
    return Code(plan, workspace, settings, files, manifest)
