"""`fk.restore`."""

import json
import os
import tempfile
import weakref
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec

from featurekit.core import forks, libraries
from featurekit.errors import FeaturekitError, quoted, shown_path
from featurekit.portable.pickling import require_variables
from featurekit.recipe.plan import Plan
from featurekit.recipe.workspace import installed
from featurekit.results.columns import ColumnNames
from featurekit.results.fitted import FittedRecipe, Learned
from featurekit.results.saved import probes
from featurekit.results.saved.archive import FILES, Contents, Member, Reader

_UNREADABLE = (zipfile.BadZipFile, KeyError, json.JSONDecodeError, msgspec.ValidationError)


def restore(path: str | os.PathLike[str] | IO[bytes]) -> FittedRecipe:
    """Open what `features.save` wrote. It needs no data, no project and no cache.

    This runs the code in the file, so restore only what you would also import. The recipe then
    computes a few made-up rows, and is refused if any feature's values have moved.
    """
    called = shown_path(Path(path)) if isinstance(path, str | os.PathLike) else "a saved recipe"
    try:
        if isinstance(path, str | os.PathLike):
            return Restored(Path(path).expanduser().read_bytes())
        return Restored(path.read())
    except (FeaturekitError, OSError) as error:
        said = error.strerror if isinstance(error, OSError) else error
        raise FeaturekitError(f"cannot restore {called}: {str(said).rstrip('.')}.") from error


# Pickles name this function, and must outlive a change of the package's layout.
restore.__module__ = "featurekit"


class Restored(FittedRecipe):
    def __init__(self, content: bytes) -> None:
        forks.require_queries("it")
        self._content = content
        try:
            archive = Reader(content)
            contents, program, files = archive.contents, archive.program(), self._unpacked(archive)
            rows, results = archive.value(contents.rows), archive.value(contents.results)
        except _UNREADABLE as error:
            raise FeaturekitError(
                f"it is damaged, or was not written by features.save ({error})"
            ) from None
        require_variables(contents.variables)
        self._notes = contents.notes
        recipe, self._imported = program.run(files)
        states = {
            node: {name: _Packed(archive, member) for name, member in state.items()}
            for node, state in contents.states.items()
        }
        terms = {name: _Packed(archive, member) for name, member in contents.terms.items()}
        columns = ColumnNames(contents.forms, terms)
        learned = Learned(
            contents.build,
            contents.inputs,
            contents.with_nan,
            contents.id_type,
            states,
            columns,
            contents.decision,
        )
        super().__init__(Plan(recipe, Path(), contents.features), learned)
        if moved := probes.moved(self, rows, results):
            raise FeaturekitError(
                f"feature {' and '.join(map(quoted, moved))} no longer gives the values that were "
                f"saved with it. {_what_differs(contents)} Restore it in the environment that it "
                "was saved in, or build and save it again here, and train the model again."
            )

    def packed(self) -> tuple[bytes, list[str]]:
        return self._content, list(self._notes)

    def _running(self) -> AbstractContextManager[object]:
        return installed(self._imported) if self._imported else nullcontext()

    def _unpacked(self, archive: Reader) -> dict[str, Path]:
        """The declared files, in a folder that lasts as long as this object."""
        if not archive.contents.files:
            return {}
        folder = Path(tempfile.mkdtemp(prefix="featurekit-"))
        weakref.finalize(self, forks.remove_own, folder, os.getpid())
        archive.zip.extractall(folder, [n for n in archive.zip.namelist() if n.startswith(FILES)])
        return {tail: folder / name for tail, name in archive.contents.files.items()}


@dataclass(frozen=True)
class _Packed:
    archive: Reader
    member: Member

    def read(self, start: int = 0, stop: int | None = None) -> Any:
        return self.archive.value(self.member)


def _what_differs(contents: Contents) -> str:
    now = {name: libraries.version_of(name) for name in contents.versions}
    upgraded = [f"{n} {old} → {now[n]}" for n, old in contents.versions.items() if now[n] != old]
    causes = [*upgraded, *(f"the environment variable {name}" for name in contents.variables)]
    return f"These may be why: {', '.join(causes)}." if causes else "No library's version differs."
