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
from types import ModuleType
from typing import Any

import polars as pl

from featurekit.core import libraries
from featurekit.portable.pickling import is_plain
from featurekit.portable.program import MAIN, RECIPE, VALUES, Module
from featurekit.portable.scripts import UNKNOWN, NoSource, Script, absolute
from featurekit.portable.statements import ACTS, READS, Statement, at_once, called, chain_of
from featurekit.recipe.scope import Scope

_SETS_UP = re.compile("set|seed|config|register|add|load|enable|disable")
_REGISTERS = re.compile("register|component|factory")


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
        self._is_from_environment = cache(self._traces_to_environment)
        slices[name] = self
        for place, statement in enumerate(script.statements):
            decorators = map(ast.unparse, getattr(statement.node, "decorator_list", []))
            is_future = getattr(statement.node, "module", "") == "__future__"
            if is_future or any(map(_REGISTERS.search, decorators)):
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
        places = [place for place in range(before) if self._sets(statements[place], name)]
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

    def _sets(self, statement: Statement, name: str) -> bool:
        value = self._script.values.get(name)
        if name in statement.binds or name not in statement.changes:
            return name in statement.binds
        if not isinstance(value, ModuleType):
            return True
        # Of the calls to a library, only those that set it up matter later.
        is_ours = value.__name__.partition(".")[0] in {"featurekit", *sys.stdlib_module_names}
        return not is_ours and any(map(_SETS_UP.search, statement.changes[name]))

    def _is_better_frozen(self, name: str, place: int) -> bool:
        """A literal stays as written, since a dict may have become a memo of training rows."""
        statement, values = self._script.statements[place], self._script.values
        if isinstance(statement.node, ast.Import | ast.ImportFrom):
            return False
        is_literal = isinstance(statement.node, ast.Assign | ast.AnnAssign) and all(
            _is_constructor(values.get(read, getattr(builtins, read, None)))
            for read in statement.reads
        )
        if is_literal or self._is_from_environment(place):
            return False
        return self._script.is_live(name, place) and is_plain(values[name])

    def _traces_to_environment(self, place: int) -> bool:
        """What comes of an environment variable is computed anew wherever it is restored."""
        statements = self._script.statements
        statement = statements[place]
        if any(READS.fullmatch(called(node)) for node in ast.walk(statement.node)):
            return False
        if re.search(r"\b(environ|getenv)\b", ast.unparse(statement.node)):
            return True
        for name in statement.reads | statement.reads_later:
            earlier = [at for at in range(place) if name in statements[at].binds]
            if earlier and self._is_from_environment(earlier[-1]):
                return True
        return False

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
        root, *links = chain_of(node)
        calls = [called(part) for part in ast.walk(node)]
        if not links or called(node) == "open" or any(map(ACTS.fullmatch, calls)):
            return False
        values = self._script.values
        given = [
            root,
            *getattr(node, "args", []),
            *(k.value for k in getattr(node, "keywords", [])),
        ]
        held = [values.get(part.id) for part in given if isinstance(part, ast.Name)]
        is_table = any(hasattr(type(v), "shape") or isinstance(v, pl.LazyFrame) for v in held)
        if not (is_table or any(READS.fullmatch(called(link)) for link in links)):
            return False
        statement = self._script.statements[place].node
        names = [part for part in ast.walk(statement) if isinstance(part, ast.Name)]
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        return isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and all(
            name not in own and (self._script.is_live(name, place) or hasattr(builtins, name))
            for name in Statement(ast.Expr(node)).reads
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


def _is_constructor(value: object) -> bool:
    kinds = ("builtins", "collections")
    is_collections = getattr(value, "__name__", "") == "collections"
    return is_collections or (isinstance(value, type) and value.__module__ in kinds)
