"""The files that a feature was seen or likely to use, as a record that can be checked later.

A record maps each path or glob, relative to the recipe's folder, to a hash of what it held.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from featurekit.core.digests import digest
from featurekit.keys.named_files import files_at, is_general, named_files, named_inside
from featurekit.keys.reach import Reach
from featurekit.keys.watching import Seen, stamp_of
from featurekit.store.stamps import Stamps

WRITTEN = "written"
"""In place of a hash: the code's own output, such as a log, which is no input."""
MEMO = "read and written"
"""In place of a hash: each call moves it, so it is compared with how the last build left it."""
UNSETTLED = "changed while it was read"


class Observer:
    def __init__(self, folder: Path, stamps: Stamps) -> None:
        self._folder, self._stamps = folder, stamps
        self._hashes: dict[tuple[Path, str], str] = {}

    def path(self, label: str) -> Path:
        return Path(os.path.normpath(self._folder / label))

    def label(self, path: Path) -> str:
        same_drive = path.drive == self._folder.drive
        return Path(os.path.relpath(path, self._folder) if same_drive else path).as_posix()

    def named(self, reached: Reach) -> dict[Path, dict[Path, str]]:
        """What a definition's texts name, each with the stamps of its files."""
        modules = set(map(Path, reached.modules))
        homes = {
            self._folder,
            *(Path(file).parent for file in reached.code_files if os.path.isabs(file)),
        }
        above = {
            home.parent for home in homes if reached.attributes & {"parent", "parents", "dirname"}
        }
        paths = named_files(reached.strings, {Path.cwd(), reached.folder, *homes, *above}) - modules
        # The code of the modules that it reaches is in the key, function by function.
        paths |= modules - set(map(Path, reached.code_files)) if reached.is_dynamic else set()
        return {
            path: {file: stamp_of(file) for file in files_at(path)}
            for path in paths
            if not _is_declared(path, reached)
        }

    def changed(self, record: Mapping[str, str], reached: Reach | None = None) -> Iterator[str]:
        """What is no longer as recorded. With `reached`, also what its texts have come to name."""
        outputs = _outputs(record)
        for label in inputs_in(record):
            if self._content(self.path(label), outputs) != record[label]:
                yield label
        for path, files in (self.named(reached) if reached else {}).items():
            if self.label(path) not in record and set(map(self.label, files)) - outputs:
                yield self.label(path)

    def record(
        self,
        reached: Reach,
        before: Mapping[Path, Mapping[Path, str]],
        seen: Seen,
        earlier: Mapping[str, str],
    ) -> dict[str, str]:
        """`earlier` with what some calls used. `before` is what `named` gave ahead of them."""
        after = self.named(reached)
        stamps = {file: found for files in before.values() for file, found in files.items()}
        read = [path for path in seen.files() if not _is_declared(path, reached)]
        moved = {path for path in read if stamp_of(path) != seen.read[path]}
        # What changed unseen was written by compiled code, or through a file that was open already.
        outputs = {
            f for files in after.values() for f, now in files.items() if stamps.get(f) != now
        }
        outputs = (outputs - set(read)) | {
            p for p in moved if p in seen.written or not seen.read[p]
        }
        outputs |= {path for path in seen.written - set(read) if stamp_of(path)}
        record = dict(earlier)
        for path in outputs:
            is_memo = path in read or record.get(self.label(path)) == MEMO
            record[self.label(path)] = MEMO if is_memo else WRITTEN
        written = _outputs(record)
        texts = set(read) - set(map(Path, [*reached.modules, *reached.code_files]))
        further = seen.listed | named_inside(texts, {Path.cwd(), self._folder})
        for path in {*after, *read, *(p for p in further if not _is_declared(p, reached))}:
            label = self.label(path)
            if label not in written:
                found = UNSETTLED if path in moved else self._content(path, written)
                record[label] = found if earlier.get(label, found) == found else UNSETTLED
        return dict(sorted(record.items()))

    def memos(self, labels: Iterable[str]) -> dict[str, str]:
        """The hash of each that is there. One that was deleted has told the code nothing new."""
        paths = {label: self.path(label) for label in labels}
        return {label: self._hash(path) for label, path in paths.items() if os.path.isfile(path)}

    def _content(self, path: Path, outputs: set[str]) -> str:
        names = []
        if path.name == "*" and os.path.isdir(path.parent):
            listed = (
                self.label(each)
                for each in path.parent.iterdir()
                if not each.name.startswith((".", "__"))
            )
            names = sorted(set(listed) - outputs)
            if is_general(path.parent, [self._folder, Path.cwd()]):
                return digest(names)
        files = [(self.label(file), file) for file in files_at(path)]
        return digest(
            names, [(name, self._hash(file)) for name, file in files if name not in outputs]
        )

    def _hash(self, file: Path) -> str:
        if (known := (file, stamp_of(file))) not in self._hashes:
            try:
                self._hashes[known] = self._stamps.of_input(file)
            except OSError:
                return "unreadable"
        return self._hashes[known]


def inputs_in(record: Mapping[str, str]) -> list[str]:
    return [label for label, found in record.items() if found not in (WRITTEN, MEMO)]


def _outputs(record: Mapping[str, str]) -> set[str]:
    return {label for label, found in record.items() if found in (WRITTEN, MEMO)}


def _is_declared(path: Path, reached: Reach) -> bool:
    """Those are in the key."""
    declared = (getattr(each, "path", None) for each in reached.declared)
    return path in reached.files or any(path.is_relative_to(each) for each in declared if each)
