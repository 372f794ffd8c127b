"""What one top-level statement of a user's code sets, changes and reads."""

import ast
import dis
import inspect
import linecache
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType

from featurekit.keys import bytecode

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
READS = re.compile(r"open|(read|scan)_\w+|(safe_)?load(_\w+|txt)?|r?glob|listdir|iterdir")
"""Calls that take something from outside. Their results are saved, and they never run again."""
ACTS = re.compile(
    r"(write|save|dump|download)\w*|to_(csv|parquet|json|pickle|sql)|build|push|pull|fit"
    r"|system|run|unlink|rmtree|mkdir|makedirs|chdir"
)
"""Calls that put something out, and must not happen again when a recipe is saved or restored."""
SETS_UP = re.compile("set|seed|config|register|add|load|enable|disable")
REGISTERS = re.compile("register|component|factory")


class Statement:
    def __init__(self, node: ast.stmt) -> None:
        self.node = node

    @cached_property
    def binds(self) -> set[str]:
        steps = dis.get_instructions(self._code)
        return {step.argval for step in steps if step.opname in ("STORE_NAME", "STORE_GLOBAL")}

    @property
    def always_binds(self) -> bool:
        """Whether what its names held before it no longer matters. `import a.b` adds to `a`."""
        if isinstance(self.node, ast.Import):
            return all(alias.asname or "." not in alias.name for alias in self.node.names)
        return isinstance(self.node, _UNCONDITIONAL)

    @cached_property
    def changes(self) -> dict[str, set[str]]:
        """The names whose objects it may change, each with the methods that it calls for that."""
        found: dict[str, set[str]] = {}
        for node in at_once(self.node):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                root, *links = chain_of(node.value.func)
                if isinstance(root, ast.Name) and links:
                    found.setdefault(root.id, set()).add(called(node.value))
            elif isinstance(node, ast.Attribute | ast.Subscript):
                root = chain_of(node)[0]
                if isinstance(root, ast.Name) and not isinstance(node.ctx, ast.Load):
                    found.setdefault(root.id, set()).add("set")
        return found

    @cached_property
    def reads(self) -> set[str]:
        """The names that it reads as it runs."""
        return {name for name, later in _loaded(self._code) if not later}

    @cached_property
    def reads_later(self) -> set[str]:
        """The names that its functions read when they are called."""
        return {name for name, later in _loaded(self._code) if later}

    @property
    def uses(self) -> bytecode.Uses:
        return bytecode.uses(self._code)

    @cached_property
    def _code(self) -> CodeType:
        try:
            module = ast.fix_missing_locations(ast.Module([self.node], []))
            return compile(module, "", "exec", dont_inherit=True)
        except SyntaxError:  # A `return` or an `await`, which cannot stand alone.
            return compile("", "", "exec")


def at_once(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all below it, but for the bodies of functions."""
    yield node
    if not isinstance(node, _DEFINITIONS):
        for child in ast.iter_child_nodes(node):
            yield from at_once(child)


def chain_of(node: ast.expr) -> list[ast.expr]:
    """For `a.b(c)[d]`: `a`, `a.b`, `a.b(c)` and the whole."""
    if isinstance(node, ast.Call):
        return [*chain_of(node.func), node]
    return (
        [*chain_of(node.value), node] if isinstance(node, ast.Attribute | ast.Subscript) else [node]
    )


def called(node: ast.AST) -> str:
    """The last name of the function in a call."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def source_of(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


def parsed(source: str) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return [part for node in ast.parse(source).body for part in _without_magic(node)]
    return []


def _without_magic(node: ast.stmt) -> list[ast.stmt]:
    """IPython turns the code under `%time` or `%%capture` into a text in a call."""
    match node:
        case ast.Expr(
            ast.Call(func, [ast.Constant("time" | "capture"), *_, ast.Constant(str(code))])
        ):
            if getattr(func, "attr", "") in ("run_line_magic", "run_cell_magic"):
                return parsed(code)
    return [node]


def _loaded(code: CodeType, later: bool = False) -> Iterator[tuple[str, bool]]:
    is_comprehension = code.co_name.startswith("<") and code.co_name != "<lambda>"
    later |= bool(code.co_flags & inspect.CO_OPTIMIZED) and not is_comprehension
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield step.argval, later
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _loaded(constant, later)
