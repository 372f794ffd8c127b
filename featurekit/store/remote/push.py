"""`fk.push`. Files go before the records that name them, so a build appears only when whole."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

from msgspec import Struct

from featurekit.store import records
from featurekit.store.records import Run, Stored
from featurekit.store.remote.pull import shared_entry
from featurekit.store.remote.remote import Remote
from featurekit.store.remote.transfer import Transfer, move_all
from featurekit.store.shards import joined
from featurekit.store.store import Store


def push(
    build: str,
    url: str | os.PathLike[str],
    cache: str | os.PathLike[str] | None = None,
    *,
    progress: bool = True,
) -> Transfer:
    """Copy what a shared cache lacks of a build, and make it the latest of its name there."""
    store = Store(cache)
    manifest = store.manifest(build)
    entries = [e for e in map(store.entry, manifest.entries) if e and not e.is_sources]
    files = {stored.file: stored for entry in entries for stored in entry.values.values()}
    files |= {stored.file: stored for _, stored in manifest.files()}
    remote = Remote(url)
    present = remote.sizes("objects")
    missing = [stored for name, stored in files.items() if present.get(name) != stored.size]

    def upload(stored: Stored, callback: Any) -> None:
        verified = store.open(stored, manifest.reference)
        remote.upload(verified.path, f"objects/{stored.file}", callback=callback)

    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft")

        def put(name: str, record: Struct) -> None:
            draft.write_bytes(records.encode(record))
            remote.upload(draft, name)

        remote.create(draft)
        move_all(missing, upload, progress)
        known = remote.sizes("entries")
        for entry in entries:
            if entry.absorbed is not None:
                put(f"entries/{entry.key}.json", joined(entry, shared_entry(remote, entry.key)))
            elif f"{entry.key}.json" not in known:
                put(f"entries/{entry.key}.json", entry)
        put(f"builds/{manifest.reference}.json", manifest)
        # Where the recipe and its data lie on this machine is of no use to another.
        pull = shlex.join(["featurekit", "pull", manifest.name])
        put(f"latest/{manifest.name}.json", Run(manifest.id, pull, []))
    return Transfer(manifest.reference, len(missing), sum(stored.size for stored in missing))
