"""`export`, `save` and `transform`."""

from argparse import Namespace
from pathlib import Path

from featurekit.building.load import load
from featurekit.cli.authoring import reading_options
from featurekit.cli.reply import Reply, Table
from featurekit.errors import FeaturekitError, shown_path
from featurekit.results import describe
from featurekit.results import export as exports
from featurekit.results.saved.restoring import restore
from featurekit.sources.source import read


def export(options: Namespace) -> Reply:
    features, folder = load(options.build, options.cache), Path(options.folder).expanduser()
    contents = exports.export(features, folder)
    said = f"Wrote {features.id} to {shown_path(folder)}. A split's files have the same rows."
    return _written(features.id, folder, contents, said)


def save(options: Namespace) -> Reply:
    features = load(options.build, options.cache, recipe=options.recipe)
    notes, path = features.save(options.file), Path(options.file).expanduser()
    said = f"Saved {features.id} as {shown_path(path)}, {describe.size(path.stat().st_size)}."
    return Reply({"build": features.id, "file": path, "notes": notes}, [said])


def transform(options: Namespace) -> Reply:
    fitted, folder = restore(options.saved), Path(options.folder).expanduser()
    try:
        rows = read(options.input, **reading_options(options)).rename(dict(options.rename))
        for file, key in options.join:
            rows = rows.join(read(file), on=key)
        contents = exports.export_new(fitted, rows, folder, options.only or None)
    except FeaturekitError as error:
        error.site = None  # No line of the user's reads this file.
        error.message = error.message.removesuffix(" --data names another folder.")
        raise
    said = f"Wrote the features of {fitted.id} to {shown_path(folder)}, in the input's order."
    return _written(fitted.id, folder, contents, said)


def _written(build: str, folder: Path, contents: dict[str, str], said: str) -> Reply:
    rows = [
        [name, describe.size((folder / name).stat().st_size), what]
        for name, what in contents.items()
    ]
    return Reply(
        {"build": build, "folder": folder, "files": contents},
        [
            Table(["file", "size>", "content"], rows),
            f"\n{said}",
            "Read them with pandas.read_parquet, scipy.sparse.load_npz and numpy.load.",
        ],
    )
