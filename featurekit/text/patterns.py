"""Users' own patterns. polars runs those that it can, and the `regex` package the rest."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from featurekit.errors import FeaturekitError, quoted
from featurekit.text.column import Text, strings

if TYPE_CHECKING:
    import regex

Pattern: TypeAlias = "str | re.Pattern[str] | regex.Pattern[str]"

# polars accepts these too, but as something else: possessive repeats, fuzzy matching, \< and \>.
_MISREAD = re.compile(r"(?<!\\)[*+?}]\+|\{[^}]*<|\\[<>]")
_GROUP = re.compile(r"\\([1-9][0-9]?)|\\g<(\w+)>")


def replace(text: Text, pattern: Pattern, replacement: str | Callable[[Any], str]) -> pl.Expr:
    r"""Replace every match, as `re.sub` does: `\1` or `\g<name>` is a group, and `$` a dollar."""
    if isinstance(replacement, str):
        _check_groups(pattern, replacement)
        template = _GROUP.sub(r"${\1\2}", replacement.replace("$", "$$"))
        if _suits_polars(pattern) and "\\" not in template:
            return strings(text).str.replace_all(f"(?:){pattern}", template)
    return by_row(text, partial(_replace, _compiled(pattern), replacement), pl.String())


def find_all(text: Text, pattern: Pattern) -> pl.Expr:
    """Every whole match, as a list of strings."""
    if _suits_polars(pattern):
        return strings(text).str.extract_all(str(pattern))
    return by_row(text, partial(_find_all, _compiled(pattern)), pl.List(pl.String))


def count(text: Text, pattern: Pattern) -> pl.Expr:
    """The number of matches."""
    if _suits_polars(pattern):
        return strings(text).str.count_matches(str(pattern))
    return find_all(text, pattern).list.len()


def contains(text: Text, pattern: Pattern) -> pl.Expr:
    """Whether the pattern matches anywhere."""
    if _suits_polars(pattern):
        return strings(text).str.contains(str(pattern))
    return by_row(text, partial(_contains, _compiled(pattern)), pl.Boolean())


def by_row(text: Text, function: Callable[[str], Any], dtype: pl.DataType) -> pl.Expr:
    """Call a Python function once for each distinct text of a batch."""
    each = partial(_each_distinct, function=function, dtype=dtype)
    return strings(text).map_batches(each, dtype, is_elementwise=True)


def _each_distinct(
    texts: pl.Series, function: Callable[[str], Any], dtype: pl.DataType
) -> pl.Series:
    rows = texts.to_list()
    results = {text: function(text) for text in dict.fromkeys(rows) if text is not None}
    return pl.Series([results.get(text) for text in rows], dtype=dtype)


def _replace(pattern: Any, replacement: str | Callable[[Any], str], text: str) -> str:
    return str(pattern.sub(replacement, text))


def _find_all(pattern: Any, text: str) -> list[str]:
    return [found[0] for found in pattern.finditer(text)]


def _contains(pattern: Any, text: str) -> bool:
    return pattern.search(text) is not None


def _suits_polars(pattern: Pattern) -> bool:
    if not isinstance(pattern, str) or _MISREAD.search(pattern):
        return False
    return pl.Series([""]).str.contains(pattern, strict=False).item() is not None


def _compiled(pattern: Pattern) -> Any:
    import regex

    if isinstance(pattern, re.Pattern | regex.Pattern):
        return pattern
    if not isinstance(pattern, str):
        raise FeaturekitError(f"expected a regular expression, but got {type(pattern).__name__}.")
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise FeaturekitError(f"{quoted(pattern)} is no regular expression: {error}.") from None


def _check_groups(pattern: Pattern, replacement: str) -> None:
    """polars would put an empty string for a group that does not exist."""
    for number, name in _GROUP.findall(replacement.replace("\\\\", "")):
        group, compiled = number or name, _compiled(pattern)
        if not (int(group) <= compiled.groups if group.isdigit() else group in compiled.groupindex):
            raise FeaturekitError(
                f"the replacement uses group {group}, which {quoted(compiled.pattern)} lacks."
            )
