"""What a function's code says, whatever its layout."""

import __future__

import ast
import copy
import linecache
import re
import tokenize
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from featurekit.keys.bytecode import instructions, nested, uses

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_ENDING = re.compile(r"\.[A-Za-z]\w{1,9}$")


class Meaning(NamedTuple):
    form: Any
    """The code without comments, docstrings, layout or position."""
    texts: set[str]
    """What it spells out."""


def meaning(code: CodeType) -> Meaning:
    """Bytecode varies a little with line breaks, so the syntax tree is preferred.

    It counts only if the source on hand compiles to exactly the code that runs.
    """
    if (definition := _definition(code)) is None:
        return Meaning(instructions(code), uses(code).strings)
    bare = _bare(definition)
    return Meaning(ast.dump(bare), texts_in(bare))


def texts_in(node: ast.AST) -> set[str]:
    """A computed file name becomes a glob: `f"words_{language}.txt"` gives "words_*.txt"."""
    if isinstance(node, ast.Constant):
        return {node.value} if isinstance(node.value, str) else set()
    found = {text for child in ast.iter_child_nodes(node) for text in texts_in(child)}
    glob = re.sub(r"\*+", "*", _pattern(node))
    if "*" in glob and _ENDING.search(ending := glob.rpartition("*")[2]):
        # The ending alone would stand for every file of its kind. A log is output.
        return set() if ending.endswith(".log") else (found - {ending}) | {glob}
    return found


def _pattern(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _pattern(left) + _pattern(right)
        case ast.BinOp(left, ast.Mod(), _) | ast.Call(ast.Attribute(left, "format")):
            return as_glob(_pattern(left))
    return "*"


def as_glob(template: str) -> str:
    """With `*` for the gaps that `format` or `%` would fill."""
    return re.sub(r"\{[^{}]*\}|%\d*[sd]", "*", template)


def _definition(code: CodeType) -> Definition | None:
    try:
        with tokenize.open(code.co_filename) as file:
            source = file.read()
    except (OSError, SyntaxError, UnicodeDecodeError):
        source = "".join(linecache.getlines(code.co_filename))
    flags = code.co_flags & __future__.annotations.compiler_flag
    if not any(code in _compiled(source, flags, apart) for apart in (False, True)):
        return None
    found = _definitions(source).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        found = [definition for definition in found if _spans(definition, code)]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=64)
def _compiled(source: str, flags: int, apart: bool) -> set[CodeType]:
    """IPython compiles each statement of a cell `apart`, which gives other code than a file's."""
    try:
        with warnings.catch_warnings(action="ignore"):  # The import has given them already.
            body = ast.parse(source).body
            units = [ast.Module([line], []) for line in body] if apart else [ast.Module(body, [])]
            return {
                code
                for unit in units
                for code in nested(compile(unit, "", "exec", flags, dont_inherit=True))
            }
    except (SyntaxError, ValueError):
        return set()


@lru_cache(maxsize=64)
def _definitions(source: str) -> dict[tuple[str, int], list[Definition]]:
    """By name and first line."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    definitions: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = min(line.lineno for line in [node, *getattr(node, "decorator_list", [])])
            definitions.setdefault((getattr(node, "name", "<lambda>"), first), []).append(node)
    return definitions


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
        if isinstance(node, ast.Constant):
            node.kind = None  # the u of u"text"
    definition.args.defaults, definition.args.kw_defaults = [], []
    kind = ast.Constant(type(definition).__name__)
    body = definition.body if isinstance(definition.body, list) else [definition.body]
    return ast.Lambda(definition.args, ast.List([kind, *body]))


def _is_comment(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
