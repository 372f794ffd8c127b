"""A model's files: in a folder of the user's, or from the Hugging Face hub by name."""

import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from fnmatch import fnmatch
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from featurekit.core.digests import digest, file_digest
from featurekit.core.files import File, folder_if_any
from featurekit.core.forks import remove_own
from featurekit.core.step import Input, State, Step
from featurekit.errors import FeaturekitError, lacking, quoted
from featurekit.steps.columns import Described

_SETTINGS = ("*.json", "*.txt", "*.model", "*.py")
_OTHER_RUNTIMES = ("onnx/*", "openvino/*", "coreml/*")
_CARRIED = "file "


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    has_weights: bool

    def paths(self) -> dict[str, Path]:
        """Those that count. Other programs may download more of a model into the same place."""
        found = {p.relative_to(self.folder).as_posix(): p for p in sorted(self.folder.rglob("*"))}
        found = {n: p for n, p in found.items() if p.is_file() and not _matches(n, _OTHER_RUNTIMES)}
        weights = "*.safetensors" if any(n.endswith(".safetensors") for n in found) else "*.bin"
        wanted = [*_SETTINGS, *[weights] * self.has_weights]
        return {name: path for name, path in found.items() if _matches(name, wanted)}

    def content(self) -> str:
        """The hub's cache names each file by its hash."""
        return digest(
            {
                name: path.resolve().name
                if path.resolve().parent.name == "blobs"
                else file_digest(path)
                for name, path in self.paths().items()
            }
        )


class Pretrained(Step):
    """model: a Hugging Face name, or a folder.
    revision: a branch, tag or commit on the hub. The default is the main that was downloaded.
    carry: whether a saved recipe holds a named model's files, and not just its commit. It always
        holds a folder.
    trust_remote_code: run the Python code that comes with the model.
    """

    text: Input
    model: str | os.PathLike[str]
    _: KW_ONLY
    revision: str | None = None
    carry: bool = False
    trust_remote_code: bool = False

    needs_weights: ClassVar[bool]

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | os.PathLike):
            raise FeaturekitError("give the text first, then a model's name or folder.", self.site)
        object.__setattr__(self, "model", folder_if_any(self.model) or self.model)

    def parameters(self) -> Mapping[str, Any]:
        own = {k: v for k, v in super().parameters().items() if k not in ("revision", "carry")}
        if isinstance(self.model, File):
            return own
        return own | {"model": Described(self._files.content(), f"{self.model}@{self._commit[:8]}")}

    def state_to_save(self, state: State) -> State:
        if isinstance(self.model, File):
            return {}
        carried = self._files.paths() if self.carry else {}
        files = {_CARRIED + name: np.fromfile(path, np.uint8) for name, path in carried.items()}
        return files or {"commit": self._commit}

    def files_for(self, state: State) -> ModelFiles:
        if "commit" in state:
            return _downloaded(str(self.model), state["commit"], self.needs_weights)
        if not state:
            return self._files
        files = ModelFiles(Path(tempfile.mkdtemp(prefix="featurekit-")), self.needs_weights)
        weakref.finalize(files, remove_own, files.folder, os.getpid())
        for name, content in state.items():
            path = files.folder / name.removeprefix(_CARRIED)
            path.parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        return files

    @cached_property
    def _files(self) -> ModelFiles:
        if not isinstance(self.model, File):
            return _downloaded(str(self.model), self.revision, self.needs_weights)
        if not any(self.model.path.glob("*.json")):
            raise FeaturekitError(f"{self.model} holds no model. save_pretrained writes one.")
        return ModelFiles(self.model.path, self.needs_weights)

    @property
    def _commit(self) -> str:
        return self._files.folder.name


def own_folder() -> Path:
    """Beside the hub's cache, for what featurekit makes of a model."""
    if not all(map(find_spec, ("huggingface_hub", "sentence_transformers", "openvino"))):
        raise lacking("encoders", "it")
    from huggingface_hub import cached_assets_path

    return Path(cached_assets_path("featurekit"))


def _downloaded(name: str, revision: str | None, has_weights: bool) -> ModelFiles:
    """The hub is asked only until featurekit has once had all the files of a commit."""
    notes = own_folder()
    from huggingface_hub import constants, snapshot_download

    # Set-ups for a mirror ask for a wait of many years, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)

    def fetched(*weights: str, **options: Any) -> Path:
        wanted = {"allow_patterns": [*_SETTINGS, *weights], "ignore_patterns": _OTHER_RUNTIMES}
        return Path(snapshot_download(name, revision=revision, **wanted, **options))

    def note(folder: Path) -> Path:
        return notes / f"{digest(str(folder), has_weights)}.whole"

    with suppress(OSError, ValueError):
        files = ModelFiles(fetched(local_files_only=True), has_weights)
        if note(files.folder).read_text() == files.content():
            return files
    try:
        folder = fetched(*["*.safetensors"] * has_weights)
        if has_weights and not any(folder.glob("*.safetensors")):
            folder = fetched("*.bin")
    except (OSError, ValueError) as error:
        raise FeaturekitError(
            f"{quoted(name)} is no folder here, and its revision {quoted(revision or 'main')} "
            "cannot be had from the Hugging Face hub: " + str(error).partition("\n")[0]
        ) from error
    note(folder).write_text((files := ModelFiles(folder, has_weights)).content())
    return files


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
