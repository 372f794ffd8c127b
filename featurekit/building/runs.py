"""The record of where a build came from, and whether it becomes the latest of its name."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from featurekit.building.tables import Tables
from featurekit.core.files import File, split_at_glob
from featurekit.errors import FeaturekitError
from featurekit.keys.named_files import is_general
from featurekit.keys.observed import Observer, inputs_in
from featurekit.recipe.loading import Loaded
from featurekit.recipe.parameters import written
from featurekit.results.outcome import Outcome
from featurekit.store.origins import from_cache, origin
from featurekit.store.records import Manifest, Run

_SAMPLES = "samples"


def run_of(loaded: Loaded, manifest: Manifest, tables: Tables, outcome: Outcome) -> Run:
    store, plan, settings, file = loaded.store, loaded.plan, loaded.settings, loaded.workspace.file
    earlier = [*store.runs(f"{manifest.reference}.")[:1], *filter(None, [_latest(loaded)])]
    seconds = {n: s for run in reversed(earlier) for n, s in run.seconds.items()}
    seconds |= {n: f.seconds for n, f in outcome.features.items() if f.status == "built"}
    defaults = {name: written(value) for name, value in settings.defaults.items()}
    values = {name: written(value) for name, value in settings.declared.items()}
    data = plan.folder.resolve()

    def hash_file(path: Path) -> str:
        return (
            loaded.code_files.get(path)
            or loaded.files.digests.get(path)
            or store.stamps.of_input(path)
        )

    return Run(
        manifest.id,
        _command(loaded),
        [
            origin(store, *place, hash_file)
            for place in sorted(set(_places(loaded, manifest, tables)))
        ],
        {name: seconds[name] for name in manifest.features if name in seconds},
        recipe=[from_cache(store, file), str(file)] if file else [],
        data=str(data) if tables.declared or settings.data else "",
        is_data_given=settings.data is not None,
        is_sample=data.parent.name == _SAMPLES and plan.recipe.data.resolve() == data,
        is_partial=len(plan.features) < len(plan.recipe.definitions),
        given={name: written(value) for name, value in settings.to_give_again().items()},
        changed={name: value for name, value in values.items() if value != defaults[name]},
        defaults=defaults,
        signatures=manifest.signatures(),
        variables=loaded.variables,
        nested_states=manifest.nested_states(),
    )


def becomes_latest(loaded: Loaded, run: Run) -> bool:
    """A build of some features never does, and a recipe's sample never displaces real data."""
    if run.is_partial or not (run.is_sample and (latest := _latest(loaded))):
        return not run.is_partial
    # A record from the first release does not name its data folder, but lists the files in it.
    folders = [latest.data] if latest.data else [source.folder for source in latest.origins]
    return latest.is_sample or any(Path(f).parts[-2:] == Path(run.data).parts[-2:] for f in folders)


def _latest(loaded: Loaded) -> Run | None:
    with suppress(FeaturekitError):
        return loaded.store.latest(loaded.name)
    return None


def _places(loaded: Loaded, manifest: Manifest, tables: Tables) -> Iterator[tuple[Path, str]]:
    """Each folder and pattern by which `fk.load` tells later whether the build is current."""
    plan = loaded.plan
    yield from ((path.parent, path.name) for path in loaded.code_files)
    observer, records = (
        Observer(plan.recipe.site.folder, loaded.store.stamps),
        manifest.features | manifest.nested,
    )
    observed = {
        label: found for r in records.values() for label, found in r.lineage.observed.items()
    }
    outputs = set(map(observer.path, observed.keys() - inputs_in(observed)))
    for path in {*loaded.named, *map(observer.path, observed)} - outputs:
        if not (
            path.name == "*" and is_general(path.parent, [plan.recipe.site.folder, Path.cwd()])
        ):
            yield split_at_glob(path)
    for all_declared in [
        tables.declared,
        *(n.definition.reached.declared for n in plan.nodes.values()),
    ]:
        for declared in all_declared:
            if not isinstance(declared, File):
                yield from map(split_at_glob, declared.patterns(plan.folder))
            elif declared.path.is_dir():
                yield declared.path, "**/*"
            else:
                yield declared.path.parent, declared.path.name


def _command(loaded: Loaded) -> str:
    settings = loaded.settings
    if loaded.workspace.file is None:
        return "fk.build(recipe)"
    words = ["featurekit", "build", str(loaded.workspace.file)]
    words += ["--data", str(settings.data)] if settings.data else []
    for name in settings.given:
        words += ["--set", f"{name}={settings.declared[name]}"]
    return shlex.join([*words, "--cache", str(loaded.store.root)])
