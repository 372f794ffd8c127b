"""The user's files as a build first saw them."""

from collections.abc import Mapping
from pathlib import Path

from featurekit.core.digests import file_digest, table_digest
from featurekit.errors import FeaturekitError, shown_path
from featurekit.keys.reach import Reach
from featurekit.store.stamps import Stamps, stamp

# A write through a memory map can leave the stamp alone, and a hash this small costs under 0.1 s.
_ALWAYS_HASHED = 256 << 20


class InputFiles:
    def __init__(self, stamps: Stamps) -> None:
        self.stamps = stamps
        self._stamps: dict[Path, str] = {}
        self.digests: dict[Path, str] = {}

    def digest(self, path: Path) -> str:
        if path not in self.digests:
            try:
                self._stamps[path] = stamp(path)
                self.digests[path] = self.stamps.of_input(path, trust_above=_ALWAYS_HASHED)
            except OSError as error:
                message = f"cannot read {shown_path(path)}: {error.strerror}."
                raise FeaturekitError(message) from None
        return self.digests[path]

    def changed(self, files: Mapping[Path, str]) -> Path | None:
        """The first of these files that is still there, with other content than it had."""
        touched = (path for path in files if path.is_file() and not self._untouched(path))
        return next((path for path in touched if file_digest(path) != files[path]), None)

    def check_unchanged(self, reached: Reach) -> None:
        """Call between reading files and storing the result under their hashes."""
        now = [path for declared in reached.declared for path in reached.paths_of(declared)]
        for path in dict.fromkeys([*reached.files, *now]):
            known = path in reached.files and self._untouched(path)
            if not known or self.stamps.of_input(path) != reached.files[path]:
                raise _changed_midway(shown_path(path))
        if any(table_digest(query.collect()) != found for query, found in reached.queries):
            raise _changed_midway("what a lazy frame gives")

    def _untouched(self, path: Path) -> bool:
        return path.is_file() and stamp(path) == self._stamps[path]


def _changed_midway(what: str) -> FeaturekitError:
    return FeaturekitError(
        f"{what} changed while the build was reading it, so nothing made from it was kept. "
        "Build again once it is saved."
    )
