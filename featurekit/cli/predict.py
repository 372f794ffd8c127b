"""`predict`."""

import zipfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.building.build import build_loaded
from featurekit.building.connections import Connections
from featurekit.cli.inputs import input_rows, without_a_recipe
from featurekit.cli.reply import Reply, Table
from featurekit.errors import FeaturekitError, choices, quoted, shown_path
from featurekit.recipe.loading import load_recipe
from featurekit.recipe.plan import Column, Node
from featurekit.recipe.recipe import Recipe
from featurekit.results.display import one_line
from featurekit.results.saved.restoring import restore
from featurekit.results.split import NO_MODEL
from featurekit.results.validation import Validation
from featurekit.sources.sample import sample_in
from featurekit.store.records import MODEL
from featurekit.store.store import Store
from featurekit.tools.submitting import Form


def predict(options: Namespace) -> Reply:
    output = Path(options.output or "submission.csv").expanduser()
    named = [options.recipe, options.input, *(file for file, _ in options.join)]
    read = [Path(name).expanduser() for name in named if name]
    if zipfile.is_zipfile(read[0]):
        if not options.input:
            raise FeaturekitError("a saved recipe has no rows. Name a file of them with --input.")
        sample = _sample(options, [read[1].parent])
        _require_free(output, [*read, sample])
        fitted = restore(options.recipe)
        with input_rows(options) as rows:
            form = Form(rows, Path.cwd(), bool(fitted.id_column), fitted.classes, sample)
            said = _written(form, fitted.predict(rows), output)
        return Reply({"build": fitted.id, "file": output}, [said])

    loaded = load_recipe(options.recipe, options.data, dict(options.set), [], Store(options.cache))
    recipe, folder = loaded.plan.recipe, loaded.plan.folder
    if not recipe.blend:
        raise FeaturekitError(NO_MODEL.replace("this build", "it"), recipe.site)
    split = None if options.input else _split(recipe, options)
    beside = [read[1].parent] if options.input else []
    if split and split != recipe.train:
        beside = [
            *(path.parent for path in recipe.splits[split].files(folder)[:1]),
            folder,
        ]
    sample = _sample(options, beside)
    read += [path for source in recipe.splits.values() for path in source.files(folder)]
    _require_free(output, [*read, sample])
    features = build_loaded(loaded, Connections(options.dask, options.remote, True))
    score = features.score()
    models = [_described(model, recipe) for model in loaded.plan.nodes[MODEL].sources()]
    parts = _scores(score, models, features.classes)
    data = {"build": features.id, "score": asdict(score), "file": None}
    if options.input:
        with input_rows(options) as rows:
            form = Form(rows, Path.cwd(), bool(recipe.id), features.classes, sample)
            said = _written(form, features.predict(rows), output)
    elif split:
        sources = recipe.splits[split], recipe.splits[recipe.train]
        form = Form(
            sources[0],
            folder,
            bool(recipe.id) or split == recipe.train,
            features.classes,
            sample,
            sources[1],
        )
        said = _written(form, features.predict(split), output)
    else:
        return Reply(data, [*parts, "The recipe has no other split, so nothing was written."])
    return Reply(data | {"file": output}, [*parts, said])


def _sample(options: Namespace, folders: list[Path]) -> Path | None:
    if options.sample is None:
        return sample_in(folders)
    return None if options.sample == "none" else Path(options.sample).expanduser()


def _described(model: Node | Column, recipe: Recipe) -> str:
    """By its feature's name, or that of the variable that holds it, or else by its class."""
    if isinstance(model, Column) or model.name in recipe.features:
        return one_line(model.name)
    variables = (name for name, value in recipe.scope.globals.items() if value is model.step)
    return next(variables, type(getattr(model.step, "estimator", model.step)).__name__)


def _split(recipe: Recipe, options: Namespace) -> str | None:
    others = [name for name in recipe.splits if name != recipe.train]
    wanted: str | None = options.split or (others[0] if len(others) == 1 else None)
    if not (wanted or others or options.output):
        return None
    if (wanted := wanted or "test") not in recipe.splits:
        known = choices(wanted, recipe.splits, "splits")
        raise FeaturekitError(
            f"there is no split {quoted(wanted)} to predict. {known} "
            "Name one with --split, or a file with --input."
        )
    return wanted


def _require_free(output: Path, read: list[Path | None]) -> None:
    if output.is_dir():
        raise FeaturekitError(f"{shown_path(output)} is a folder. Give a file as --output.")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in read):
        raise FeaturekitError(
            f"{shown_path(output)} is one of the files that are read. Give another --output."
        )


def _scores(
    score: Validation, models: list[str], classes: dict[str, list[Any]]
) -> list[str | Table]:
    if not score.folds:
        return [f"No fold has rows with different labels, so there is no {score.metric}."]
    rows = [
        [name, f"{alone.mean:.4f} ± {alone.spread:.4f}", f"{weight:.2f}"]
        for name, alone, weight in zip(models, score.models, score.weights, strict=False)
    ]
    table: list[str | Table] = [Table(["model", f"{score.metric}>", "weight>"], rows), ""]
    positives = [
        f"The positive class of {quoted(name)} is {quoted(values[1])}."
        for name, values in classes.items()
        if len(values) == 2
        and isinstance(values[1], str)
        and score.metric in ("auc", "f1", "log_loss")
    ]
    line = (
        f"{score.metric} {score.mean:.4f} ± {score.spread:.4f}: the mean ± the standard deviation "
        f"of {len(score.folds)} folds."
    )
    return [*table * bool(rows), *positives, line]


def _written(form: Form, table: pl.DataFrame, output: Path) -> str:
    with without_a_recipe():
        form.write(table, output)
    like = f", in the form of {shown_path(form.sample)}" if form.sample else ""
    return f"Wrote {table.height:,} rows to {shown_path(output)}{like}."
