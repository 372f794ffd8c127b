"""Ways to spend little on a column: skip the rows without a match, and repeat no Python call."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import polars as pl

from featurekit.text.column import Text, strings

Edit: TypeAlias = Callable[[pl.Series], pl.Series]

# Unicode sets these noncharacters aside for a program's own use. No text should hold them.
CUT, FOUND = "\ufdd0", "\ufdd1"
MARKS = f"[{CUT}{FOUND}]"


def edited(text: Text, edit: Edit, where: str | None = None) -> pl.Expr:
    """An expression that runs `edit` on batches of rows, or only on the rows that match `where`.

    `when(...).then(...)` would name its input three times, so a chain of ten such functions
    would be an expression of 3¹⁰ nodes.
    """
    function = edit if where is None else partial(edit_matching, edit=edit, pattern=where)
    return strings(text).map_batches(function, pl.String, is_elementwise=True)


def edit_matching(texts: pl.Series, edit: Edit, pattern: str) -> pl.Series:
    return edit_chosen(texts, edit, texts.str.contains(pattern))


def edit_chosen(texts: pl.Series, edit: Edit, chosen: pl.Series) -> pl.Series:
    if not chosen.any():
        return texts
    return texts.clone().scatter(chosen.arg_true(), edit(texts.filter(chosen)))


def each_text(texts: pl.Series, function: Callable[[str], str]) -> pl.Series:
    return pl.Series([function(text) for text in texts.to_list()], dtype=pl.String)


def each_match(texts: pl.Series, pattern: str, function: Callable[[str], str]) -> pl.Series:
    """Replace every match by what `function` gives, calling it once for each distinct match."""
    return edit_matches(texts, pattern, partial(each_text, function=function))


def edit_matches(texts: pl.Series, pattern: str, edit: Edit) -> pl.Series:
    """Replace every match by what `edit` makes of it. It is given the distinct matches."""
    marked = texts.str.replace_all(MARKS, "").str.replace_all(pattern, f"{CUT}{FOUND}${{0}}{CUT}")
    pieces = marked.str.split(CUT)
    flat = pieces.explode()
    found = flat.filter(flat.str.starts_with(FOUND)).unique()
    replaced = edit(found.str.slice(1))
    return pieces.list.eval(pl.element().replace(found, replaced)).list.join("")


def rewritten(text: Text, pattern: str, function: Callable[[str], str]) -> pl.Expr:
    """`each_match` as an expression."""
    return edited(text, partial(each_match, pattern=pattern, function=function), where=pattern)
