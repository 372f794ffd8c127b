"""The files that some code may name. Compiled code and child processes read them unseen."""

import ast
import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from featurekit.core.files import is_content
from featurekit.keys.statements import ACTS, called, parsed, source_of
from featurekit.keys.top_level import TopLevel
from featurekit.keys.watching import data_paths, without_scheme, words_of

_FILE_NAME = re.compile(r"[^\s*?<>|:^$()\[\]{}]*\w\.[A-Za-z]\w{0,9}")
_ENDING = re.compile(r"([_.-][\w.-]*)?\.[A-Za-z]\w{1,9}")
_READS_UNSEEN = re.compile(
    r"(\b(read|scan|from|load)_\w+|load|dataset|Dataset|File|sql|connect|exists)\("
)
_MOST_FILES, _MOST_ABSENT, _DEEPEST = 10_000, 200, 3


def named_files(strings: Iterable[str], roots: Collection[Path]) -> set[Path]:
    """Each text is tried as a path from each root, and from each folder that another text names.

    It gives files, names of files that are not there yet, and globs. A folder stands for all that
    it holds, unless it only leads to a named file, or holds a root.
    """
    texts = set(map(without_scheme, strings))
    texts |= {word for text in texts if " " in text for word in words_of(text) if "." in word}
    texts = {text for text in texts if 0 < len(text) < 500 and text.isprintable()}
    found: set[Path] = set()
    folders: set[Path] = set()
    bases = set(roots)
    for _ in range(_DEEPEST):
        paths = {path for base in bases for path in _below(base, texts)}
        bases = {path for path in paths if os.path.isdir(path)} - folders - set(roots)
        found |= {path for path in paths if not os.path.isdir(path)}
        folders |= bases
        bases = {folder for folder in bases if len(folder.parts) > 2}
    present = {path for path in found if files_at(path)}
    leading = {parent for path in present for parent in path.parents}
    whole = {folder / "**/*" for folder in folders - leading if not is_general(folder, roots)}
    return present | whole | set(sorted(found - present)[:_MOST_ABSENT])


def named_at_the_top(top_level: TopLevel, roots: set[Path]) -> set[Path]:
    """What a recipe's file may have read through compiled code, as pandas and polars do."""
    strings: set[str] = set()
    for names in top_level.namespaces:
        source = source_of(names.get("__file__") or "")
        if _READS_UNSEEN.search(source):
            nodes = [part for node in parsed(source) for part in ast.walk(node)]
            puts_out = (ast.walk(node) for node in nodes if ACTS.fullmatch(called(node)))
            outputs = {id(part) for parts in puts_out for part in parts}
            constants = (
                n.value for n in nodes if isinstance(n, ast.Constant) and id(n) not in outputs
            )
            values = (value for name, value in names.items() if not name.startswith("__"))
            strings.update(str(v) for v in (*constants, *values) if isinstance(v, str | Path))
    found = named_files(strings, roots) if strings else set()
    # A glob that was only guessed from an ending would take in every later output of that kind.
    guessed = {path for path in found if path.name.startswith("*") and path.name[1:] in strings}
    return (found - guessed) | {file for path in guessed for file in files_at(path)}


def is_general(folder: Path, roots: Collection[Path]) -> bool:
    """Whether a folder holds all sorts of things, so its name says nothing of what is read."""
    return (
        len(folder.parts) <= 2
        or any(root.is_relative_to(folder) for root in (*roots, Path.home()))
        or any((folder / mark).exists() for mark in ("featurekit.json", "pyvenv.cfg"))
    )


def files_at(path: Path) -> list[Path]:
    """The file itself, or those that it matches as a glob, but for hidden ones."""
    if not os.path.isfile(path) and glob.has_magic(str(path)):
        existing = next(parent for parent in path.parents if os.path.isdir(parent))
        names = glob.iglob(str(path.relative_to(existing)), root_dir=existing, recursive=True)
        paths = [existing / name for name in islice(names, _MOST_FILES)]
    else:
        paths = [path, Path(f"{path}-wal")]
    return sorted(filter(is_content, paths))


def _below(base: Path, texts: Collection[str]) -> Iterator[Path]:
    try:
        there = {*os.listdir(base), ".."}
    except OSError:
        return
    for text in texts:
        inner = text.lstrip("/")
        if _ENDING.fullmatch(text):  # The rest of such a name is computed.
            yield from data_paths(base / f"*{text}")
        # A text that starts with a slash may also be the end of an f-string.
        is_glob = "*" in text and _FILE_NAME.fullmatch(text.replace("*", "x"))
        if inner.partition("/")[0] in there or is_glob or _FILE_NAME.fullmatch(text):
            yield from data_paths(base / inner)
        if text.startswith(("/", "~/")) and (
            is_glob or _FILE_NAME.fullmatch(text) or os.path.exists(os.path.expanduser(text))
        ):
            yield from data_paths(text)
