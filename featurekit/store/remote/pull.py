"""`fk.pull`, and fetching one entry for a build. Nothing enters the store unverified."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from featurekit.core.digests import file_digest
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.store import records
from featurekit.store.records import DamagedError, Entry, Manifest, Record, Run, Stored
from featurekit.store.remote.remote import Remote
from featurekit.store.remote.transfer import Transfer, move_all
from featurekit.store.session import Session, writing
from featurekit.store.shards import joined
from featurekit.store.store import Store

_CURE = "Delete that file there, and push its build again."


def pull(
    build: str,
    url: str | os.PathLike[str],
    cache: str | os.PathLike[str] | None = None,
    *,
    progress: bool = True,
) -> Transfer:
    """Copy a build from a shared cache. Pulled by its name alone, it becomes the latest here."""
    remote, store = Remote(url), Store(cache)
    manifest, latest = _resolved(remote, build)
    with writing(store) as session:
        found = {key: session.find(key) for key in manifest.entries}
        lacking = (key for key, own in found.items() if not own or own.absorbed is not None)
        entries = list(filter(None, (shared_entry(remote, key) for key in lacking)))
        files = [stored for entry in entries for stored in entry.values.values()]
        moved = _download(remote, session, files + [s for _, s in manifest.files()], progress)
        for entry in entries:
            with session.computing(entry.key, lambda: None):
                session.add(_with_own_shards(session, entry))
        with suppress(FeaturekitError):
            # The record of a build made here also knows its sources, which `fk.load` checks.
            latest = None if store.latest(manifest.name).id == manifest.id else latest
        session.publish(manifest, latest)
    return Transfer(manifest.reference, len(moved), sum(stored.size for stored in moved))


def fetch(remote: Remote, session: Session, key: str, progress: bool) -> Entry | None:
    """Bring in the entry of `key`, if the shared cache has a sound one."""
    with suppress(DamagedError):
        if entry := shared_entry(remote, key):
            own = _with_own_shards(session, entry)
            _download(
                remote,
                session,
                (entry.values[n] for n in own.values if n in entry.values),
                progress,
            )
            session.add(own)
            return entry
    return None


def _with_own_shards(session: Session, entry: Entry) -> Entry:
    own = session.store.entry(entry.key) if entry.absorbed is not None else None
    return joined(own, entry) if own else entry


def _resolved(remote: Remote, build: str) -> tuple[Manifest, Run | None]:
    name, exact, start = build.partition("@")
    latest = None
    if not exact and f"{name}.json" in remote.sizes("latest"):
        latest = _record(remote, f"latest/{name}.json", Run)
        start = latest.id if latest else ""
    known = [file.removesuffix(".json") for file in remote.sizes("builds")]
    found = [reference for reference in known if start and reference.startswith(f"{name}@{start}")]
    manifest = _record(remote, f"builds/{found[0]}.json", Manifest) if len(found) == 1 else None
    if manifest is None or manifest.reference != found[0]:
        names = known if exact else sorted({reference.partition("@")[0] for reference in known})
        raise FeaturekitError(
            f"the shared cache {remote} has no single build {quoted(build)}. "
            + choices(build, names, "builds")
        )
    return manifest, latest and Run(latest.id, latest.command, [])


def shared_entry(remote: Remote, key: str) -> Entry | None:
    entry = _record(remote, f"entries/{key}.json", Entry)
    return entry if entry and entry.key == key else None


def _record(remote: Remote, name: str, kind: type[Record]) -> Record | None:
    content = remote.read(name)
    return None if content is None else records.decode(content, kind, f"{name} in {remote}", _CURE)


def _download(
    remote: Remote, session: Session, files: Iterable[Stored], progress: bool
) -> list[Stored]:
    """Bring in those of the files that the store lacks, and say which they were."""
    wanted = {stored.file: stored for stored in files}
    session.claim(*wanted)
    missing = [stored for stored in wanted.values() if not session.store.holds(stored)]

    def download(stored: Stored, callback: Any) -> None:
        draft, name = session.scratch(), f"objects/{stored.file}"
        if not remote.download(name, draft, callback=callback):
            raise DamagedError(f"{name} is missing from {remote}. Push its build again.")
        if (file_digest(draft), draft.stat().st_size) != (
            stored.file.partition(".")[0],
            stored.size,
        ):
            raise DamagedError(f"{name} in {remote} is damaged. {_CURE}")
        session.adopt(draft, stored)
        session.store.stamps.forget(
            Path(stored.file).stem
        )  # so that its first reader checks it all

    move_all(missing, download, progress)
    return missing
