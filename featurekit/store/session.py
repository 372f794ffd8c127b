"""Writing to a store beside other processes, any of which may die at any moment.

Files are written in a private work folder and appear by one rename, each record after the files
that it names. Three locks, all freed by the system when their holder dies, keep the peace:

- a key's lock lets one process compute an entry while the others wait for it;
- a lease shows that a work folder's owner is alive, and that what it has claimed is in use;
- the gate is held to claim or publish, and by `gc` for the whole of its sweep.
"""

import errno
import json
import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct

from featurekit.core.digests import digest, file_digest
from featurekit.errors import FeaturekitError
from featurekit.store import records, writers
from featurekit.store.records import Entry, Manifest, Run, Stored
from featurekit.store.stamps import SMALL_FILE, stamp
from featurekit.store.store import FOLDERS, FORMAT, MARKER, Store


class ReadOnlyError(FeaturekitError):
    """This user may not write to the store."""


def gate(store: Store) -> BaseFileLock:
    return FileLock(store.root / "locks" / "gate.lock", poll_interval=0.005)


def running(store: Store) -> dict[Path, bool]:
    """Each work folder, and whether its owner is alive. Ask while holding the gate."""
    found = {}
    for work in store.listed("work"):
        if (work / "claims").is_file() and not work.is_symlink():
            try:
                with FileLock(work / "lease.lock", blocking=False):
                    found[work] = False
            except (Timeout, PermissionError):
                found[work] = True
    return found


def claims(work: Path) -> list[str]:
    return (work / "claims").read_text("ascii").split()


def remove_abandoned(store: Store) -> None:
    for work, alive in running(store).items():
        if not alive:
            _discard(work)


def _discard(work: Path) -> None:
    """The claims go last: they mark the folder as the store's, should this be cut short."""
    with suppress(OSError):
        for path in sorted(work.iterdir(), key=lambda path: path.name == "claims"):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        work.rmdir()


@contextmanager
def writing(store: Store) -> Iterator["Session"]:
    """Open a session, creating the store if need be. Whatever it leaves half-written is removed."""
    work = store.path("work", uuid.uuid4().hex)
    lease = FileLock(work / "lease.lock")
    with _explaining(store):
        try:
            for folder in FOLDERS:
                (store.root / folder).mkdir(parents=True, exist_ok=True)
            with gate(store):
                work.mkdir()
                (work / "claims").touch()
                lease.acquire()
                session = Session(store, work)  # It marks a new folder as a store, to be swept.
                remove_abandoned(store)
            yield session
        finally:
            if lease.is_locked:
                with gate(store):
                    lease.release()
                    _discard(work)


@contextmanager
def _explaining(store: Store) -> Iterator[None]:
    """Blame the cache for the failures that are its own, and for no others."""
    try:
        yield
    except OSError as error:
        cannot = f"cannot write to the cache {store}: {error.strerror}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise FeaturekitError(
                f"{cannot} Finished features are kept. Free some space (see `featurekit gc`), or "
                "choose another cache."
            ) from error
        path = Path(str(error.filename))
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and (
            path.is_relative_to(store.root) or store.root.is_relative_to(path)
        ):
            advice = (
                f"Ask its owner for write permission, or build in another --cache with --remote "
                f"{store}, which fetches what this one holds."
            )
            raise ReadOnlyError(f"{cannot} {advice}") from error
        raise


class Session:
    def __init__(self, store: Store, work: Path) -> None:
        self.store, self._work = store, work
        self._gate, self._claiming = gate(store), threading.Lock()
        self._claimed, self._coming = set[str](), set[str]()
        if not store.is_marked():
            self._put(store.root / MARKER, json.dumps({"format": FORMAT}).encode())

    def find(self, key: str) -> Entry | None:
        """The entry, if all its files are sound. It is safe from `gc` until the session ends."""
        entry = self.store.entry(key)
        if entry is None:
            return None
        self.claim(f"{key}.json", *(stored.file for stored in entry.values.values()))
        return entry if self.store.entry(key) and is_sound(self.store, entry) else None

    @contextmanager
    def computing(self, key: str, on_wait: Callable[[], None]) -> Iterator[None]:
        """Be the only process that works on `key`."""
        lock = FileLock(self.store.path("locks", f"{key}.lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            held = lock.acquire()
        with held:
            with self._claiming:  # Its claim goes with its first object's, to pass the gate once.
                self._coming.add(f"{key}.json")
            yield

    def scratch(self) -> Path:
        """A new name in the work folder."""
        return self._work / uuid.uuid4().hex

    def save(self, blocks: Iterable[Any]) -> Stored:
        """Store blocks of rows as one value."""
        draft = self.scratch()
        written = writers.write(draft, blocks)
        size, found = draft.stat().st_size, file_digest(draft)
        name = f"{found}.{writers.SUFFIXES[written.kind]}"
        content = written.content or found
        stored = Stored(written.kind, name, size, written.shape, content, written.schema)
        self.adopt(draft, stored)
        return stored

    def adopt(self, draft: Path, stored: Stored) -> None:
        """Move in a file of the work folder whose hash is known to be that of `stored`."""
        self.claim(stored.file)
        path = self.store.path("objects", stored.file)
        if path.exists() and self.store.holds(stored):
            draft.unlink()
            return
        # Dated back, so that even a write within the same tick of the clock changes its stamp.
        os.utime(draft, (time.time(), time.time() - 10))
        _move_in(draft, path)
        if stored.size > SMALL_FILE:
            self.store.stamps.remember(path.stem, stamp(path), path.stem)

    def add(self, entry: Entry) -> None:
        self.claim(f"{entry.key}.json")
        self._put_record(self.store.path("entries", f"{entry.key}.json"), entry)

    def publish(self, manifest: Manifest, latest: Run | None, run: Run | None = None) -> None:
        with self._gate:
            self._put_record(self.store.path("builds", f"{manifest.reference}.json"), manifest)
            if run:
                name = f"{manifest.reference}.{digest(run.recipe, run.data, run.changed)[:12]}.json"
                self._put_record(self.store.path("runs", name), run)
            if latest:
                self._put_record(self.store.path("latest", f"{manifest.name}.json"), latest)

    def pin(self, reference: str, pinned: bool) -> Manifest:
        """Keep a build from `gc`, or stop keeping it."""
        with self._gate:
            manifest = self.store.manifest(reference)
            path = self.store.path("pins", manifest.reference)
            if pinned:
                self._put(path, b"")
            else:
                path.unlink(missing_ok=True)
        return manifest

    def claim(self, *names: str) -> None:
        """Keep files of `objects` and `entries` from `gc` until the session ends."""
        with self._claiming:
            if self._claimed.issuperset(names):
                return
            new, self._coming = self._coming.union(names) - self._claimed, set()
            with self._gate, (self._work / "claims").open("ab") as file:
                file.write(f"{' '.join(new)}\n".encode())
            self._claimed |= new

    def _put_record(self, path: Path, record: Struct) -> None:
        content = records.encode(record)
        with suppress(OSError):
            if (
                path.read_bytes() == content
            ):  # A build with nothing to do need not wait for the disk.
                os.utime(path)
                return
        self._put(path, content)

    def _put(self, path: Path, content: bytes) -> None:
        draft = self.scratch()
        draft.write_bytes(content)
        _move_in(draft, path)


def _move_in(draft: Path, path: Path) -> None:
    """Without the flush, a power cut could leave the name and the size, with zeros for content."""
    with draft.open("rb+", buffering=0) as file:
        os.fsync(file.fileno())
    draft.replace(path)


def is_sound(store: Store, entry: Entry) -> bool:
    return all(map(store.holds, entry.values.values()))
