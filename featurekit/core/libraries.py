"""Whose code a module is, and which version of it runs."""

import importlib.machinery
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

from featurekit.core.digests import digest
from featurekit.errors import PACKAGE

PYTHON = "{}.{}".format(*sys.version_info)
_STANDARD = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib")})
_SITE = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\]([^/\\]+)")
_searched: set[str] = set()
"""Each folder that has been on `sys.path`. What a recipe adds there goes after its build."""


def file_of(module: ModuleType | None) -> str | None:
    """A module's file, or a namespace package's folder, without waking a lazy module."""
    if not issubclass(type(module), ModuleType):  # cffi's libraries only claim to be modules.
        return None
    names = object.__getattribute__(module, "__dict__")
    return names.get("__file__") or next(iter(names.get("__path__", [])), None)


def is_own(file: str | None) -> bool:
    return bool(file and file.startswith(f"{PACKAGE}{os.sep}"))


@cache
def is_installed(file: str) -> bool:
    """Whether a file is featurekit's, Python's or an installed library's, rather than a user's."""
    if is_own(file):
        return True
    return (file.startswith(_STANDARD) and not _SITE.match(file)) or bool(_home(file)[1])


def is_users(module: str, file: str | None) -> bool:
    if file is None:
        return module.partition(".")[0] not in sys.stdlib_module_names
    return not is_installed(file)


def is_compiled(file: str | None) -> bool:
    return bool(file and file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)))


def is_followed(module: ModuleType) -> bool:
    """Whether a module is keyed by what is taken from it, rather than by a version."""
    file = file_of(module)
    users = is_users(module.__name__, file) and not is_compiled(file)
    return users or module.__name__ == "featurekit"


def is_users_definition(defined: object) -> bool:
    """Whether a class or a function was written by a user."""
    if isinstance(defined, type) and defined.__flags__ & (1 << 8):  # immutable, so made in C
        return False
    module = str(getattr(defined, "__module__", None) or "builtins")
    file = file_of(sys.modules.get(module))
    if file is None and module.partition(".")[0] in sys.modules:
        file = locate(module)
    return is_users(module, file)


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
    folder, owners = _home(file or "")
    found: dict[str, str] = {}
    waiting = list(owners)
    while waiting:
        name = _normal(waiting.pop())
        if name not in found and (about := _about(name, folder)):
            found[name], required = about
            waiting += required
    return found


def version_of(name: str) -> str | None:
    about = (PYTHON, ()) if name == "python" else _about(name)
    return about[0] if about else None


def _home(file: str) -> tuple[str, list[str]]:
    """The folder that a file was installed into, and the distributions that put it there."""
    if site := _SITE.match(file):
        return site[1], _owners(*site.groups())
    _searched.update([os.path.abspath(entry) for entry in sys.path])  # noqa: PTH100
    folder, top = os.path.split(file)
    while top:
        if folder in _searched and (owners := _targeted(folder).get(top)):
            return folder, owners
        folder, top = os.path.split(folder)
    return "", []


@cache
def _targeted(folder: str) -> dict[str, list[str]]:
    """Who installed each name in a folder, as `pip install --target` fills one.

    A user's code may lie there too, so only an installer's own record counts, and not the record
    of the project whose folder this is.
    """
    owners: dict[str, list[str]] = {}
    for name, about in _distributions(folder).items():
        record, origin = about / "RECORD", about / "direct_url.json"
        itself = f'"{Path(folder).resolve().as_uri()}"'.encode()
        if record.is_file() and not (origin.is_file() and itself in origin.read_bytes()):
            for top in set(re.findall(rb"\n([^/,\n]+)", _listing(about))):
                owners.setdefault(os.fsdecode(top), []).append(name)
    return owners


@cache
def _owners(site: str, top: str) -> list[str]:
    """The distributions that installed the file or folder `top` in a site folder."""
    listed = _distributions(site)
    # A watch asks here about each file that is opened, so a listing must be known without itself.
    is_listing = top.endswith((".dist-info", ".egg-info"))
    stem = Path(top).stem.partition("-")[0] if is_listing else top.removesuffix(".py")
    if (name := _normal(stem)) in listed:
        return [name]
    line = re.compile(b"\n" + re.escape(os.fsencode(top)) + b"[/,\n]")
    return [name for name, folder in listed.items() if line.search(_listing(folder))]


@cache
def _distributions(site: str) -> dict[str, Path]:
    folders = sorted([*Path(site).glob("*.dist-info"), *Path(site).glob("*.egg-info")])
    return {_normal(folder.stem.partition("-")[0]): folder for folder in folders}


@cache
def _listing(folder: Path) -> bytes:
    """The files that a distribution installed, each after a line break."""
    listings = (folder / "RECORD", folder / "top_level.txt")
    return b"\n" + next((path.read_bytes() for path in listings if path.is_file()), b"")


@cache
def _about(name: str, *also: str) -> tuple[str, Iterable[str]] | None:
    found = importlib.metadata.distributions(name=name, path=[*sys.path, *also])
    distribution = next(iter(found), None)
    if distribution is None:
        return None
    # The email parser behind `.version` takes milliseconds for each library's long description.
    text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
    version = re.findall(r"^Version: (.+)", text, re.MULTILINE)
    # A requirement with a marker differs by platform, and teammates should share their keys.
    required = re.findall(r"^Requires-Dist: ([\w.-]+)[^;\n]*$", text, re.MULTILINE)
    return (version[0] + _build_of(distribution), required) if version else None


def _build_of(distribution: importlib.metadata.Distribution) -> str:
    """What comes from a folder, a file or a repository can change under one version number."""
    if not distribution.read_text("direct_url.json"):
        return ""
    lines = (distribution.read_text("RECORD") or "").splitlines()
    content = [line for line in lines if not re.search(r"^\.\./|\.dist-info/|\.pyc,", line)]
    return f"+{digest(sorted(content))[:8]}"


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
