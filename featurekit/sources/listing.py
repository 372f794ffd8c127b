"""The files that a path, a glob or a folder stands for, and what their own paths say."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from featurekit.core.files import names_matching, split_at_glob
from featurekit.errors import FeaturekitError, choices, quoted, shown_path

# What editors, archivers, Office and Spark leave beside the data.
_HIDDEN = re.compile(
    r"(?<![^/])(?:\.(?!\.?(?:/|$))[^/]*|~\$[^/]*|__MACOSX|Thumbs\.db|desktop\.ini"
    r"|_(?:SUCCESS|temporary|(?:common_|spark_)?metadata|(?:started|committed)_\d+))(?![^/])"
)


@dataclass(eq=False)
class Listing:
    files: dict[str, Path]
    """Each file by its path below the part of the source's path that has no wildcard."""
    is_folder: bool = False


def listed(path: Path) -> Listing:
    if path.is_file():
        return Listing({path.name: path})
    folder, pattern = split_at_glob(with_contents(path))
    if names := shown(names_matching(folder, pattern), pattern):
        return Listing({name: folder / name for name in names}, path.is_dir())
    if path.is_dir():
        raise FeaturekitError(f"the folder {shown_path(path)} has no files.")
    beside = sorted(other.name for other in path.parent.glob("*"))
    raise FeaturekitError(
        f"there is no file {quoted(path.name)} in {shown_path(path.parent)}. "
        f"{choices(path.name, beside, 'files there')} --data names another folder."
    )


def with_contents(path: Path) -> Path:
    """A folder as the glob of all that is below it."""
    return path / "**" / "*" if os.path.isdir(path) else path  # noqa: PTH112 (it never raises)


def shown(names: Iterable[str], pattern: str) -> list[str]:
    """Those that are not hidden. As in a shell, a pattern with a dot asks for hidden ones."""
    asked = _HIDDEN.findall(pattern)
    return [
        name
        for name in names
        if all(any(fnmatchcase(part, each) for each in asked) for part in _HIDDEN.findall(name))
    ]


def partitions_of(name: str) -> dict[str, str | None]:
    """The columns that Hive keeps in the names of folders, such as `year=2024`."""
    pairs = (part.partition("=") for part in name.split("/")[:-1])
    return {
        unquote(column): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for column, is_pair, value in pairs
        if column and is_pair
    }
