"""A file or a notebook as the statements that ran, in order, and the values that they left."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from featurekit.core import libraries
from featurekit.keys.statements import Statement, parsed, source_of
from featurekit.portable.program import RECIPE
from featurekit.portable.trimming import without_rows
from featurekit.recipe.scope import Scope

UNKNOWN = "__unknown__"


class NoSource(Exception):
    """Why a recipe cannot be saved as source code."""


@dataclass(eq=False)
class Script:
    statements: list[Statement]
    values: dict[str, Any]

    @classmethod
    def of_module(cls, module: ModuleType) -> "Script":
        return cls.of(parsed(source_of(libraries.file_of(module) or "")), vars(module))

    @classmethod
    def of_scope(cls, scope: Scope) -> "Script":
        """The code around the call that made a recipe. One more statement gives it a name."""
        # IPython lists its cells in `_ih`. The recipe's own is the last that had started by then.
        cells = [parsed(cell) for cell in scope.globals.get("_ih", ())]
        source = source_of(scope.file)
        running = parsed(source) if source or not cells else cells[scope.cell - 1]
        if (own := _up_to_call(running, scope)) is None:
            raise NoSource("the source of the code that made the recipe is not at hand")
        before, after = cells[: max(scope.cell - 1, 0)], cells[scope.cell :]
        nodes = [node for part in (*before, own, *after) for node in part]
        return cls.of(nodes, scope.globals | scope.locals)

    @classmethod
    def of(cls, nodes: Iterable[ast.stmt], values: dict[str, Any]) -> "Script":
        package = values.get("__package__")
        single = (part for node in nodes for part in _one_name_each(node, package))
        return cls([Statement(without_rows(node)) for node in single], values)

    def is_live(self, name: str, after: int) -> bool:
        """Whether a name still has the object that it had after that statement."""
        return name in self.values and all(
            name not in later.binds for later in self.statements[after + 1 :]
        )


def absolute(module: str | None, level: int, package: str | None) -> str:
    return importlib.util.resolve_name("." * level + (module or ""), package)


def _up_to_call(body: list[ast.stmt], scope: Scope) -> list[ast.stmt] | None:
    """The statements, with the blocks around the call opened up. None if it is not there."""
    for place, node in enumerate(body):
        calls = [
            call
            for call in ast.walk(node)
            if isinstance(call, ast.Call) and (call.end_lineno, call.end_col_offset) == scope.end
        ]
        if not calls:
            continue
        blocks = (getattr(node, name, []) for name in ("body", "orelse", "finalbody"))
        inner = next(filter(None, (_up_to_call(block, scope) for block in blocks)), None)
        if inner is None:
            named = ast.Assign([ast.Name(RECIPE, ast.Store())], calls[0])
            return [*body[:place], named, *body[place:]]
        opened = [*_parameters(node), *inner]
        if isinstance(node, ast.FunctionDef):  # It is called once its module has run.
            return [*body, *opened]
        return [*body[:place], *opened, *body[place + 1 :]]
    return None


def _parameters(node: ast.stmt) -> Iterator[ast.stmt]:
    """For a name that the head of a block binds, a statement that can only be saved by value."""
    heads = [getattr(node, "args", None), getattr(node, "target", None)]
    heads += [item.optional_vars for item in getattr(node, "items", [])]
    for part in (part for head in heads if head for part in ast.walk(head)):
        if name := getattr(part, "arg", None) or getattr(part, "id", None):
            yield ast.parse(f"{name} = {UNKNOWN}").body[0]


def _one_name_each(node: ast.stmt, package: str | None) -> Iterator[ast.stmt]:
    if isinstance(node, ast.Import):
        yield from (ast.Import([alias]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        aliases = node.names
        if aliases[0].name == "*":
            module = sys.modules.get(absolute(node.module, node.level, package))
            public = [name for name in dir(module) if not name.startswith("_")]
            aliases = [ast.alias(name) for name in getattr(module, "__all__", public)]
        yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in aliases)
    else:
        yield node
