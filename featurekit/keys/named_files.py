"""The files that some code may name. Compiled code and child processes read them unseen."""

import ast
import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from featurekit.core.files import is_content
from featurekit.keys.statements import ACTS, called
from featurekit.keys.syntax import as_glob, texts_in
from featurekit.keys.top_level import Namespace
from featurekit.keys.watching import data_paths, without_scheme, words_of

_FILE_NAME = re.compile(r"[^\s*?<>|:^$()\[\]{}]*\w\.[A-Za-z]\w{0,9}")
_ENDING = re.compile(r"([_.-][\w.-]*)?\.[A-Za-z]\w{1,9}")
_READS = re.compile(
    r"(read|scan|from|load)(_\w+)?|\w*(load|dataset|Dataset|File|sql|connect|exists)|open"
)
_SHORT_TEXT = 20_000
_MOST_FILES, _MOST_ABSENT, _DEEPEST = 10_000, 200, 3


def named_files(strings: Iterable[str], roots: Collection[Path]) -> set[Path]:
    """Each text is tried as a path from each root, and from each folder that another text names.

    It gives files, names of files that are not there yet, and globs. A folder stands for all that
    it holds, unless it only leads to a named file, or holds a root.
    """
    texts = {as_glob(without_scheme(text)) for text in strings}
    texts |= {word for text in texts if " " in text for word in words_of(text) if "." in word}
    texts |= {text.rpartition("*/")[2] for text in texts}  # The folder may be named elsewhere.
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


def named_at_the_top(
    statements: Iterable[tuple[Namespace, ast.stmt]], roots: set[Path]
) -> set[Path]:
    """What a recipe's statements may have read unseen, as pandas and polars do."""
    strings: set[str] = set()
    spelled: set[str] = set()
    reads = False
    for names, statement in statements:
        nodes = list(ast.walk(statement))
        reads = reads or any(_READS.fullmatch(called(node)) for node in nodes)
        values = (names.get(node.id) for node in nodes if isinstance(node, ast.Name))
        held = {str(value) for value in values if isinstance(value, str | Path)}
        spelled |= held | {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
        outputs = (node for node in nodes if ACTS.fullmatch(called(node)))
        strings |= (texts_in(statement) | held).difference(*map(texts_in, outputs))
    paths = named_files(strings, roots) if reads else set()
    # A glob for a computed name would take in every later output of that kind.
    globs = {"*", *(Path(word).name for text in spelled for word in [text, *words_of(text)])}
    guessed = {path for path in paths if "*" in path.name and path.name not in globs}
    return (paths - guessed) | {file for path in guessed for file in files_at(path)}


def named_inside(files: Iterable[Path], roots: Collection[Path]) -> set[Path]:
    """The files that a short text names, such as a configuration, a query or a child's script."""
    words: set[str] = set()
    for file in files:
        with suppress(OSError, UnicodeDecodeError):
            if file.stat().st_size < _SHORT_TEXT:
                words.update(filter(_FILE_NAME.fullmatch, words_of(file.read_text("utf-8"))))
    paths = (path for root in roots for word in words for path in data_paths(root / word))
    return set(filter(os.path.isfile, paths))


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
