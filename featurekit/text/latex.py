"""Remove formulas, and leave prices and the text between formulas alone."""

import re
from collections import defaultdict
from functools import partial
from itertools import pairwise

import polars as pl

from featurekit.text.batches import each_text, edited
from featurekit.text.column import Text

_HINT = r"\[(?i:math)\]|\\[(\[]|\\begin\{|\$[^$]+\$"
_DELIMITER = re.compile(
    r"\[[/\\]?(?i:math)\]|\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[()\[\]\\$]|\$\$*",
)
_OPENERS = {"[/math]": "[math]", r"[\math]": "[math]", r"\)": r"\(", r"\]": r"\["}
_TEX = re.compile(r"\\[a-zA-Z]{2}|[\^_]\{|\w\^\w")
_TWO_WORDS = re.compile(r"[^\W\d_]{2}[,.;:!?]?\s+[^\W\d_]{2}")
_LONG_WORD = re.compile(r"[^\W\d_]{2}")
_OPERATOR = re.compile(r"[=<>+^_*]")


def strip_latex(text: Text, token: str = "") -> pl.Expr:
    r"""Remove formulas, or put `token` in the place of each.

    They stand in `[math]…[/math]`, `$…$`, `$$…$$`, `\(…\)`, `\[…\]` or an environment.
    """
    return edited(text, partial(each_text, function=partial(_strip, token=token)), where=_HINT)


def _strip(text: str, token: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(_formulas(text)):
        if start >= done:
            pieces.append(text[done:start])
            done = end
    if not pieces:
        return text
    pieces.append(text[done:])
    if not token:
        return " ".join(filter(None, (piece.strip(" ") for piece in pieces)))
    for at in range(len(pieces) - 1):  # The token must be a word of its own.
        if pieces[at][-1:].isalnum() or (at and not pieces[at]):
            pieces[at] += " "
        if pieces[at + 1][:1].isalnum():
            pieces[at + 1] = " " + pieces[at + 1]
    return token.join(pieces)


def _formulas(text: str) -> list[tuple[int, int]]:
    """The span of every pair of delimiters, nested ones too, from one pass over the text."""
    spans = []
    unclosed: defaultdict[str, list[int]] = defaultdict(list)
    for found in _DELIMITER.finditer(text):
        mark = found[0].lower()
        if mark in ("$", "$$"):
            if unclosed[mark] and _is_formula(text, start := unclosed[mark].pop(), found):
                spans.append((start, found.end()))
            else:
                unclosed[mark].append(found.start())
        elif (opener := _OPENERS.get(mark, mark.replace(r"\end{", r"\begin{"))) == mark:
            unclosed[mark].append(found.start())
        elif unclosed[opener]:
            spans.append((unclosed[opener].pop(), found.end()))
    # People forget the slash, and close a formula with a second [math].
    end = 0
    for start, second in pairwise(unclosed["[math]"]):
        if start >= end and not _is_prose(text[start + len("[math]") : second].strip(), False):
            spans.append((start, end := second + len("[math]")))
    return spans


def _is_formula(text: str, start: int, closing: re.Match[str]) -> bool:
    """Whether two dollar signs hold mathematics, rather than the words between two prices."""
    body = text[start + len(closing[0]) : closing.start()]
    before, after = text[start - 1 : start], text[closing.end() : closing.end() + 1]
    padded = body != body.strip()
    if closing[0] == "$$":
        return bool(_TEX.search(body) or "=" in body or not _is_prose(body, padded))
    if after.isdigit() or before.isdigit() or "\n\n" in body:
        return False
    if _TEX.search(body):
        return not (body[0].isdigit() and body[-1].isspace() and _TWO_WORDS.search(body))
    if len(body) > 1 and any(side.isascii() and side.isalpha() for side in (before, after)):
        return False  # A$AP, $HOME/$USER
    if padded:
        return body[0] == body[-1] == " " and "=" in body and not _TWO_WORDS.search(body)
    if body[0].isdigit() and " " in body:
        return bool(_OPERATOR.search(body)) and not _TWO_WORDS.search(body)
    return not _is_prose(body, padded)


def _is_prose(body: str, padded: bool) -> bool:
    if not any(character.isalnum() for character in body):
        return True
    words = _LONG_WORD if padded and not _OPERATOR.search(body) else _TWO_WORDS
    return bool(words.search(body))
