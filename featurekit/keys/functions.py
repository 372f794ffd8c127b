"""What a function's code says, whatever its layout, and which outside names it uses."""

import ast
import copy
import dis
import linecache
import re
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_FILLER = {"NOP", "EXTENDED_ARG", "RESUME", "NOT_TAKEN"}


class Import(NamedTuple):
    """An import inside a function: `variable` gets `names`, followed from the imported module."""

    variable: str
    module: str
    level: int
    from_list: tuple[str, ...]
    names: tuple[str, ...]


@dataclass
class Uses:
    globals: dict[str, None] = field(default_factory=dict)
    paths: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)
    """For each variable, the chains of attributes read from it. The empty chain is any other."""
    imports: list[Import] = field(default_factory=list)
    strings: set[str] = field(default_factory=set)


def meaning(code: CodeType) -> Any:
    """The code without comments, docstrings, layout or position.

    Bytecode varies a little with line breaks, so the syntax tree is preferred. It counts only if
    the source on hand compiles to exactly the code that runs.
    """
    definition = _definition(code)
    return _instructions(code) if definition is None else ast.dump(_bare(definition))


def uses(code: CodeType) -> Uses:
    found = Uses()
    for block in _nested(code):
        steps = list(_steps(block))
        for at, (operation, argument) in enumerate(steps):
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.globals[argument] = None
            if operation.startswith(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST")):
                found.paths.setdefault(argument, set()).add(_attributes(steps, at + 1))
            elif operation == "IMPORT_NAME":
                found.imports += _imports(steps, at)
            elif operation.endswith("_CONST") and isinstance(argument, str):
                found.strings.add(argument)
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _steps(code: CodeType) -> Iterator[tuple[str, Any]]:
    instructions = list(dis.get_instructions(code))
    places, count = {}, 0
    for instruction in instructions:
        places[instruction.offset] = count
        count += 0 if instruction.opname in _FILLER else len(_parts(instruction, code))
    for instruction in instructions:
        if instruction.opcode in dis.hasjrel:
            yield instruction.opname, places[instruction.argval]
        elif instruction.opname not in _FILLER:
            yield from _parts(instruction, code)
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        yield "HANDLER", [places.get(at) for at in (handler.start, handler.end, handler.target)]


def _parts(instruction: dis.Instruction, code: CodeType) -> list[tuple[str, Any]]:
    name, argument = instruction.opname, instruction.argval
    if len(fused := re.findall(r"(?:LOAD|STORE)_FAST", name)) == 2:  # two of one line, as one
        return list(zip(fused, argument, strict=True))
    if name == "KW_NAMES":
        return [(name, code.co_consts[instruction.arg or 0])]
    return [(name, argument)]


def _attributes(steps: list[tuple[str, Any]], at: int) -> tuple[str, ...]:
    end = at
    while end < len(steps) and steps[end][0] in ("LOAD_ATTR", "LOAD_METHOD"):
        end += 1
    return tuple(name for _, name in steps[at:end])


def _imports(steps: list[tuple[str, Any]], at: int) -> Iterator[Import]:
    level, from_list, module = steps[at - 2][1], steps[at - 1][1] or (), steps[at][1]
    names: tuple[str, ...] = ()
    remaining = len(from_list) or 1
    for operation, argument in steps[at + 1 :]:
        if operation == "IMPORT_FROM":
            names += (argument,)
        elif operation.startswith("STORE_"):
            yield Import(argument, module, level, from_list, names)
            names, remaining = (), remaining - 1
            if not remaining:
                return


def _instructions(code: CodeType) -> list[Any]:
    signature = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    flags = code.co_flags & 0b10_1010_1100  # *args, **kwargs, and the kinds of generator
    body = [
        (operation, _instructions(argument) if isinstance(argument, CodeType) else argument)
        for operation, argument in _steps(code)
    ]
    return [signature, flags, code.co_varnames, body]


def _definition(code: CodeType) -> Definition | None:
    try:
        with tokenize.open(code.co_filename) as file:
            source = file.read()
    except (OSError, SyntaxError, UnicodeDecodeError):
        source = "".join(linecache.getlines(code.co_filename))
    compiled, definitions = _parsed(source)
    if code not in compiled:
        return None
    found = definitions.get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        found = [definition for definition in found if _spans(definition, code)]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=64)
def _parsed(source: str) -> tuple[set[CodeType], dict[tuple[str, int], list[Definition]]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # The import has given them already.
            tree = ast.parse(source)
            compiled = set(_nested(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return set(), {}
    definitions: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = min(line.lineno for line in [node, *getattr(node, "decorator_list", [])])
            definitions.setdefault((getattr(node, "name", "<lambda>"), first), []).append(node)
    return compiled, definitions


def _spans(node: Definition, code: CodeType) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    return all(
        start <= (line or 0, column or 0) and (last_line or 0, last_column) <= end
        for line, last_line, column, last_column in code.co_positions()
        if last_column
    )


def _bare(definition: Definition) -> ast.Lambda:
    """Parameters and body. Defaults and decorators are keyed by their values instead."""
    definition = copy.deepcopy(definition)
    for node in ast.walk(definition):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not _is_comment(line)]  # type: ignore[attr-defined]
        if isinstance(node, ast.arg):
            node.annotation = None
    definition.args.defaults, definition.args.kw_defaults = [], []
    kind = ast.Constant(type(definition).__name__)
    body = definition.body if isinstance(definition.body, list) else [definition.body]
    return ast.Lambda(definition.args, ast.List([kind, *body]))


def _is_comment(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
