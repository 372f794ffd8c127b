"""The code behind a built-in step: its module, and all that this imports to compute with."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from featurekit.core import libraries
from featurekit.core.digests import digest
from featurekit.errors import PACKAGE

_IMPORT = re.compile(rb"\n[ \t]*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))")
_TEXT_OR_REMARK = re.compile(
    rb"""(?<![(,\[])\n *r?"{3}(?:[^"]++|"(?!""))*+"{3}|#.*"""
    rb"""|("{3}(?:[^"]++|"(?!""))*+"{3}|'{3}(?:[^']++|'(?!''))*+'{3}"""
    rb"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
)
# These word errors, store values, export models or draw progress, so no value depends on them.
_PLUMBING = re.compile(
    r"featurekit|(featurekit\.(errors|store|core\.(digests|forks))|blake3|lazy_loader|msgspec|skl2onnx|tqdm)(\..*)?"
)
# Every step goes through these, and they use scipy only to hold a matrix.
_CARRIERS = ("featurekit.core.values", "featurekit.core.calls")


class _Module(NamedTuple):
    source: bytes
    digest: str
    imports: list[str]


@cache
def identity(module: str) -> tuple[str, dict[str, str]]:
    """The hash of a featurekit module with all that it imports, and the libraries that they use."""
    modules = _closure(module)
    tops = {name.partition(".")[0] for each in modules.values() for name in each.imports}
    versions: dict[str, str] = {}
    for top in sorted(tops - sys.stdlib_module_names - {"featurekit"}):
        versions |= libraries.versions(libraries.locate(top))
    return digest(sorted((name, each.digest) for name, each in modules.items())), versions


@cache
def mentions(module: str, words: tuple[bytes, ...]) -> bool:
    return any(word in each.source for each in _closure(module).values() for word in words)


def without_remarks(source: bytes) -> bytes:
    """Without comments, docstrings and blank lines. Parsing would slow every build by a tenth."""
    bare = _TEXT_OR_REMARK.sub(rb"\1", b"\n" + source.replace(b"\r\n", b"\n"))
    return b"\n".join(filter(None, map(bytes.rstrip, bare.split(b"\n"))))


def _closure(module: str) -> dict[str, _Module]:
    modules: dict[str, _Module] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name.startswith("featurekit.") and name not in modules and (found := _read(name)):
            modules[name] = found
            waiting += found.imports
    return modules


@cache
def _read(module: str) -> _Module | None:
    base = PACKAGE.joinpath(*module.split(".")[1:])
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    if not path.is_file():
        return None
    source = without_remarks(path.read_bytes())
    imports = []
    for package, names, plain in _IMPORT.findall(b"\n" + source):
        imports.append((package or plain).decode())
        imports += [(package + b"." + name).decode() for name in re.findall(rb"\w+", names)]
    computing = [
        name
        for name in imports
        if not (_PLUMBING.fullmatch(name) or (module in _CARRIERS and name.startswith("scipy")))
    ]
    return _Module(source, digest(source, _data_in(path.parent)), computing)


@cache
def _data_in(folder: Path) -> str:
    """Word lists and other data lie beside the code that reads them."""
    paths = [path for path in sorted(folder.iterdir()) if path.suffix in (".txt", ".tsv", ".json")]
    return digest([path.read_bytes().replace(b"\r\n", b"\n") for path in paths])
