"""Where a store is, what lies in it, and reading from it. Nothing here takes a lock."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from featurekit.errors import FeaturekitError, choices, quoted, shown_path
from featurekit.store import records
from featurekit.store.handle import Handle
from featurekit.store.records import DamagedError, Entry, Manifest, Run, Stored
from featurekit.store.stamps import Stamps, stamp

FORMAT = 1
MARKER = "featurekit.json"

_REFERENCE = f"{records.BUILD_NAME}@{records.BUILD_ID}"
FOLDERS = {
    "objects": records.OBJECT_NAME,
    "entries": rf"{records.DIGEST}\.json",
    "builds": rf"{_REFERENCE}\.json",
    "latest": rf"{records.BUILD_NAME}\.json",
    "runs": rf"{_REFERENCE}\.{records.BUILD_ID}\.json",
    "pins": _REFERENCE,
    "stamps": records.DIGEST,
    "locks": rf"{records.DIGEST}\.lock",
    "work": "[0-9a-f]{32}",
}
"""Each folder of a store, with the names that the store gives to what it writes there."""

# Loading one build many times must not use up the process's file descriptors.
_open_handles: WeakValueDictionary[tuple[Path, str, str], Handle] = WeakValueDictionary()


class Store:
    def __init__(self, cache: str | os.PathLike[str] | None = None) -> None:
        given = Path(cache or os.environ.get("FEATUREKIT_CACHE") or nearest_cache()).expanduser()
        # Libraries drop the dots from a path, and their errors must be known as the cache's.
        self.root = given.resolve() if ".." in given.parts else given.absolute()
        self._folders = {folder: self.root / folder for folder in FOLDERS}
        self.stamps = Stamps(self.root / "stamps")
        if self.root.exists() and not self.root.is_dir():
            raise FeaturekitError(f"the cache must be a folder, but {self} is a file.")
        self.is_marked()
        for folder in FOLDERS:
            if (self.root / folder).is_symlink():
                raise FeaturekitError(
                    f"{shown_path(self.root / folder)} is a link, which could lead out of the "
                    "cache. Put a real folder there, or link to the cache as a whole."
                )

    def __str__(self) -> str:
        return shown_path(self.root)

    def exists(self) -> bool:
        return (self.root / MARKER).is_file()

    def is_marked(self) -> bool:
        """A damaged marker is written again by the next build. Every record has its own checks."""
        return self.exists() and check_format(
            (self.root / MARKER).read_bytes(), f"the cache {self}"
        )

    def listed(self, folder: str) -> Iterator[Path]:
        """What the store wrote in one of its folders, and nothing that only lies there."""
        paths = sorted((self.root / folder).glob("*")) if self.exists() else []
        return (path for path in paths if re.fullmatch(FOLDERS[folder], path.name))

    def path(self, folder: str, name: str) -> Path:
        if not re.fullmatch(FOLDERS[folder], name):
            raise FeaturekitError(f"{quoted(name)} cannot name a file in the cache's {folder}.")
        return self._folders[folder] / name

    def open(self, stored: Stored, whose: str) -> Handle:
        path = self.path("objects", stored.file)
        try:
            identity = (path, stamp(path), stored.kind)
        except FileNotFoundError:
            identity = (path, "", stored.kind)
        handle = _open_handles.get(identity) or Handle(path, stored, self.stamps, whose)
        _open_handles[identity] = handle
        return handle

    def holds(self, stored: Stored) -> bool:
        """Whether the file is there and sound."""
        try:
            self.open(stored, "")
        except DamagedError:
            return False
        return True

    def entry(self, key: str) -> Entry | None:
        """The entry's record, if it is there and sound. Its files are checked as they open."""
        try:
            entry = records.read(self.path("entries", f"{key}.json"), Entry)
        except (FileNotFoundError, DamagedError):
            return None
        return entry if entry.key == key else None

    def names(self) -> list[str]:
        return sorted({path.stem.partition("@")[0] for path in self.listed("builds")})

    def latest(self, name: str) -> Run:
        if re.fullmatch(records.BUILD_NAME, name):
            with suppress(FileNotFoundError):
                return records.read(self.path("latest", f"{name}.json"), Run)
        built = [path.stem for path in self.listed("latest")]
        raise FeaturekitError(
            f"the cache {self} has no build of {quoted(name)}. {choices(name, built, 'builds')}"
            " Run `featurekit build` on its recipe, or name the cache that holds it."
        )

    def runs(self, start: str) -> list[Run]:
        """The sound runs of the builds whose `name@id` begins so, newest first."""
        found = []
        for path in self.listed("runs"):
            if path.name.startswith(start):
                with suppress(FileNotFoundError, DamagedError):
                    found.append((path.stat().st_mtime_ns, records.read(path, Run)))
        return [run for _, run in sorted(found, key=lambda pair: -pair[0])]

    def latest_builds(self) -> set[str]:
        """Where the record of the latest is damaged, any build of that name may be it."""
        found = set()
        for path in self.listed("latest"):
            try:
                found.add(f"{path.stem}@{self.latest(path.stem).id}")
            except DamagedError:
                builds = (build.stem for build in self.listed("builds"))
                found.update(build for build in builds if build.startswith(f"{path.stem}@"))
        return found

    def manifest(self, reference: str) -> Manifest:
        """The build called `name` (its latest) or `name@id`; the start of an id is enough."""
        name, exact, wanted = reference.partition("@")
        start = f"{name}@{wanted if exact else self.latest(name).id}"
        known = [path for path in self.listed("builds") if path.stem.startswith(f"{name}@")]
        found = [path for path in known if path.stem.startswith(start)]
        if len(found) != 1 or (exact and not wanted):
            raise FeaturekitError(
                f"the cache {self} has {'no single' if found else 'no'} build {quoted(start)}. "
                + choices(start, [path.stem for path in known] or self.names(), "builds")
            )
        manifest = records.read(found[0], Manifest)
        if manifest.reference != found[0].stem:
            raise DamagedError(f"{shown_path(found[0])} holds another build. Build it again.")
        return manifest


def check_format(marker: bytes, cache: str) -> bool:
    """Whether the marker is sound. A newer format is refused."""
    try:
        version = int(json.loads(marker)["format"])
    except (ValueError, KeyError, TypeError):
        return False
    if version > FORMAT:
        raise FeaturekitError(
            f"{cache} has format {version}, which is newer than the format {FORMAT} "
            "that this featurekit reads. Upgrade featurekit, or use another cache."
        )
    return True


def nearest_cache() -> Path:
    here = Path.cwd()
    candidates = (folder / "cache" for folder in (here, *here.parents))
    return next((cache for cache in candidates if (cache / MARKER).is_file()), here / "cache")
