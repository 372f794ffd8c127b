"""Find the words that were censored with stars, among products, emphasis and footnotes."""

import re
from functools import partial

import polars as pl

from featurekit.text.batches import FOUND, MARKS, each_text, edited
from featurekit.text.characters import UNSPACED
from featurekit.text.column import Text
from featurekit.text.masks import with_token

# Unspaced scripts are left out: a "word" of theirs would take in the text beside it.
_PART = rf"[^\W_{UNSPACED}]"
_STARRED = re.compile(rf"(?<!{_PART}){_PART}*+(?:\*++{_PART}*+)++")
_POINTERS = {"char", "double", "float", "int", "long", "void"}
# Spelled with one star, these look like a product of two variables.
_LIKE_PRODUCTS = """arse arsehole ass asses asshole assholes bastard bastards bullshit dumbass fag
    fuckers fucking goddamn motherfucker motherfuckers motherfucking sex tit бля хер хуй"""
_CENSORED = {
    f"{word[:at]}*{word[at + 1 :]}" for word in _LIKE_PRODUCTS.split() for at in range(len(word))
}


def mask_fwords(text: Text, token: str = "FWORD") -> pl.Expr:
    """Replace `f**k`, `sh*t` and `a**` by `token`, but not `2*3`, `x*y` or `*emphasis*`."""
    return edited(text, partial(_mask, token=token), r"\p{L}\*")


def _mask(texts: pl.Series, token: str) -> pl.Series:
    return with_token(each_text(texts.str.replace_all(MARKS, ""), _marked), token)


def _marked(text: str) -> str:
    emphasis = 0  # The stars that opened an emphasis which is still to be closed.

    def masked(found: re.Match[str]) -> str:
        nonlocal emphasis
        whole, word = found[0], found[0].strip("*")
        if not word:
            emphasis = 0 if found.start() and not text[found.start() - 1].isspace() else emphasis
            return whole
        opening, closing = whole.index(word[0]), len(whole) - len(whole.rstrip("*"))
        emphasis = opening or emphasis
        if closing and (opening or closing == emphasis):
            emphasis, starred = 0, word
        else:
            starred = whole[opening:]
        beside = text[found.start() - 1 : found.start()] + text[found.end() : found.end() + 1]
        if set(beside) & set("=+^\\") or not _is_censored(starred):
            return whole
        return whole.replace(starred, FOUND)

    return _STARRED.sub(masked, text)


def _is_censored(word: str) -> bool:
    parts = re.split(r"\*+", word)
    if len(parts) == 1 or not "".join(parts).isalpha():
        return False
    if parts[1:] == [""]:  # One star at the end is a footnote, or A*.
        return word.endswith("**") and parts[0] not in _POINTERS
    if "**" in word:
        return parts[0] not in ("x", "y", "z")
    lengths = {len(part) for part in parts}
    product = lengths == {1} or min(lengths) >= 3 or parts[0].lower() in ("a", "e", "x", "y")
    new_word = parts[0][-1].islower() and parts[1][0].isupper()
    return word.lower() in _CENSORED or not (product or new_word)
