"""What a user's modules do at their top level that no variable of a feature leads to.

A seed, a library's setting and a registered class all act through the library. A connection or a
client does not show its state, but the statement that made it does.
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from featurekit.core import libraries
from featurekit.keys import objects
from featurekit.keys.statements import (
    ACTS,
    REGISTERS,
    SETS_UP,
    Statement,
    at_once,
    called,
    chain_of,
    parsed,
    source_of,
)

Namespace = dict[str, Any]

_SHOWS = re.compile("print|show|plot|debug|info|warning|error|sleep")
_VARIABLE = re.compile(
    r"""(?:environ(?:\.\w+)?|getenv)[(\[]\s*["'](\w+)["']|["']([A-Z][A-Z0-9_]{2,})["']"""
)
_START = re.compile(r"""["']([A-Z][A-Z0-9_]*_)["'{]""")


@dataclass(frozen=True)
class Action:
    statement: Statement
    namespace: Namespace
    library: str = ""
    """The top-level module that it acts on. Empty if a function of the user's does the acting."""


class TopLevel:
    """The user's modules that can be reached from some of them."""

    def __init__(self, namespaces: Iterable[Namespace]) -> None:
        self.namespaces: list[Namespace] = []
        waiting = list(namespaces)
        while waiting:
            if all(waiting[-1] is not known for known in self.namespaces):
                self.namespaces.append(names := waiting.pop())
                waiting += filter(None, map(_users_home, list(names.values())))
            else:
                waiting.pop()

    def files(self) -> list[str]:
        return [names["__file__"] for names in self.namespaces if names.get("__file__")]

    def sources(self) -> Iterator[str]:
        return (source for names in self.namespaces for source in _sources(names))

    @cached_property
    def actions(self) -> list[Action]:
        """A notebook may have run one many times. Then its last place counts."""
        found: dict[str, Action] = {}
        for names, nodes in self._statements:
            for node in (part for top in nodes for part in at_once(top)):
                if isinstance(node, ast.stmt) and (library := _acted_on(node, names)) is not None:
                    found.pop(text := ast.dump(node), None)
                    found[text] = Action(Statement(node), names, library)
        return list(found.values())

    def making(self, value: object) -> Iterator[Action]:
        """The statements that made or changed an object that a module holds."""
        for names, nodes in self._statements:
            for name in sorted(name for name, held in list(names.items()) if held is value):
                for statement in map(Statement, reversed(nodes)):
                    is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
                    if not is_import and name in {*statement.binds, *statement.changes}:
                        yield Action(statement, names)
                    if name in statement.binds and statement.always_binds:
                        break

    def statements(self) -> Iterator[tuple[Namespace, ast.stmt]]:
        return ((names, node) for names, nodes in self._statements for node in nodes)

    def leading_to(self, recipe: object) -> Iterator[tuple[Namespace, ast.stmt]]:
        """Of a script or a notebook, which does much else, the statements that a recipe needs."""
        for names, nodes in self._statements:
            wanted = {name for name, held in list(names.items()) if held is recipe}
            is_found = bool(wanted)
            for node in reversed(nodes):
                statement = Statement(node)
                if not is_found and any(called(part) == "Recipe" for part in ast.walk(node)):
                    is_found = True
                elif wanted.isdisjoint(statement.binds | _objects_among(statement.changes, names)):
                    continue
                yield names, node
                wanted -= statement.binds if statement.always_binds else set()
                wanted |= statement.reads | statement.reads_later

    @cached_property
    def _statements(self) -> list[tuple[Namespace, list[ast.stmt]]]:
        return [
            (names, [node for source in _sources(names) for node in parsed(source)])
            for names in self.namespaces
        ]


def variables_in(sources: Iterable[str]) -> set[str]:
    """The environment variables that some code may read, less those that it sets outright."""
    found: set[str] = set()
    for source in (source for source in sources if re.search("environ|getenv", source)):
        own = re.findall(r"""environ\[\s*["'](\w+)["']\s*\]\s*=[^=]""", source)
        found |= {direct or spelled for direct, spelled in _VARIABLE.findall(source)} - set(own)
    return found


def _objects_among(used: Iterable[str], names: Namespace) -> set[str]:
    return {name for name in used if not isinstance(names.get(name), ModuleType)}


def variables_starting(sources: Iterable[str]) -> set[str]:
    """The environment variables of which some code spells the start, as in f"APP_{name}"."""
    reading = (source for source in sources if re.search("environ|getenv", source))
    starts = tuple(start for source in reading for start in _START.findall(source))
    return {name for name in os.environ if name.startswith(starts)}


def _sources(names: Namespace) -> list[str]:
    """IPython lists the cells that it has run in `_ih`."""
    return list(names.get("_ih") or [source_of(names.get("__file__") or "")])


def _users_home(value: object) -> Namespace | None:
    if type(value) is FunctionType:
        file = value.__globals__.get("__file__")
        return value.__globals__ if file and not libraries.is_installed(file) else None
    if issubclass(type(value), type):
        value = sys.modules.get(vars(value).get("__module__", ""))
    if type(value) is ModuleType and (file := libraries.file_of(value)):
        return None if libraries.is_installed(file) else vars(value)
    return None


def _acted_on(node: ast.stmt, names: Namespace) -> str | None:
    """The library, "" for a call of the user's own such as `seed_everything(1)`, or else None."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        # A decorator that is told a name files the definition under it.
        targets = [
            each
            for each in node.decorator_list
            if REGISTERS.search(ast.unparse(each))
            or any(isinstance(getattr(a, "value", 0), str) for a in getattr(each, "args", []))
        ]
    elif isinstance(node, ast.Assign | ast.AugAssign):
        given = node.targets if isinstance(node, ast.Assign) else [node.target]
        targets = [target for target in given if not isinstance(target, ast.Name)]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name = called(node.value)
        # In a notebook most calls only show something, and so may any call of a bare function.
        is_plain = "_ih" in names or isinstance(node.value.func, ast.Name)
        if ACTS.fullmatch(name) or _SHOWS.match(name) or (is_plain and not SETS_UP.search(name)):
            return None
        targets = [node.value]
    else:
        return None
    for target in targets:
        root = names.get(getattr(chain_of(target)[0], "id", ""))
        if (library := _library_of(root)) not in (None, "featurekit", "builtins", "sys", "os"):
            return library
    return None


def _library_of(root: Any) -> str | None:
    """Whose module, class or function it is. Any other object is keyed by its own value."""
    if type(root) is ModuleType:
        return None if libraries.is_followed(root) else root.__name__.partition(".")[0]
    if isinstance(root, FunctionType) and libraries.is_users_definition(root):
        return ""
    owner = getattr(root, "__self__", root)
    if isinstance(root, type | FunctionType) and not libraries.is_users_definition(root):
        return str(root.__module__).partition(".")[0]
    shared = objects.shared_by_library(owner)
    return shared.module.partition(".")[0] if shared else None
