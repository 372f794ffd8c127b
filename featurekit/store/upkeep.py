"""Checking a whole store, and freeing space in it."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from featurekit.core.digests import file_digest
from featurekit.errors import shown_path
from featurekit.store import records
from featurekit.store.records import DamagedError, Entry, Manifest, Run
from featurekit.store.session import claims, gate, remove_abandoned, running
from featurekit.store.store import Store


@dataclass(frozen=True)
class Sweep:
    builds: list[str]
    files: int
    freed: int
    kept: int
    skipped: list[str] = field(default_factory=list)
    """Files that could not be deleted, as on Windows while another program has them open."""


def verify(store: Store) -> tuple[int, list[str]]:
    """Hash every byte again. Gives the number of files checked, and a line for each fault."""
    faults: list[str] = []
    users: dict[str, set[str]] = {}
    checked = 0
    builds = {path.stem for path in store.listed("builds")}
    kinds: dict[str, type[Struct]] = {
        "latest": Run,
        "runs": Run,
        "entries": Entry,
        "builds": Manifest,
    }
    for folder, kind in kinds.items():
        for path in store.listed(folder):
            checked += 1
            try:
                record = records.read(path, kind)
            except DamagedError:
                faults.append(f"{shown_path(path)} is damaged")
                continue
            if isinstance(record, Manifest):
                for whose, stored in record.files():
                    users.setdefault(stored.file, set()).add(f"{whose} of {record.reference}")
            elif (
                isinstance(record, Run)
                and folder == "latest"
                and f"{path.stem}@{record.id}" not in builds
            ):
                faults.append(f"the latest build of {path.stem} is missing")
    for name in sorted(users.keys() | {path.name for path in store.listed("objects")}):
        checked += 1
        path = store.path("objects", name)
        if not path.is_file() or file_digest(path) != path.stem:
            store.stamps.forget(path.stem)  # so that the next build looks, and recomputes it
            whose = f" ({', '.join(sorted(users[name]))})" if name in users else ""
            faults.append(
                f"{shown_path(path)} is {'altered' if path.exists() else 'missing'}{whose}"
            )
    return checked, faults


def collect(store: Store, max_bytes: float | None, max_age: float | None, dry_run: bool) -> Sweep:
    """Remove the oldest builds until the store meets both limits.

    Pinned and latest builds stay, and so does all that a running build uses. Without a limit,
    only what belongs to no build goes, but for single rows.
    """
    if not (store.root / "locks").is_dir():
        return Sweep([], 0, 0, 0)
    with gate(store):
        sessions = [work for work, alive in running(store).items() if alive]
        claimed = {name for work in sessions for name in claims(work)}
        sizes = {
            path: path.lstat().st_size
            for folder in ("objects", "entries", "builds")
            for path in store.listed(folder)
            if not path.is_dir()
        }
        roots = _roots(store)
        holders = Counter(path for held in roots.values() for path in held)
        holders.update(path for path in sizes if path.name in claimed)
        doomed = [path for path in sizes if not holders[path]]
        kept = sum(size for path, size in sizes.items() if holders[path])
        for root in sorted(
            roots.keys() - _protected(store), key=lambda path: path.lstat().st_mtime
        ):
            too_old = max_age is not None and time.time() - root.lstat().st_mtime > max_age
            too_large = max_bytes is not None and kept > max_bytes
            leftover = max_age is None and max_bytes is None and _is_leftover(store, root)
            if too_old or too_large or leftover:
                holders.subtract(roots[root])
                released = [path for path in roots[root] if not holders[path] and path in sizes]
                kept -= sum(sizes[path] for path in released)
                doomed += released
        staying = set() if dry_run else _remove(store, doomed, roots)
        if not dry_run:
            remove_abandoned(store)
            for path in [] if sessions else store.listed("locks"):
                _deleted(path)
    gone = [path for path in doomed if path not in staying]
    builds = [path.stem for path in gone if path.parent.name == "builds"]
    freed = sum(sizes[path] for path in gone)
    skipped = sorted(map(shown_path, staying.intersection(doomed)))
    return Sweep(builds, len(gone), freed, sum(sizes.values()) - freed, skipped)


def _roots(store: Store) -> dict[Path, set[Path]]:
    """Each build, and each entry outside any build, with all the files that it keeps alive."""
    entries = {path: _with_values(store, path) for path in store.listed("entries")}
    builds = {}
    for path in store.listed("builds"):
        # A damaged manifest stops the sweep, since nobody can say what it needs, unless it may go.
        try:
            manifest = records.read(path, Manifest)
        except DamagedError:
            if path in _protected(store):
                raise
            builds[path] = {path}
            continue
        builds[path] = {path, *(store.path("objects", s.file) for _, s in manifest.files())}
        for key in manifest.entries:
            builds[path] |= entries.get(store.path("entries", f"{key}.json"), set())
    in_builds = set().union(*builds.values())
    return builds | {path: held for path, held in entries.items() if path not in in_builds}


def _with_values(store: Store, path: Path) -> set[Path]:
    """A file and, if it is an entry, the objects that it names."""
    entry = store.entry(path.stem) if path.parent.name == "entries" else None
    values = entry.values.values() if entry else []
    return {path, *(store.path("objects", stored.file) for stored in values)}


def _is_leftover(store: Store, root: Path) -> bool:
    """The rows of a build that was cut short were paid for, and the next one needs them."""
    if root.parent.name != "entries":
        return False
    return not ((entry := store.entry(root.stem)) and entry.absorbed is not None)


def _protected(store: Store) -> set[Path]:
    kept = store.latest_builds() | {path.name for path in store.listed("pins")}
    return {store.path("builds", f"{reference}.json") for reference in kept}


def _remove(store: Store, paths: list[Path], roots: dict[Path, set[Path]]) -> set[Path]:
    """Gives what stays: each file that cannot be deleted, and all that it names."""
    staying: set[Path] = set()
    # Records go before the files that they name, so an interrupted sweep leaves none dangling.
    for path in sorted(paths, key=lambda path: path.parent.name):
        if path in staying or not _deleted(path):
            staying |= roots.get(path) or _with_values(store, path)
        elif path.parent.name == "objects":
            store.stamps.forget(path.stem)
    builds = {path.stem for path in store.listed("builds")}
    for path in store.listed("runs"):
        if path.stem.rpartition(".")[0] not in builds:
            _deleted(path)
    return staying


def _deleted(path: Path) -> bool:
    with suppress(OSError):
        path.unlink(missing_ok=True)
        return True
    return False
