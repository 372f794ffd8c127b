"""The file of a saved recipe. docs/deploying.md describes it."""

import io
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from featurekit.core.files import File
from featurekit.errors import FeaturekitError, shown_path
from featurekit.portable.program import Module, Program
from featurekit.scoring.decision import Decision
from featurekit.store import writers
from featurekit.store.records import Kind, Stored

FORMAT = 1
CONTENTS = "featurekit-recipe.json"
FILES = "files"
_PICKLE = "code/values.pickle"


class Member(Struct, frozen=True):
    """A value in the file, in one of the store's forms."""

    kind: Kind
    name: str


class Contents(Struct, frozen=True):
    build: str
    features: list[str]
    inputs: dict[str, str]
    with_nan: list[str]
    id_type: str
    forms: dict[str, Stored]
    terms: dict[str, Member]
    states: dict[str, dict[str, Member]]
    files: dict[str, str]
    """Where each declared file lies in the archive, by the end of the path that it had."""
    variables: list[str]
    """The names of the environment variables that its code needs."""
    rows: Member
    results: Member
    versions: dict[str, str]
    notes: list[str]
    packages: dict[str, str]
    """Each module in code/, with its package."""
    python: str | None
    decision: Decision | None = None
    format: int = FORMAT


class Writer:
    def __init__(self, scratch: Path) -> None:
        self._draft, self._buffer = scratch / "draft", io.BytesIO()
        self._zip = zipfile.ZipFile(self._buffer, "w", strict_timestamps=False)

    def value(self, value: Any) -> Member:
        kind = writers.write(self._draft, [value]).kind
        member = Member(kind, f"values/{len(self._zip.filelist)}.{writers.SUFFIXES[kind]}")
        self._zip.write(self._draft, member.name)
        return member

    def declared(self, file: File) -> str:
        """Add a file or a folder, under its own name."""
        folder = f"{FILES}/{len(self._zip.filelist)}"
        for path in dict.fromkeys([file.path, *file.contents()]):
            self._zip.write(path, Path(folder, path.relative_to(file.path.parent)).as_posix())
        return f"{folder}/{file.path.name}"

    def finished(self, contents: Contents, program: Program) -> bytes:
        with self._zip as archive:
            for name, module in program.modules.items():
                archive.writestr(f"code/{name}.py", module.source)
            archive.writestr(_PICKLE, program.pickled)
            archive.writestr(CONTENTS, msgspec.json.format(msgspec.json.encode(contents)))
        return self._buffer.getvalue()


class Reader:
    def __init__(self, content: bytes) -> None:
        self.zip = zipfile.ZipFile(io.BytesIO(content))
        if altered := self.zip.testzip():
            raise zipfile.BadZipFile(f"{altered} was altered")
        listed = json.loads(self.zip.read(CONTENTS))
        if listed["format"] > FORMAT:
            raise FeaturekitError(
                f"it has format {listed['format']}, and this featurekit reads up to {FORMAT}. "
                "Upgrade featurekit."
            )
        self.contents = msgspec.convert(listed, Contents)

    def program(self) -> Program:
        modules = {
            name: Module(self.zip.read(f"code/{name}.py").decode(), package)
            for name, package in self.contents.packages.items()
        }
        return Program(modules, self.zip.read(_PICKLE), self.contents.python)

    def value(self, member: Member) -> Any:
        return writers.read_back(member.kind, io.BytesIO(self.zip.read(member.name)))


def write_file(path: Path, content: bytes) -> None:
    """It appears whole or not at all, and replaces nothing but another saved recipe."""
    if path.exists() and not _is_saved_recipe(path):
        raise FeaturekitError(
            f"{shown_path(path)} exists, and is no saved recipe. Give the name of a new file."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, "draft").write_bytes(content)
        Path(scratch, "draft").replace(path)


def _is_saved_recipe(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return path.is_file() and not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return CONTENTS in archive.namelist()
