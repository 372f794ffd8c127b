"""A polars expression as plain values: what it reads, and what exactly it does.

Its serialised bytes are no key. They vary with the order of a set and with a literal's chunks,
and they hold Python functions by name or with their line numbers.
"""

import pickle
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import polars as pl

from featurekit.errors import FeaturekitError

_ARROW_STREAM = b"\xff\xff\xff\xff"
_FALSE, _TRUE = map(msgspec.msgpack.encode, (False, True))
_FUNCTION = b"PLPYFN"
_CALLBACK = b"cfeaturekit.core.expressions\n_function\n(V%b\ntR."
"""A pickle that calls `_function` with a token."""
_TOKEN = re.compile(re.escape(_CALLBACK) % b"([0-9a-f]{32})")
_by_token: "WeakValueDictionary[bytes, _Held]" = WeakValueDictionary()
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
    calls_out: bool
    """Whether it calls a Python function that is not featurekit's."""


def outline(expression: pl.Expr, numbered: list[str] | None = None) -> Outline:
    """Outline an expression.

    Given `numbered`, a column stands as its place in that list, which grows as needed, and the
    output has no name. The outline then outlives the renaming of either.
    """
    content, functions = taken_apart(expression)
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
            case {"seed": None, "options": {"method": method}} if method != "Random":
                return plain(node["options"])
            case {"seed": None}:
                raise FeaturekitError(f"{expression} draws random numbers. Give it a seed.")
            case {"String": str()}:
                pass
            case dict():
                words.update(node)
                return {key: plain(value) for key, value in node.items()}
            case list() | bytes() if found := _token_in(node):
                return [_settings(found.string[: found.start()]), functions[found[1]]]
            case list():
                return [plain(item) for item in node]
            case bytes() if node.startswith(_FUNCTION):
                # polars swallows whatever `pickle.dumps` raises, Ctrl-C too, and pickles by itself.
                if len(taken_apart(expression)[1]) > len(functions):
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
    calls_out = any(map(_calls_out, functions.values()))
    return Outline(tree, list(dict.fromkeys(columns)), frozenset(words), calls_out)


def _calls_out(function: Any) -> bool:
    home = str(getattr(getattr(function, "func", function), "__module__", "")).partition(".")[0]
    if home != "polars":
        return home != "featurekit"
    cells = getattr(function, "__closure__", None) or ()
    wrapped = [*(cell.cell_contents for cell in cells), *getattr(function, "__dict__", {}).values()]
    return any(
        _calls_out(each) for each in wrapped if callable(each) and not isinstance(each, type)
    )


def in_order(expression: pl.Expr) -> pl.Expr:
    """With `maintain_order` on everywhere. Without it, `mode` and `unique` vary between runs."""
    content, functions = taken_apart(expression)
    ordered = content
    for option in map(msgspec.msgpack.encode, ("maintain_order", "Unique")):
        ordered = ordered.replace(option + _FALSE, option + _TRUE)
    return expression if ordered == content else put_together(ordered, functions)


def taken_apart(expression: pl.Expr) -> tuple[bytes, dict[bytes, Any]]:
    """Serialise, with a token in place of each Python function, and give those by their tokens.

    polars shows them to nothing but `pickle.dumps`. Unpickling its output would not do: that
    fails for many objects, and overwrites the methods of a class defined in a notebook.
    """
    thread, held = threading.get_ident(), []
    with _intercepting:
        dumps = pickle.dumps

        def intercept(value: Any, *args: Any, **kwargs: Any) -> bytes:
            if threading.get_ident() != thread:
                return dumps(value, *args, **kwargs)
            held.append(_Held(value))
            return _CALLBACK % held[-1].token

        pickle.dumps = intercept  # type: ignore[assignment]
        try:
            content = expression.meta.serialize()
        except pl.exceptions.PolarsError as error:
            raise FeaturekitError(f"{expression} cannot be fingerprinted: {error}") from None
        finally:
            pickle.dumps = dumps
    return content, {token: _by_token[token].function for token in _TOKEN.findall(content)}


def put_together(content: bytes, functions: dict[bytes, Any]) -> pl.Expr:
    """The reverse of `taken_apart`. polars asks for a function only when it runs it."""
    held = {token: _Held(function) for token, function in functions.items()}
    content = _TOKEN.sub(lambda found: _CALLBACK % held[found[1]].token, content)
    expression = pl.Expr.deserialize(content)
    vars(expression)["_held"] = held
    return expression


class _Held:
    """A function that can be found by a token for as long as this object lives."""

    def __init__(self, function: Any) -> None:
        self.function, self.token = function, uuid.uuid4().hex.encode()
        _by_token[self.token] = self


def _function(token: str) -> Any:
    return _by_token[token.encode()].function


def _token_in(node: Any) -> re.Match[bytes] | None:
    """Some functions stand as bytes, and some as a list of numbers."""
    if isinstance(node, list) and node[-3:] == list(_CALLBACK[-3:]):
        with suppress(TypeError, ValueError):
            node = bytes(node)
    return _TOKEN.search(node) if isinstance(node, bytes) else None


def _settings(header: bytes) -> list[Any]:
    """What polars holds beside a Python function, but for the field that it notes once it ran."""
    if not header.startswith(_FUNCTION):
        return []
    # The last three bytes give Python's version, down to its patch.
    settings = msgspec.msgpack.decode(header[len(_FUNCTION) : -3])
    return [None if isinstance(part, dict) and "name" in part else part for part in settings]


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
