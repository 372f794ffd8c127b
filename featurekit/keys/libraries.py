"""Whose code a module is, and which version of it runs."""

import importlib.metadata
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType

from featurekit.errors import PACKAGE
from featurekit.store.digests import digest

_STANDARD = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib")})
_SITE = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\]([^/\\]+)")
_IMPORT = re.compile(
    rb"^[ \t]*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE
)


def file_of(module: ModuleType | None) -> str | None:
    """A module's file, or a namespace package's folder, without waking a lazy module."""
    if not isinstance(module, ModuleType):
        return None
    names = object.__getattribute__(module, "__dict__")
    return names.get("__file__") or next(iter(names.get("__path__", [])), None)


def is_own(file: str | None) -> bool:
    return bool(file and file.startswith(f"{PACKAGE}{os.sep}"))


def is_installed(file: str) -> bool:
    """Whether a file is featurekit's, Python's or an installed library's, rather than a user's."""
    if is_own(file):
        return True
    if site := _SITE.match(file):
        return bool(_owners(*site.groups()))
    return file.startswith(_STANDARD)


def is_users(module: str, file: str | None) -> bool:
    if file is None:
        return module.partition(".")[0] not in sys.stdlib_module_names
    return not is_installed(file)


def locate(module: str) -> str | None:
    """Where a module's top-level package lies, found without importing it."""
    top = module.partition(".")[0]
    if top in sys.modules:
        return file_of(sys.modules[top])
    spec = importlib.util.find_spec(top)
    if spec is None:
        return None
    return (
        spec.origin
        if spec.has_location
        else next(iter(spec.submodule_search_locations or []), None)
    )


def versions(file: str | None) -> dict[str, str]:
    """The version of the library that holds a file, and of each library that it requires."""
    site = _SITE.match(file or "")
    found: dict[str, str] = {}
    waiting = list(_owners(*site.groups())) if site else []
    while waiting:
        name = _normal(waiting.pop())
        if name not in found and (about := _about(name)):
            found[name], required = about
            waiting += required
    return found


@cache
def own_code(module: str) -> tuple[str, dict[str, str]]:
    """The hash of a featurekit module with all that it imports, and the libraries that they use."""
    sources: dict[str, str] = {}
    libraries: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name.partition(".")[0] != "featurekit":
            libraries |= _library(name.partition(".")[0])
        elif name not in sources and (source := _own_source(name)):
            sources[name], imports = source
            waiting += imports
    return digest(sorted(sources.items())), libraries


@cache
def _library(top: str) -> dict[str, str]:
    if top in sys.stdlib_module_names or not top:
        return {}
    return versions(locate(top))


@cache
def _own_source(module: str) -> tuple[str, list[str]] | None:
    base = PACKAGE.joinpath(*module.split(".")[1:])
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    if not path.is_file():
        return None
    source = path.read_bytes().replace(b"\r\n", b"\n")
    imports = []
    for package, names, plain in _IMPORT.findall(source):
        imports.append((package or plain).decode())
        imports += [(package + b"." + name).decode() for name in re.findall(rb"\w+", names)]
    # Word lists and other data lie beside the code that reads them.
    beside = [p for p in sorted(path.parent.iterdir()) if p.suffix in (".txt", ".tsv", ".json")]
    return digest(source, [p.read_bytes().splitlines() for p in beside]), imports


@cache
def _owners(site: str, top: str) -> list[str]:
    """The distributions that installed the file or folder `top` in a site folder."""
    listed = _distributions(site)
    if (name := _normal(top.removesuffix(".py"))) in listed:
        return [name]
    return [name for name, folder in listed.items() if top in _installed_by(folder)]


@cache
def _distributions(site: str) -> dict[str, Path]:
    folders = sorted([*Path(site).glob("*.dist-info"), *Path(site).glob("*.egg-info")])
    return {_normal(folder.stem.partition("-")[0]): folder for folder in folders}


@cache
def _installed_by(folder: Path) -> set[str]:
    distribution = importlib.metadata.Distribution.at(folder)
    listing = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
    return set(re.findall(r"^[^/,\n]+", listing, re.MULTILINE))


@cache
def _about(name: str) -> tuple[str, Iterable[str]] | None:
    distribution = next(iter(importlib.metadata.distributions(name=name)), None)
    if distribution is None:
        return None
    # The email parser behind `.version` takes milliseconds for each library's long description.
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    version = re.findall(r"^Version: (.+)", text, re.MULTILINE)
    # A requirement with a marker differs by platform, and teammates should share their keys.
    required = re.findall(r"^Requires-Dist: ([\w.-]+)[^;\n]*$", text, re.MULTILINE)
    return (version[0], required) if version else None


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
