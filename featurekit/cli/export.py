"""`export`."""

from argparse import Namespace
from pathlib import Path

from featurekit.cli.reply import Reply, Table
from featurekit.errors import shown_path
from featurekit.results import describe
from featurekit.results import export as exports
from featurekit.results.features import load


def export(options: Namespace) -> Reply:
    features, folder = load(options.build, options.cache), Path(options.folder).expanduser()
    contents = exports.export(features, folder)
    rows = [
        [name, describe.size((folder / name).stat().st_size), what]
        for name, what in contents.items()
    ]
    return Reply(
        {"build": features.id, "folder": folder, "files": contents},
        [
            Table(["file", "size>", "content"], rows),
            f"\nWrote {features.id} to {shown_path(folder)}. A split's files have the same rows.",
            "Read them with pandas.read_parquet, scipy.sparse.load_npz and numpy.load.",
        ],
    )
