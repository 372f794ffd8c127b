"""`fk.build` and `fk.status`."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from featurekit.building import manifests
from featurekit.building.jobs import Jobs, NotBuilt
from featurekit.building.loaded import Loaded, load_recipe
from featurekit.building.new_rows import NewRows
from featurekit.building.plan import Node
from featurekit.building.progress import Progress
from featurekit.building.runner import Runner
from featurekit.building.tables import stored_tables
from featurekit.errors import FeaturekitError
from featurekit.features import Features
from featurekit.outcome import Outcome
from featurekit.recipe import Recipe
from featurekit.store.records import Manifest
from featurekit.store.session import writing
from featurekit.store.store import Store

PathLike = str | os.PathLike[str]


def build(
    recipe_or_path: Recipe | PathLike,
    data: PathLike | None = None,
    cache: PathLike | None = None,
    *,
    params: Mapping[str, object] | None = None,
    only: str | Sequence[str] = (),
    progress: bool = True,
) -> Features:
    """Bring a recipe's features up to date, and return them.

    data: replaces the recipe's data folder.
    params: values for the parameters that the recipe declares with `fk.param`.
    only: build these features and what they need. Such a build does not become the latest.
    """
    store = Store(cache)
    only = [only] if isinstance(only, str) else list(only)
    loaded = load_recipe(recipe_or_path, data, params or {}, only, store)
    previous = _latest(store, loaded.name)
    with running_on(loaded, store, previous, progress) as runner:
        for node in loaded.plan.nodes.values():
            bring_up_to_date(runner, node)
            runner.jobs.progress.advance()
        manifest = manifests.manifest(loaded, runner)
        partial = len(loaded.plan.features) < len(loaded.plan.recipe.features)
        runner.jobs.session.publish(
            manifest, None if partial else loaded.latest(manifest, runner.tables)
        )
        return Features(
            store, manifest, NewRows(loaded, runner), manifests.outcome(loaded, runner, previous)
        )


def status(
    recipe_or_path: Recipe | PathLike,
    data: PathLike | None = None,
    cache: PathLike | None = None,
    *,
    params: Mapping[str, object] | None = None,
) -> Outcome:
    """What `build` would compute, and why. It runs no feature and adds nothing to the cache."""
    store = Store(cache)
    loaded = load_recipe(recipe_or_path, data, params or {}, [], store)
    previous = _latest(store, loaded.name)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        running_on(loaded, Store(scratch), previous, False, shelf=store) as runner,
    ):
        for node in loaded.plan.nodes.values():
            bring_up_to_date(runner, node)
        return manifests.outcome(loaded, runner, previous)


@contextmanager
def running_on(
    loaded: Loaded,
    store: Store,
    previous: Manifest | None,
    progress: bool,
    shelf: Store | None = None,
) -> Iterator[Runner]:
    bar = Progress(len(loaded.plan.nodes), progress)
    with closing(bar), writing(store) as session, loaded.workspace.running():
        jobs = Jobs(session, bar, shelf)
        tables = stored_tables(loaded.plan, jobs, loaded.files)
        earlier = previous.entries if previous else []
        yield Runner(loaded.plan, tables, jobs, loaded.files, earlier, dry=shelf is not None)


def bring_up_to_date(runner: Runner, node: Node) -> None:
    for split in [None, *runner.output_splits(node)]:
        try:
            runner.fit(node) if split is None else runner.rows(node, split)
        except NotBuilt:
            runner.unknown.add(node)


def _latest(store: Store, name: str) -> Manifest | None:
    try:
        return store.manifest(name)
    except FeaturekitError:
        return None
