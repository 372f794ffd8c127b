"""A polars expression as plain values: what it reads, and what exactly it does.

Its serialised bytes are no key. They vary with the order of a set and with a literal's chunks,
and they hold Python functions by name or with their line numbers.
"""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl

from featurekit.errors import FeaturekitError

_ARROW_STREAM = b"\xff\xff\xff\xff"
_CALLBACK = b"<featurekit callback>"
_UNORDERED = ("IsIn", "ContainsAny")
_intercepting = threading.RLock()


@dataclass(frozen=True)
class Outline:
    """Nested dicts and lists, with literals as their values and Python functions as themselves."""

    tree: Any
    columns: list[str]
    """What the expression reads, in order of first use."""
    words: frozenset[str]
    """Every operation and option that it names."""


def outline(expression: pl.Expr, numbered: list[str] | None = None) -> Outline:
    """Outline an expression.

    Given `numbered`, a column stands as its place in that list, which grows as needed, and the
    output has no name. The outline then outlives the renaming of either.
    """
    content, callbacks = _marked(expression)
    columns: list[str] = []
    words: set[str] = set()

    def plain(node: Any) -> Any:
        match node:
            case {"Column": str(name)}:
                columns.append(name)
            case {"Selector": {"ByName": {"names": list(names)}}}:
                columns.extend(names)
            case {"Selector": _}:
                raise FeaturekitError(
                    f"{expression} picks its columns by pattern, type or place. Name them, so that "
                    "an added column cannot change the feature."
                )
            case {"Function": {"input": [tested, choices], "function": name}} if _unordered(name):
                return {"AnyOf": [plain(name), plain(tested), _sorted(plain(choices))]}
            case {"seed": None}:
                raise FeaturekitError(f"{expression} draws random numbers. Give it a seed.")
            case {"String": str()}:
                pass
            case dict():
                words.update(node)
                return {key: plain(value) for key, value in node.items()}
            case list() if _is_callback(node):
                return callbacks.pop(0)
            case list():
                return [plain(item) for item in node]
            case bytes() if node.endswith(_CALLBACK):
                # The three bytes before the mark give Python's version, down to its patch.
                return [node[: -len(_CALLBACK) - 3], callbacks.pop(0)]
            case bytes() if node.startswith(b"PLPYFN"):
                # polars swallows whatever `pickle.dumps` raises, Ctrl-C too, and pickles by itself.
                if _marked(expression)[0] != content:
                    raise KeyboardInterrupt
                raise FeaturekitError(f"this polars hides the Python function in {expression}.")
            case bytes() if node.startswith(_ARROW_STREAM) and len(node) > 16:
                literal = pl.read_ipc_stream(node).to_series()
                return {"Values": [str(literal.dtype), literal.to_list()]}
            case str():
                words.add(node)
        return node

    tree = plain(msgspec.msgpack.decode(content))
    if numbered is not None:
        numbered.extend(name for name in dict.fromkeys(columns) if name not in numbered)
        # A struct's fields take the names of its columns, so there the names are data.
        if not any("Struct" in word for word in words):
            tree = _numbered(tree, numbered)
        tree = [tree, [numbered.index(name) for name in columns]]
    return Outline(tree, list(dict.fromkeys(columns)), frozenset(words))


def serialised(expression: pl.Expr, dump: Callable[[Any], bytes]) -> bytes:
    """Serialise, with what `dump` gives for each Python function.

    polars shows them to nothing but `pickle.dumps`. Unpickling its output would not do: that
    fails for many objects, and overwrites the methods of a class defined in a notebook.
    """
    thread = threading.get_ident()
    with _intercepting:
        dumps = pickle.dumps

        def intercept(value: Any, *args: Any, **kwargs: Any) -> bytes:
            return dump(value) if threading.get_ident() == thread else dumps(value, *args, **kwargs)

        pickle.dumps = intercept  # type: ignore[assignment]
        try:
            return expression.meta.serialize()
        finally:
            pickle.dumps = dumps


def _marked(expression: pl.Expr) -> tuple[bytes, list[Any]]:
    """Serialise, with a mark in place of each Python function, and give those functions."""
    callbacks: list[Any] = []

    def mark(callback: Any) -> bytes:
        callbacks.append(callback)
        return _CALLBACK

    try:
        return serialised(expression, mark), callbacks
    except pl.exceptions.PolarsError as error:
        raise FeaturekitError(f"{expression} cannot be fingerprinted: {error}") from None


def _is_callback(items: list[Any]) -> bool:
    return items[-len(_CALLBACK) :] == list(_CALLBACK)


def _unordered(function: Any) -> bool:
    match function:
        case {"Boolean": dict(inner)} | {"StringExpr": dict(inner)}:
            return any(name in inner for name in _UNORDERED)
    return False


def _sorted(choices: Any) -> Any:
    match choices:
        case {"Literal": {"Scalar": {"List": {"Values": [dtype, values]}}}}:
            return [dtype, sorted(values, key=repr)]
        case {"Literal": {"Series": {"Values": [str(dtype), [list(values)]]}}}:
            return [dtype, sorted(values, key=repr)]
        case {"Literal": {"Series": {"Values": [dtype, values]}}}:
            return [dtype, sorted(values, key=repr)]
    return choices


def _numbered(node: Any, columns: list[str]) -> Any:
    match node:
        case {"Column": str(name)}:
            return {"Column": columns.index(name)}
        case {"Alias": [inner, _]}:
            return _numbered(inner, columns)
        case {"Values": _}:
            return node
        case dict():
            return {key: _numbered(value, columns) for key, value in node.items()}
        case list():
            return [_numbered(item, columns) for item in node]
    return node
