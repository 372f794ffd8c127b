"""`fk.load`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache as memoised
from pathlib import Path
from typing import TYPE_CHECKING

from featurekit.building.hidden_folds import HiddenFolds
from featurekit.core.digests import digest
from featurekit.errors import FeaturekitError, choices, printable, quoted, shown_path
from featurekit.recipe.parameters import literals, written
from featurekit.results.features import Features
from featurekit.store import origins
from featurekit.store.records import Run
from featurekit.store.store import Store

if TYPE_CHECKING:
    from featurekit.recipe.recipe import Recipe
    from featurekit.results.code import Code


def load(
    build: str,
    cache: str | os.PathLike[str] | None = None,
    *,
    params: Mapping[str, object] | None = None,
    recipe: Recipe | str | os.PathLike[str] | None = None,
) -> Features:
    """Open the latest build of a name, or one exact build such as "vkcup@3f9a1c".

    It computes nothing, needs no source data and runs no recipe. A build that is found by its
    name is refused if its recipe or data are still on disk and have changed since.

    params: find the build with these parameters, and with the defaults for all others.
    recipe: the code for `transform` and `save`, if it is not the file that the build came from.
    """
    store = Store(cache)

    def opened(reference: str, run: Run | None) -> Features:
        manifest = store.manifest(reference)

        @memoised
        def code() -> Code:
            from featurekit.results.code import find_code

            return find_code(store, manifest, run, recipe, params or {})

        run = run or next(iter(store.runs(f"{manifest.reference}.")), None)
        features = Features(store, manifest, run, code, HiddenFolds(store, manifest, code))
        if any(stored.kind == "sparse" for _, stored in manifest.files()):
            import scipy.sparse  # noqa: F401 (so that the first matrix opens as fast as the next)
        return features

    def found() -> Run:
        return store.latest(build) if params is None else _trial(store, build, params)

    if "@" in build:
        return opened(build, None)
    run = found()
    changed = list(map(shown_path, origins.changed(store, run.origins)))
    if any(map(os.path.isfile, run.recipe[1:])):
        now = {name: digest(os.environ.get(name)) for name in run.variables}
        changed += [
            f"the environment variable {n}" for n, v in now.items() if v not in run.variables[n]
        ]
    if changed:
        raise FeaturekitError(
            printable(
                f"{', '.join(changed)} changed after {build} was built. Bring it "
                f"up to date with `{run.command}`, or load it as it was with "
                f'fk.load("{build}@{run.id}").'
            )
        )
    try:
        return opened(f"{build}@{run.id}", run)
    except (FeaturekitError, FileNotFoundError):
        if found().id == run.id:
            raise
        # A newer build came, and `gc` took this one as it opened.
        return load(build, cache, params=params, recipe=recipe)


def _trial(store: Store, name: str, params: Mapping[str, object]) -> Run:
    """The newest whole build with these parameters. The sample is the last resort."""
    runs = [run for run in store.runs(f"{name}@") if not run.is_partial]
    runs = [run for run in runs if not run.is_sample] or runs
    for run in runs:
        if run.changed.keys() <= params.keys() and all(_has(run, *pair) for pair in params.items()):
            return run
    known = {parameter: None for run in runs for parameter in run.defaults}
    for unknown in (parameter for parameter in params if runs and parameter not in known):
        hint = choices(unknown, known, "parameters")
        raise FeaturekitError(f"{name} has no parameter {quoted(unknown)}. {hint}")
    trials = {_shown(run.changed): None for run in runs}
    wanted = _shown({parameter: written(value) for parameter, value in params.items()})
    raise FeaturekitError(
        f"the cache {store} has no build of {quoted(name)} with {printable(wanted)}. "
        + choices("", trials, "trials")
    )


def _has(run: Run, name: str, wanted: object) -> bool:
    """Whether it is the parameter's value, or the text that was given for it."""
    value = (run.defaults | run.changed).get(name)
    if value is None:
        return False
    forms = {written(wanted), *[wanted] * isinstance(wanted, str)}
    if isinstance(wanted, str):
        forms.add(written(Path(wanted).expanduser()))
    same = literals({"built": value, "wanted": written(wanted)})
    return bool(forms & {value, run.given.get(name)}) or (
        len(same) == 2 and _listed(same["built"]) == _listed(same["wanted"])
    )


def _listed(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def _shown(values: Mapping[str, str]) -> str:
    return f"({', '.join(f'{name}={value}' for name, value in values.items()) or 'the defaults'})"
