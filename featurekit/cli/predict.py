"""`predict`."""

import tempfile
import zipfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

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
from featurekit.scoring.submission import like_sample
from featurekit.sources.sample import read_sample, sample_in
from featurekit.store.records import MODEL
from featurekit.store.store import Store


def predict(options: Namespace) -> Reply:
    output = Path(options.output or "submission.csv").expanduser()
    sample = options.sample and Path(options.sample).expanduser()
    named = [options.recipe, options.input, sample, *(file for file, _ in options.join)]
    read = [Path(name).expanduser() for name in named if name]
    if zipfile.is_zipfile(read[0]):
        if not options.input:
            raise FeaturekitError("a saved recipe has no rows. Name a file of them with --input.")
        _require_free(output, read)
        fitted = restore(options.recipe)
        with input_rows(options) as rows:
            table = fitted.predict(rows)
        return Reply(
            {"build": fitted.id, "file": output}, [_write(table, output, sample, fitted.id_column)]
        )

    loaded = load_recipe(options.recipe, options.data, dict(options.set), [], Store(options.cache))
    recipe, folder = loaded.plan.recipe, loaded.plan.folder
    if not recipe.blend:
        raise FeaturekitError(NO_MODEL.replace("this build", "it"), recipe.site)
    split = None if options.input else _split(recipe, options)
    if split and not sample and split != recipe.train:
        sample = sample_in([*(p.parent for p in recipe.splits[split].own_files(folder)), folder])
    read += [path for source in recipe.splits.values() for path in source.files(folder)]
    _require_free(output, [*read, *filter(None, [sample])])
    features = build_loaded(loaded, Connections(options.dask, options.remote, True))
    score = features.score()
    models = [_described(model, recipe) for model in loaded.plan.nodes[MODEL].sources()]
    said = _scores(score, models)
    data = {"build": features.id, "score": asdict(score), "file": None}
    if options.input:
        with input_rows(options) as rows:
            table = features.predict(rows)
    elif split:
        table = features.predict(split)
    else:
        return Reply(data, [*said, "The recipe has no other split, so nothing was written."])
    return Reply(data | {"file": output}, [*said, _write(table, output, sample, recipe.id)])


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


def _require_free(output: Path, read: list[Path]) -> None:
    if output.is_dir() or (
        output.exists() and any(p.exists() and output.samefile(p) for p in read)
    ):
        what = "a folder" if output.is_dir() else "one of the files that are read"
        raise FeaturekitError(f"{shown_path(output)} is {what}. Give another --output.")


def _scores(score: Validation, models: list[str]) -> list[str | Table]:
    rows = [
        [name, f"{alone.mean:.4f} ± {alone.spread:.4f}", f"{weight:.2f}"]
        for name, alone, weight in zip(models, score.models, score.weights, strict=False)
    ]
    line = (
        f"{score.metric} {score.mean:.4f} ± {score.spread:.4f}: the mean ± the standard deviation "
        f"of {len(score.folds)} folds."
        if score.folds
        else f"No fold has rows with different labels, so there is no {score.metric}."
    )
    return [Table(["model", f"{score.metric}>", "weight>"], rows), "", line] if rows else [line]


def _write(table: pl.DataFrame, output: Path, sample: Path | None, id: str | None) -> str:
    if sample:
        try:
            with without_a_recipe():
                table = like_sample(table, read_sample(sample), has_ids=id is not None)
        except FeaturekitError as error:
            raise FeaturekitError(
                f"cannot follow {shown_path(sample)}: {error} Name another with --sample."
            ) from error
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        draft, suffix = Path(scratch, "draft"), output.suffix.lower()
        if suffix == ".parquet":
            table.write_parquet(draft)
        else:
            table.write_csv(draft, separator="\t" if suffix == ".tsv" else ",")
        draft.replace(output)
    like = f", in the form of {shown_path(sample)}" if sample else ""
    return f"Wrote {table.height:,} rows to {shown_path(output)}{like}."
