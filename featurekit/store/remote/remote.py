"""The files of a shared cache. Each appears whole or not at all."""

import json
import os
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from featurekit.errors import FeaturekitError, quoted, without_credentials
from featurekit.store.store import FOLDERS, FORMAT, MARKER, check_format

_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs"}
# An SSH server drops connections at random while over ten are still logging in.
_connecting = threading.Lock()


class Remote:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        from fsspec.core import url_to_fs

        self._url = os.fspath(url)
        with self._reaching():
            self._root = url_to_fs(self._url)[1].rstrip("/")
        self.exists = self._check_format()

    def __str__(self) -> str:
        return without_credentials(self._url)

    def create(self, scratch: Path) -> None:
        with self._reaching() as files:
            # SFTP fails where another push makes a folder first, so only the second round counts.
            for attempt in () if _uploads_atomically(files) else (suppress(OSError), nullcontext()):
                for folder in ("work", "objects", "entries", "builds", "latest"):
                    with attempt:
                        files.makedirs(f"{self._root}/{folder}", exist_ok=True)
        if not self.exists:
            scratch.write_text(json.dumps({"format": FORMAT}))
            self.upload(scratch, MARKER)

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each file that a store would keep in `folder`."""
        with self._reaching() as files:
            try:
                listed = files.ls(f"{self._root}/{folder}", detail=True)
            except FileNotFoundError:
                return {}
        sizes = {item["name"].rpartition("/")[2]: item["size"] for item in listed}
        return {name: size for name, size in sizes.items() if re.fullmatch(FOLDERS[folder], name)}

    def read(self, name: str) -> bytes | None:
        with self._reaching() as files:
            try:
                return bytes(files.cat_file(f"{self._root}/{name}"))
            except FileNotFoundError:
                return None

    def download(self, name: str, path: Path, **options: Any) -> bool:
        """False if there is no such file."""
        with self._reaching() as files:
            try:
                files.get_file(f"{self._root}/{name}", str(path), **options)
            except FileNotFoundError:
                return False
        return True

    def upload(self, path: Path, name: str, **options: Any) -> None:
        target = f"{self._root}/{name}"
        with self._reaching() as files:
            if _uploads_atomically(files):
                files.put_file(str(path), target, **options)
            else:
                draft = f"{self._root}/work/{uuid.uuid4().hex}.part"
                files.put_file(str(path), draft, **options)
                files.mv(draft, target)

    def _check_format(self) -> bool:
        marker = self.read(MARKER)
        return marker is not None and check_format(marker, f"the shared cache {self}")

    @contextmanager
    def _reaching(self) -> Iterator[Any]:
        """This thread's file system. fsspec keeps one for each, and SFTP's cannot be shared."""
        from fsspec.core import url_to_fs

        files = None
        try:
            with _connecting:
                files = url_to_fs(self._url)[0]
            files.invalidate_cache()  # Teammates write there too.
            yield files
        except Exception as error:
            if files is not None:
                files.clear_instance_cache()  # The next attempt connects anew.
            # Each file system has errors of its own, and any of them may quote an address.
            cause = without_credentials(str(error) or type(error).__name__)
            raise FeaturekitError(
                f"cannot use the shared cache {quoted(self)}: {cause.rstrip('.')}. Files "
                "already copied are kept, so the same command goes on from there."
            ) from None


def _uploads_atomically(files: Any) -> bool:
    """A bucket shows an object only when it is whole, and renames it only by copying."""
    return not _ATOMIC_UPLOADS.isdisjoint(files.protocol)
