"""What stands around a user's code: one clear message if it fails, and a watch on its files."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from featurekit.building.opened import files_read
from featurekit.building.plan import Node
from featurekit.errors import FeaturekitError, Site, pointing_at, shown_path
from featurekit.files import File
from featurekit.keys import libraries
from featurekit.store.digests import file_digest
from featurekit.store.stamps import Stamps, stamp

_ALWAYS_HASHED = 256 << 20


class InputFiles:
    """The user's files as a build first saw them."""

    def __init__(self, stamps: Stamps) -> None:
        self._memos = stamps
        self._stamps: dict[Path, str] = {}
        self.digests: dict[Path, str] = {}

    def digest(self, path: Path) -> str:
        if path not in self.digests:
            try:
                self._stamps[path] = stamp(path)
                self.digests[path] = self._memos.of_input(path, trust_above=_ALWAYS_HASHED)
            except OSError as error:
                raise FeaturekitError(
                    f"cannot read {shown_path(path)}: {error.strerror}."
                ) from None
        return self.digests[path]

    def changed(self, files: Mapping[Path, str]) -> Path | None:
        """The first of these files that is still there, with other content than it had."""
        touched = (path for path in files if path.is_file() and not self._untouched(path))
        return next((path for path in touched if file_digest(path) != files[path]), None)

    def _untouched(self, path: Path) -> bool:
        return path.is_file() and stamp(path) == self._stamps[path]

    def check_unchanged(self, files: Mapping[Path, str]) -> None:
        """Call between reading files and storing the result under their hashes."""
        for path, expected in files.items():
            if not self._untouched(path) or self._memos.of_input(path) != expected:
                raise FeaturekitError(
                    f"{shown_path(path)} changed while the build was reading it, so nothing made "
                    "from it was kept. Build again once it is saved."
                )


@contextmanager
def explained(site: Site, who: str | None = None) -> Iterator[None]:
    """Turn any failure into one message, at the innermost line of the user's code."""
    with pointing_at(site, who):
        try:
            yield
        except FeaturekitError:
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            frames = traceback.extract_tb(error.__traceback__)
            sites = [Site(frame.filename, frame.lineno or 0) for frame in frames]
            if isinstance(error, SyntaxError) and error.filename:
                sites.append(Site(error.filename, error.lineno or 0))
            users = [s for s in sites if s.is_file and not libraries.is_installed(s.file)]
            # polars adds its whole query plan after a blank line.
            said = (error.msg if isinstance(error, SyntaxError) else str(error)).partition("\n\n")[
                0
            ]
            message = f"{who + ': ' if who and users else ''}{type(error).__name__}: {said}"
            raise FeaturekitError(message, users[-1] if users else None) from error


@contextmanager
def running(node: Node, cache: Path) -> Iterator[None]:
    """Run a step's code. It may read only the files that are in its key."""
    reached = node.definition.reached
    with explained(node.site, node.who):
        with files_read(reached.code_files) as opened:
            yield
        declared = [f.path.resolve() for f in reached.declared if isinstance(f, File)]
        allowed = [*declared, *(path.resolve() for path in reached.files), cache.resolve() / "work"]
        for path in opened:
            if not any(path.resolve().is_relative_to(place) for place in allowed):
                raise FeaturekitError(
                    f"its code opens {shown_path(path)}, which is not declared, so an edit to that "
                    "file would go unnoticed. Declare it outside the function, as in "
                    f"WORDS = fk.file({path.name!r}), and open WORDS."
                )
