"""All that one definition can reach, listed so that it can be guarded and explained."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import libraries
from featurekit.core.digests import digest, file_digest
from featurekit.core.files import File
from featurekit.keys import builtin
from featurekit.keys.generators import Snapshot
from featurekit.sources.source import Source

_SELF_CONTAINED = {"builtins", "copyreg", "functools", "numpy", "polars", "re", "regex"}


@dataclass
class Reach:
    folder: Path
    """The data folder, where the paths of sources start."""
    code: dict[str, str] = field(default_factory=dict)
    """Users' functions, classes and constants, each by a label and a hash of it alone."""
    libraries: dict[str, str] = field(default_factory=dict)
    defined: list[Any] = field(default_factory=list)
    """Users' functions and classes themselves."""
    code_files: set[str] = field(default_factory=set)
    imported: set[str] = field(default_factory=set)
    """Users' top-level modules that are imported inside functions."""
    declared: list[File | Source] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict)
    """The hash of each file that `declared` stood for."""
    queries: list[tuple[pl.LazyFrame, str]] = field(default_factory=list)
    """Lazy frames, which read their files anew at each use, with the hash of what they gave."""
    strings: set[str] = field(default_factory=set)
    """What the code spells out or holds under a name. Any of it may name a file or a variable."""
    holds_rows: bool = False
    """Whether it has a frame, a column or a long list, any of which may be training rows."""
    reads_environment: bool = False
    attributes: set[str] = field(default_factory=set)
    """Every attribute that users' code reads, from whatever object."""
    resets: list[Callable[[], object]] = field(default_factory=list)
    """Each empties a memo, which may hold the results of older code or of an older file."""
    foreign: set[str] = field(default_factory=set)
    """The top-level modules of the libraries whose objects it holds, or that its code names."""
    opaque: list[Any] = field(default_factory=list)
    """Objects that do not show their state, and the variables' values that hold them."""
    is_dynamic: bool = False
    """Whether it finds code by a name that it may compute."""
    generators: list[Snapshot] = field(default_factory=list)
    is_versioned: bool = False
    modules: list[str] = field(default_factory=list)
    """The files of the user's modules around it."""

    @property
    def is_tried(self) -> bool:
        """Whether it runs code that nobody has vouched for, so that its results are checked."""
        return bool(self.defined or self.opaque) and not self.is_versioned

    @property
    def is_watched(self) -> bool:
        """Whether it may take something from outside as it runs."""
        is_foreign = self.foreign - _SELF_CONTAINED
        return self.is_tried or (bool(is_foreign) and not self.is_versioned)

    def note(self, label: str, found: str) -> None:
        # Lambdas and closures share their labels.
        earlier = self.code.get(label)
        self.code[label] = digest(earlier, found) if earlier and earlier != found else found

    def library(self, module: str) -> Any:
        """Note whose code a module is, and give what identifies it."""
        if module.partition(".")[0] == "featurekit":
            source, used = builtin.identity(module)
            self.libraries |= {module: source, **used}
            return module
        file = libraries.file_of(sys.modules.get(module)) or libraries.locate(module)
        if file and libraries.is_users(module, file) and Path(file).is_file():
            return module, file_digest(Path(file))  # compiled code, which has no other version
        self.libraries |= libraries.versions(file)
        self.foreign.add(module.partition(".")[0])
        return module

    def paths_of(self, declared: File | Source) -> list[Path]:
        """The files that a declaration stands for now."""
        return declared.contents() if isinstance(declared, File) else declared.files(self.folder)

    def environment(self) -> dict[str, str]:
        """The environment variables whose names the code spells, whole or by a start or an end."""
        if not self.reads_environment:
            return {}
        starts = tuple(text for text in self.strings if text.isupper() and text.endswith("_"))
        ends = tuple(text for text in self.strings if text.isupper() and text.startswith("_"))
        return {
            name: value
            for name, value in sorted(os.environ.items())
            if name in self.strings or name.startswith(starts) or name.endswith(ends)
        }

    def reads_input_names(self) -> bool:
        """Whether the code can see what its inputs are called, as `Rows.table` shows it."""
        own = (module for module in self.libraries if module.startswith("featurekit."))
        return bool(self.attributes & {"table", "inputs"}) or any(
            builtin.mentions(module, (b".table(", b"rows.inputs")) for module in own
        )

    def forget_memos(self) -> None:
        while self.resets:
            self.resets.pop(0)()
