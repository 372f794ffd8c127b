"""`export`, `save` and `transform`."""

from argparse import Namespace
from pathlib import Path

from featurekit.building.load import load
from featurekit.cli.inputs import input_rows
from featurekit.cli.reply import Reply, Table
from featurekit.errors import shown_path
from featurekit.results import describe
from featurekit.results import export as exports
from featurekit.results.saved.restoring import restore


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
    with input_rows(options) as rows:
        contents = exports.export_new(fitted, rows, folder, options.only or None)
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
