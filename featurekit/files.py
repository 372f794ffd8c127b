"""Files that a feature reads, declared so that their content is part of its key."""

import os
from dataclasses import dataclass
from pathlib import Path

from featurekit.errors import FeaturekitError, Site, shown_path


@dataclass(frozen=True)
class File:
    """A declared file or folder. It goes wherever a path does: `open(f)`, `f.path.read_text()`."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"file({self.path.name!r})"

    def contents(self) -> list[Path]:
        """The file itself, or every file below the folder."""
        if self.path.is_dir():
            return sorted(path for path in self.path.rglob("*") if path.is_file())
        return [self.path]


def file(path: str | os.PathLike[str]) -> File:
    """Declare a file or folder that a feature reads. A relative path starts at the calling file."""
    site = Site.of_caller()
    found = (site.folder / Path(path).expanduser()).absolute()
    if not found.exists():
        raise FeaturekitError(f"there is no file {shown_path(found)}.", site)
    return File(found)
