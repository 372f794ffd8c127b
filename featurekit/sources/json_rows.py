"""JSON Lines, or one array of objects, as Python and JavaScript write them."""

import json
import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl
import regex

from featurekit.errors import FeaturekitError
from featurekit.sources.sheet import Sheet, matched, of_frame
from featurekit.sources.spill import Content, Mapped, for_polars, joined, lines_of, pieces_of

# Each pattern first passes over what only looks like its match.
_HALF_A_PAIR = rb"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..)(*SKIP)(*FAIL)|\\ud[89a-f][0-9a-f]{2}"
_NO_NUMBER = rb'"(?:[^"\\]++|\\.)*+"(*SKIP)(*FAIL)|NaN|-?Infinity|(?<![\d.])-?\d{39,}+(?![.eE])'
_OTHER_LAYOUTS = (
    "fk.read takes a whole object on each line, or one array of objects, as pandas writes with "
    "orient='records'. For another layout, load it in the recipe, and give the split as a frame."
)


def read_json(content: Content, encoding: str, wanted: Collection[str] | None) -> Sheet:
    if re.search(rb"\\u[dD][89a-fA-F]", content):  # polars would read half of a pair as NUL.
        pieces = pieces_of(content, b"\n")
        content = joined(regex.sub(_HALF_A_PAIR, rb"\\ufffd", piece) for piece in pieces)
    try:
        return _parsed(content, encoding, wanted)
    except pl.exceptions.PolarsError:
        content = joined(regex.sub(_NO_NUMBER, _as_json, p) for p in pieces_of(content, b"\n"))
    try:
        return _parsed(content, encoding, wanted)
    except pl.exceptions.PolarsError:
        raise FeaturekitError(_fault(content)) from None


def _as_json(match: regex.Match[bytes]) -> bytes:
    return b"null" if match[0] == b"NaN" else b'"%b"' % match[0]


def _parsed(content: Content, encoding: str, wanted: Collection[str] | None) -> Sheet:
    if _is_array(content):
        rows = pl.read_json(content[:], infer_schema_length=None)
        sheet = of_frame(rows, wanted, f"{encoding}, a JSON array")
    else:
        lazy = pl.scan_ndjson(for_polars(content), infer_schema_length=None)
        sheet = of_frame(lazy, wanted, f"{encoding}, JSON Lines", isinstance(content, Mapped))
        dtypes = lazy.collect_schema().dtypes()
        is_nested = any(pl.Struct in (each, getattr(each, "inner", None)) for each in dtypes)
        if is_nested and sheet.frame.height == 1 and not matched(sheet.names, wanted or ()):
            raise FeaturekitError(f"it is one object, with the rows inside it. {_OTHER_LAYOUTS}")
        sheet = replace(sheet, locate=lambda row: f"line {_filled(content)[row][0]}")
    mixed = (
        name
        for place, name in matched(sheet.names, wanted).items()
        if _is_mixed(sheet.frame[name], sheet.names[place], content)
    )
    return replace(sheet, untyped=sheet.untyped.union(mixed))


def _is_mixed(column: pl.Series, key: str, content: Content) -> bool:
    """Whether polars made it text since it has both strings and numbers or truth values."""
    if column.dtype != pl.String or not column.str.contains(r"^(-?[\dI]|true|false)").any():
        return False
    keys = {re.escape(json.dumps(key, ensure_ascii=flag).encode()) for flag in (True, False)}
    return any(re.search(rb'%b\s*:\s*(?:[-\dtf]|"-?Infinity")' % each, content) for each in keys)


def _fault(content: Content) -> str:
    for number, text in [(1, content[:])] if _is_array(content) else _filled(content):
        try:
            if isinstance(json.loads(text), list if _is_array(content) else dict):
                continue
            said = "it is another kind of value"
        except json.JSONDecodeError as error:
            number, said = number + error.lineno - 1, f"{error.msg}: column {error.colno}"
        except RecursionError:
            return f"line {number} is nested too deep. Flatten it."
        if _is_array(content):
            return f"line {number} is not valid JSON ({said})."
        return f"line {number} is not one JSON object ({said}). {_OTHER_LAYOUTS}"
    return "it has no rows, or a column has values of clashing types, such as lists and numbers."


def _is_array(content: Content) -> bool:
    return bool(re.match(rb"\s*\[\s*{", content))


def _filled(content: Content) -> list[tuple[int, bytes]]:
    return [(n, line.rstrip()) for n, line in enumerate(lines_of(content), 1) if line.strip()]
