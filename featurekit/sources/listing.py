"""The files that a path, a glob or a folder stands for, and what their own paths say."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from featurekit.core.files import in_numeric_order, matching, split_at_glob


def listed(path: Path) -> dict[str, Path]:
    """Each file by its path below the part of `path` that has no wildcard."""
    if path.is_file():
        return {path.name: path}
    path = with_contents(path)
    folder, pattern = split_at_glob(path)
    found = {match.relative_to(folder).as_posix(): match for match in matching(path)}
    return {name: found[name] for name in shown(found, pattern)}


def with_contents(path: Path) -> Path:
    """A folder as the glob of all that is below it."""
    return path / "**" / "*" if os.path.isdir(path) else path  # noqa: PTH112 (it never raises)


def shown(names: Iterable[str], pattern: str) -> list[str]:
    """In order, and without hidden files. As in a shell, a pattern with a dot asks for those."""
    asked = [part for part in pattern.split("/") if is_hidden(part)]
    return in_numeric_order(
        name
        for name in names
        if all(any(map(PurePosixPath(p).match, asked)) for p in name.split("/") if is_hidden(p))
    )


def is_hidden(name: str) -> bool:
    """What editors, archivers, Office and Spark leave beside the data."""
    leftovers = r"\.(?!\.?$).*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini"
    markers = r"_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+)"
    return bool(re.fullmatch(f"{leftovers}|{markers}", name))


def partitions_of(name: str) -> dict[str, str | None]:
    """The columns that Hive keeps in the names of folders, such as `year=2024`."""
    pairs = (part.partition("=") for part in name.split("/")[:-1])
    return {
        unquote(column): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for column, is_pair, value in pairs
        if column and is_pair
    }
