"""A recipe's statements without those that name or read its rows."""

import ast
import copy
import re

from featurekit.keys.statements import Statement, at_once, called

_READS_TABLE = re.compile(r"(read|scan)_(?!text|bytes)\w+|load_dataset")


def without_rows(node: ast.stmt) -> ast.stmt:
    """A copy in which no recipe has sources, so that it needs nothing that they need."""
    node = copy.deepcopy(node)
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and called(call) in ("Recipe", "replace"):
            call.keywords = [named for named in call.keywords if named.arg != "fit_on"]
            for named in call.keywords:
                if named.arg == "splits":
                    stub = '{"train": __import__("featurekit").read("")}'
                    named.value = ast.parse(stub, mode="eval").body
                elif named.arg == "data" and called(call) == "Recipe":
                    named.value = ast.Constant(".")
    return ast.fix_missing_locations(node)


def without_tables(module: ast.Module) -> ast.Module:
    """A module that skips what reads a table, and all that would use the result."""
    kept, missing = [], set[str]()
    for node in module.body:
        # A function stays as written, since its key follows its source.
        is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        statement = Statement(node if is_definition else without_rows(node))
        calls = map(called, at_once(statement.node))
        if statement.reads & missing or any(map(_READS_TABLE.fullmatch, calls)):
            missing |= statement.binds
        else:
            kept.append(statement.node)
    return ast.Module(kept, [])
