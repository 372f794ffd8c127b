"""The training rows of a feature as they are when one fold's labels are hidden from all of it."""

import tempfile
from functools import partial

from featurekit.building.connections import Connections
from featurekit.building.jobs import Jobs
from featurekit.building.progress import Progress
from featurekit.building.runner import Runner
from featurekit.building.tables import Tables
from featurekit.errors import FeaturekitError
from featurekit.results.code import Code
from featurekit.store.handle import InMemory, Readable
from featurekit.store.records import Entry, Manifest
from featurekit.store.session import ReadOnlyError, writing
from featurekit.store.store import Store


def computed(
    store: Store, manifest: Manifest, code: Code, fold: int, keys: dict[str, str]
) -> dict[str, Readable]:
    """Compute each feature without that fold, and store it under its key."""
    try:
        return _in(store, None, manifest, code, fold, keys)
    except ReadOnlyError:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            found = _in(Store(scratch), store, manifest, code, fold, keys)
            return {part: InMemory(value.read()) for part, value in found.items()}


def _in(
    store: Store,
    shelf: Store | None,
    manifest: Manifest,
    code: Code,
    fold: int,
    keys: dict[str, str],
) -> dict[str, Readable]:
    sources = next(
        (e for e in map((shelf or store).entry, manifest.entries) if e and e.is_sources), None
    )
    if sources is None:
        raise FeaturekitError(
            f"cv needs the source columns of {manifest.reference}, which this cache does not have. "
            "Call it on what fk.build returns."
        )
    found: dict[str, Readable] = {}
    with writing(store) as session, code.running(), code.workspace.running():
        jobs = Jobs(session, Progress(0, False), shelf, Connections())
        jobs.find(sources.key)
        tables = Tables.of(sources, list(manifest.splits))
        nodes = [code.plan.nodes[name] for name in keys]
        runner = Runner(code.plan, tables, jobs, code.files, [], dry=False, validated=nodes)
        for name, key in keys.items():
            node = code.plan.nodes[name]
            if (
                runner.retrying(partial(runner.rows, node, manifest.train)).content
                != manifest.features[name].outputs[manifest.train].content
            ):
                raise FeaturekitError(
                    f"{node.who} is no longer what it was in {manifest.reference}. Build again."
                )
            rows = runner.retrying(partial(runner.rows, node, manifest.train, runner.without(fold)))
            session.add(Entry(key, {"rows": rows}))
            found[name] = jobs.open(rows)
    return found
