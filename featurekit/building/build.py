"""`fk.build` and `fk.status`."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from featurekit.building import manifests, runs, schedule
from featurekit.building.connections import Connections
from featurekit.building.hidden_folds import HiddenFolds
from featurekit.building.jobs import Jobs
from featurekit.building.progress import Progress
from featurekit.building.runner import Runner
from featurekit.building.tables import stored_tables
from featurekit.errors import FeaturekitError
from featurekit.recipe.loading import Loaded, load_recipe
from featurekit.recipe.plan import Node
from featurekit.recipe.recipe import Recipe
from featurekit.results.code import Code
from featurekit.results.features import Features
from featurekit.results.outcome import Outcome
from featurekit.store.records import Manifest
from featurekit.store.session import ReadOnlyError, writing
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
    dask: Any = None,
    remote: PathLike | None = None,
) -> Features:
    """Bring a recipe's features up to date, and return them.

    data: replaces the recipe's data folder.
    params: values for the parameters that the recipe declares with `fk.param`.
    only: build these features and what they need. Such a build does not become the latest.
    dask: a scheduler's address, or a `distributed.Client`, whose workers compute the partitions.
    remote: a shared cache, from which what a teammate has computed is fetched.
    """
    store = Store(cache)
    only = [only] if isinstance(only, str) else list(only)
    loaded = load_recipe(recipe_or_path, data, params or {}, only, store)
    return build_loaded(loaded, Connections(dask, remote, progress))


def build_loaded(loaded: Loaded, connections: Connections, is_own_run: bool = True) -> Features:
    """Without `is_own_run`, the rows are not the recipe's, so `fk.load` never finds it by name."""
    store, previous = loaded.store, _latest(loaded.store, loaded.name)
    try:
        with _running(loaded, store, previous, connections) as runner:
            manifest = manifests.manifest(loaded, runner)
            features = _features(loaded, runner, manifest, previous)
            if is_own_run and (run := features.run):
                latest = run if runs.becomes_latest(loaded, run) else None
                runner.jobs.session.publish(manifest, latest, run)
            return features
    except ReadOnlyError:
        # A cache that already holds this very build needs no writing.
        with _dry_run(loaded, previous, replays=True) as runner:
            if not runner.unknown:
                manifest = manifests.manifest(loaded, runner)
                if store.path("builds", f"{manifest.reference}.json").is_file():
                    return _features(loaded, runner, manifest, previous)
        raise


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
    with _dry_run(loaded, previous, replays=False) as runner:
        return manifests.outcome(loaded, runner, previous)


@contextmanager
def _running(
    loaded: Loaded,
    store: Store,
    previous: Manifest | None,
    connections: Connections,
    shelf: Store | None = None,
    replays: bool = True,
) -> Iterator[Runner]:
    """Bring every node up to date. What that took stays safe from `gc` until the block ends."""
    bar = Progress(len(loaded.plan.nodes), connections.progress)
    with closing(bar), writing(store) as session, closing(connections), loaded.workspace.running():
        jobs = Jobs(session, bar, shelf, connections)
        tables = stored_tables(loaded.plan, jobs, loaded.files)
        earlier = previous.entries if previous else []
        runner = Runner(
            loaded.plan, tables, jobs, loaded.files, earlier, shelf is not None, replays
        )

        def work(node: Node) -> None:
            bar.begin(node.name)
            runner.bring_up_to_date(node)

        is_local = not (shelf or connections.dask or connections.remote)
        schedule.for_each_node(loaded.plan, work, schedule.lanes_for(tables) if is_local else 1)
        runner.outside.settle()
        yield runner


@contextmanager
def _dry_run(loaded: Loaded, previous: Manifest | None, replays: bool) -> Iterator[Runner]:
    """Only read the cache. Sources and folds, which all keys need, go to a scratch store."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        _running(loaded, Store(scratch), previous, Connections(), loaded.store, replays) as runner,
    ):
        yield runner


def _features(
    loaded: Loaded, runner: Runner, manifest: Manifest, previous: Manifest | None
) -> Features:
    outcome = manifests.outcome(loaded, runner, previous)
    run = runs.run_of(loaded, manifest, runner.tables, outcome)
    code = Code(loaded.plan, loaded.workspace, loaded.settings, loaded.files, manifest)
    hidden = HiddenFolds(loaded.store, manifest, lambda: code)
    return Features(loaded.store, manifest, run, lambda: code, hidden, outcome)


def _latest(store: Store, name: str) -> Manifest | None:
    try:
        return store.manifest(name)
    except FeaturekitError:
        return None
