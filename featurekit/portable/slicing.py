"""The statements that a recipe's features need, without those that read its data.

polars cannot promise to read an expression that another release wrote, but it keeps its API. So
what holds code or expressions is saved as the source that made it. Plain values are saved as
they are, which cuts off whatever computed them. This is only a guess at what a program does:
`capture` runs the result, and compares its keys with the build's.
"""

import ast
import builtins
import copy
import re
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from featurekit.core import libraries
from featurekit.keys import bytecode
from featurekit.keys.statements import (
    ACTS,
    READS,
    REGISTERS,
    SETS_UP,
    Statement,
    at_once,
    called,
    chain_of,
)
from featurekit.portable.pickling import is_plain
from featurekit.portable.program import MAIN, RECIPE, VALUES, Module
from featurekit.portable.scripts import UNKNOWN, NoSource, Script, absolute
from featurekit.recipe.scope import Scope

_EDITS = re.compile("pop|append|update|extend|insert|add|setdefault|remove|clear|sort|shuffle|next")
_ENVIRONMENT = re.compile(r"\b(environ|getenv)\b")


def sliced(scope: Scope) -> tuple[dict[str, Module], list[Any]]:
    """The source of each module, and the values that it takes from `VALUES`."""
    slices: dict[str, _Slice] = {}
    values: list[Any] = []
    script = Script.of_scope(scope)
    _Slice(MAIN, script, slices, values).need(RECIPE)
    return {name: part.module() for name, part in slices.items()}, values


class _Slice:
    """What is needed of one script. Slices of the modules that it imports join `slices`."""

    def __init__(
        self, name: str, script: Script, slices: dict[str, "_Slice"], values: list[Any]
    ) -> None:
        self._script, self._slices, self._values = script, slices, values
        self._kept: dict[int, Statement] = {}
        self._frozen: defaultdict[int, dict[str, ast.expr]] = defaultdict(dict)
        self._needed: set[tuple[str, int]] = set()
        self._is_tainted = cache(self._traces_to_environment)
        self._is_plain = cache(lambda name: is_plain(script.values[name]))
        slices[name] = self
        finds_subclasses = any("__subclasses__" in s.uses.attributes for s in script.statements)
        for place, statement in enumerate(script.statements):
            decorators = map(ast.unparse, getattr(statement.node, "decorator_list", []))
            is_future = getattr(statement.node, "module", "") == "__future__"
            is_found = finds_subclasses and getattr(statement.node, "bases", None)
            if is_future or is_found or any(map(REGISTERS.search, decorators)):
                self._keep(place, place)

    def module(self) -> Module:
        lines = []
        for place in sorted({*self._kept, *self._frozen}):
            lines += [ast.unparse(self._kept[place].node)] if place in self._kept else []
            lines += [f"{name} = {ast.unparse(v)}" for name, v in self._frozen[place].items()]
        lines.sort(key=lambda line: not line.startswith("from __future__"))
        return Module("\n".join([*lines, ""]), self._script.values.get("__package__") or "")

    def need(self, name: str, before: int | None = None) -> None:
        """Make `name` hold what it held before that statement, or at the end."""
        statements = self._script.statements
        before = len(statements) if before is None else before
        if (name, before) in self._needed:
            return
        self._needed.add((name, before))
        places = self._setters(name, before)
        for place in reversed(places):
            if self._is_better_frozen(name, place):
                self._freeze(name, place)
                return
            self._keep(place, before)
            if name in statements[place].binds and statements[place].always_binds:
                return
        is_given = name.startswith("__") or isinstance(self._script.values.get(name), ModuleType)
        if not (places or is_given) and self._script.is_live(name, -1):
            self._freeze(name, -1)

    def _setters(self, name: str, before: int) -> list[int]:
        statements = self._script.statements[:before]
        return [place for place, each in enumerate(statements) if self._sets(each, name)]

    def _sets(self, statement: Statement, name: str) -> bool:
        value = self._script.values.get(name)
        if name in statement.binds:
            return True
        if name not in statement.changes:
            return isinstance(value, dict | list) and self._lets_a_helper_fill(statement, name)
        if not isinstance(value, ModuleType):
            return True
        # Of the calls to a library, only those that set it up matter later.
        is_ours = value.__name__.partition(".")[0] in {"featurekit", *sys.stdlib_module_names}
        return not is_ours and any(map(SETS_UP.search, statement.changes[name]))

    def _lets_a_helper_fill(self, statement: Statement, name: str) -> bool:
        """As in `add_features(features)`, or under a decorator that enters a function there."""
        node = statement.node
        uses = [node.value] if isinstance(node, ast.Expr) else getattr(node, "decorator_list", [])
        for root in (chain_of(use)[0] for use in uses):
            helper = self._script.values.get(getattr(root, "id", ""))
            if isinstance(helper, FunctionType) and libraries.is_users_definition(helper):
                touched = statement.reads | bytecode.uses(helper.__code__).globals.keys()
                return name in touched and not self._is_plain(name)
        return False

    def _is_better_frozen(self, name: str, place: int) -> bool:
        """A literal stays as written, since a dict may have become a memo of training rows."""
        statement, values = self._script.statements[place], self._script.values
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            return False
        is_literal = isinstance(statement.node, ast.Assign | ast.AnnAssign) and all(
            _is_constructor(values.get(read, getattr(builtins, read, None)))
            for read in statement.reads
        )
        if is_literal or self._is_tainted(name, len(self._script.statements)):
            return False
        return self._script.is_live(name, place) and self._is_plain(name)

    def _traces_to_environment(self, name: str, before: int) -> bool:
        """What comes of an environment variable is computed anew wherever it is restored."""
        for place in reversed(self._setters(name, before)):
            statement, node = self._script.statements[place], self._script.statements[place].node
            if isinstance(node, ast.ImportFrom) and (home := self._home_of(node)):
                return home._is_tainted(node.names[0].name, len(home._script.statements))
            if not any(READS.fullmatch(called(part)) for part in ast.walk(node)) and (
                _ENVIRONMENT.search(ast.unparse(node))
                or any(self._is_tainted(n, place) for n in statement.reads | statement.reads_later)
            ):
                return True
            if name in statement.binds and statement.always_binds:
                break
        return False

    def _home_of(self, node: ast.ImportFrom) -> "_Slice | None":
        name = absolute(node.module, node.level, self._script.values.get("__package__"))
        self._follow(sys.modules.get(name), ())
        return self._slices.get(name)

    def _freeze(self, name: str, place: int) -> None:
        if name not in self._frozen[place]:
            self._frozen[place][name] = self._reference(self._script.values[name])

    def _reference(self, value: Any) -> ast.expr:
        self._values.append(value)
        return ast.parse(f"{VALUES}[{len(self._values) - 1}]", mode="eval").body

    def _keep(self, place: int, used_at: int) -> None:
        if place not in self._kept:
            original = self._script.statements[place]
            if UNKNOWN in original.reads:
                raise NoSource(f"`{min(original.binds)}` comes from a caller or a loop")
            self._kept[place] = Statement(self._with_results(copy.deepcopy(original.node), place))
            for name in map(called, at_once(self._kept[place].node)):
                if READS.fullmatch(name) or ACTS.fullmatch(name):
                    raise NoSource(f"the code that makes its features calls {name}()")
            self._follow_modules(self._kept[place])
        statement = self._kept[place]
        for name in sorted(statement.reads):
            self.need(name, place)
        for name in sorted(statement.reads_later):
            self.need(name, used_at)
            self.need(name)

    def _with_results(self, node: Any, place: int) -> Any:
        """The node, with its result in place of each part that reads a file or a table."""
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            return node
        if isinstance(node, ast.expr) and self._takes_data(node, place):
            with suppress(Exception):
                value = eval(ast.unparse(node), dict(self._script.values))
                if is_plain(value):
                    return self._reference(value)
        for field, child in ast.iter_fields(node):
            if isinstance(child, ast.AST):
                setattr(node, field, self._with_results(child, place))
            elif isinstance(child, list):
                child[:] = [
                    self._with_results(c, place) if isinstance(c, ast.AST) else c for c in child
                ]
        return node

    def _takes_data(self, node: ast.expr, place: int) -> bool:
        """Whether it reads a file, or only computes with values that would be saved whole."""
        calls = [called(part) for part in ast.walk(node)]
        if isinstance(node, ast.Name) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return False
        if called(node) == "open" or any(ACTS.fullmatch(c) or _EDITS.fullmatch(c) for c in calls):
            return False
        script, reads = self._script, Statement(ast.Expr(node)).reads
        names = [
            part for part in ast.walk(script.statements[place].node) if isinstance(part, ast.Name)
        ]
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if reads & own or not all(script.is_live(n, place) or hasattr(builtins, n) for n in reads):
            return False
        if any(READS.fullmatch(called(link)) for link in chain_of(node)):
            return True
        if _ENVIRONMENT.search(ast.unparse(node)) or any(self._is_tainted(n, place) for n in reads):
            return False
        if any(_makes_definitions(script.values.get(name)) for name in reads):
            return False
        # One setting is taken without the rest of its class or its dict, which may hold a password.
        root = script.values.get(getattr(chain_of(node)[0], "id", ""))
        return (not any(calls) and isinstance(root, type | dict)) or any(
            self._is_better_frozen(name, places[-1])
            for name in reads
            if (places := self._setters(name, place))
        )

    def _follow_modules(self, statement: Statement) -> None:
        uses, values = statement.uses, self._script.values
        for name in uses.globals:
            for path in sorted(uses.paths[name]):
                self._follow(values.get(name), path)
        for variable, module, level, from_list, names in uses.imports:
            whole = absolute(module, level, values.get("__package__")).split(".")
            for depth in range(len(whole)):
                self._follow(sys.modules.get(".".join(whole[: depth + 1])), ())
            start = sys.modules.get(".".join(whole) if from_list else whole[0])
            for path in sorted(uses.paths.get(variable, {()})):
                self._follow(start, (*names, *path))

    def _follow(self, module: Any, path: tuple[str, ...]) -> None:
        """If it is a module of the user's, slice it for what is taken from it."""
        if not (isinstance(module, ModuleType) and libraries.is_followed(module)):
            return
        if (name := module.__name__) != "featurekit":
            if name not in self._slices:
                _Slice(name, Script.of_module(module), self._slices, self._values)
            if path:
                self._slices[name].need(path[0])
                self._follow(getattr(module, path[0], None), path[1:])


def _makes_definitions(value: object) -> bool:
    """What such modules, classes and functions give is better kept as source."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_code = callable(value) or isinstance(value, ModuleType)
    return is_code and str(home).partition(".")[0] in ("featurekit", "polars", "sklearn")


def _is_constructor(value: object) -> bool:
    kinds = ("builtins", "collections")
    is_collections = getattr(value, "__name__", "") == "collections"
    return is_collections or (isinstance(value, type) and value.__module__ in kinds)
