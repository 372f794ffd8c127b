"""What a run of the runner amounts to: a manifest for the store, an outcome for the user."""

from contextlib import suppress

import msgspec

from featurekit.building.jobs import Activity, NotBuilt, contents
from featurekit.building.reasons import differences
from featurekit.building.runner import Runner
from featurekit.core.calls import alike
from featurekit.core.digests import digest
from featurekit.errors import FeaturekitError, pointing_at, quoted
from featurekit.keys.definition import shortened, shown
from featurekit.recipe.loading import Loaded
from featurekit.recipe.plan import FOLDS, Node
from featurekit.recipe.recipe import Recipe
from featurekit.results.outcome import FeatureOutcome, Outcome
from featurekit.sources.splits import EXTRA, ROW
from featurekit.store.records import (
    TARGET,
    FeatureRecord,
    Lineage,
    Manifest,
    SplitRecord,
    Stored,
    Task,
)
from featurekit.store.writers import COLUMN


def manifest(loaded: Loaded, runner: Runner) -> Manifest:
    plan, recipe = loaded.plan, loaded.plan.recipe
    splits = {
        name: SplitRecord(
            columns[recipe.id or ROW],
            runner.labels(name),
            runner.folds() if name == recipe.train else None,
            columns.get(EXTRA),
        )
        for name, columns in runner.tables.columns.items()
    }
    records = {name: _record(runner, node) for name, node in plan.nodes.items()}
    features = {name: records.pop(name) for name in plan.features}
    outputs = [
        [
            (name, list(split.target), contents(list(split.files())))
            for name, split in sorted(splits.items())
        ],
        [
            (name, [(part, stored.content) for part, stored in sorted(_parts(feature).items())])
            for name, feature in sorted(features.items())
        ],
    ]
    task = _task(recipe, runner.tables.task)
    said = [] if task == Task(task.columns) else [msgspec.to_builtins(task)]
    return Manifest(
        name=loaded.name,
        id=digest(recipe.id, recipe.train, outputs, *said)[:12],
        id_column=recipe.id,
        train=recipe.train,
        splits=splits,
        features=features,
        nested=records,
        parameters={k: shortened(shown(v)) for k, v in loaded.settings.declared.items()},
        entries=sorted(runner.jobs.entries),
        with_nan=runner.tables.with_nan,
        inputs={
            name: runner.tables.columns[recipe.train][name].schema[COLUMN]
            for name in plan.feature_columns
        },
        task=task,
    )


def _task(recipe: Recipe, of_labels: Task) -> Task:
    blend = recipe.blend
    return msgspec.structs.replace(
        of_labels,
        kind=recipe.kind,
        metric=recipe.metric,
        weights=list(map(float, blend.weights)) if blend and blend.weights is not None else None,
        ranks=bool(blend and blend.ranks),
    )


def outcome(loaded: Loaded, runner: Runner, previous: Manifest | None) -> Outcome:
    earlier = previous.features | previous.nested if previous else {}

    def activity(node: Node) -> Activity:
        return runner.jobs.activity.get(node.name, Activity())

    def reasons(node: Node) -> list[str]:
        if outside := runner.outside.reasons.get(node):
            return outside
        if node.name not in earlier:
            return ["its stored copy is damaged"] if activity(node).damaged else ["new"]
        found = differences(earlier[node.name].lineage, _lineage(runner, node))
        return found or [
            "its stored copy is damaged"
            if activity(node).damaged
            else "its definition changed, or its stored copy is gone"
        ]

    features = {}
    for name, node in loaded.plan.features.items():
        family = [other for other in loaded.plan.nodes.values() if other.owner == name]
        computed = activity(node).computed
        waiting = node in runner.unknown and not computed
        why = reasons(node) if computed else []
        if waiting:
            sources = [*node.sources(), *([loaded.plan.folds] if node.is_cross_fitted else [])]
            why = [
                f"reads {quoted(s.name)}, which may change"
                for s in sources
                if s in runner.unknown and isinstance(s, Node)
            ]
        if name in earlier and (computed or waiting):
            nested = [other for other in family if other is not node and activity(other).computed]
            why += [f"{other.name}: {reason}" for other in nested for reason in reasons(other)]
        why += ["fetched from the shared cache"] * activity(node).fetched
        is_sure = (
            computed
            or (waiting and name not in earlier)
            or any(activity(n).new_rows for n in family)
        )
        would = "build" if is_sure else "maybe"
        features[name] = FeatureOutcome(
            status=would if node in runner.unknown else "built" if computed else "cached",
            computed=list(dict.fromkeys(computed)),
            seconds=sum(activity(other).seconds for other in family),
            reasons=(["new"] if waiting and name not in earlier else why)
            + list(dict.fromkeys(said for other in family for said in activity(other).new_rows)),
            remarks=list(
                dict.fromkeys(said for other in family for said in activity(other).remarks)
            ),
        )
    return Outcome(loaded.plan.folder, runner.tables.notes, features)


def _parts(feature: FeatureRecord) -> dict[str, Stored]:
    parts = {f"rows {split}": stored for split, stored in feature.outputs.items()}
    parts |= {f"state {name}": stored for name, stored in feature.state.items()}
    return parts | ({"names": feature.column_names} if feature.column_names else {})


def _record(runner: Runner, node: Node) -> FeatureRecord:
    fit = runner.fit(node)
    outputs = {split: runner.rows(node, split) for split in runner.output_splits(node)}
    forms = {(s.kind, s.shape[1], *s.schema.items()): s for s in outputs.values()}
    if len(forms) > 1:
        with pointing_at(node.site, node.who):
            list(alike(runner.jobs.read(stored, 0, 0) for stored in forms.values()))
    for stored in outputs.values():
        if fit.column_names and fit.column_names.shape[0] != stored.shape[1]:
            raise FeaturekitError(
                f"{node.who} has {stored.shape[1]} columns, but `column_names` gives "
                f"{fit.column_names.shape[0]} names.",
                node.site,
            )
    return FeatureRecord(node.owner, _lineage(runner, node), outputs, fit.state, fit.column_names)


def _lineage(runner: Runner, node: Node) -> Lineage:
    """In a dry run, an input that would be built first has no content yet, and is left out."""
    inputs: dict[str, dict[str, str]] = {}
    splits = runner.output_splits(node) or runner.fit_splits(node)
    for source in (source for sources in node.inputs.values() for source in sources):
        for split in splits:
            with suppress(NotBuilt):
                content = runner.rows(source, split).content
                inputs.setdefault(source.name, {})[split] = content
    for source in (source for sources in node.fitted.values() for source in sources):
        with suppress(NotBuilt):
            state = digest(contents(list(runner.fit(source).state.values())))
            inputs.setdefault(source.name, {})["its state"] = state
    train = runner.plan.recipe.train
    if node.step.supervised:
        inputs[TARGET] = {train: digest(contents(list(runner.labels_for(node).values())))}
    if node.is_cross_fitted and node.name != FOLDS:
        with suppress(NotBuilt):
            inputs["the folds"] = {train: digest(contents(list(filter(None, [runner.folds()]))))}
    reached = node.definition.keyed
    return Lineage(
        step=type(node.step).__name__,
        parameters=node.definition.parameters,
        code=dict(sorted(reached.code.items())),
        files={path.name: found for path, found in reached.files.items()},
        libraries=dict(sorted(reached.libraries.items())),
        inputs=inputs,
        fit_on=runner.fit_splits(node),
        observed=runner.outside.observed.get(node, {}),
        signature=node.signature(),
    )
