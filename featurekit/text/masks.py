"""Replace each of a kind of thing by one token, which always stands as a word of its own."""

from functools import partial

import polars as pl

from featurekit.text.batches import FOUND, MARKS, edited, rewritten
from featurekit.text.characters import EMOJI, UNSPACED
from featurekit.text.column import Text

# Text in an unspaced script goes on after an address without a space, and so do emoji.
_IN_URL = rf"""[^\s<>"()\[\]«»“”—{UNSPACED}[\p{{S}}--\x00-\x7f]]"""
_LAST_IN_URL = rf"[{_IN_URL}--[.,;:!?'*[\p{{P}}--\x00-\x7f]]]"
_BRACKETED = rf"\({_IN_URL}*\)|\[[0-9a-f:]*\]"
_URL = (
    r"(?-u:\b)(?i:(?:https?|ftp)://|www\.)"
    rf"(?:{_IN_URL}|{_BRACKETED})*(?:{_LAST_IN_URL}|{_BRACKETED})"
)
_LETTER = rf"[\p{{Latin}}\p{{Cyrillic}}--{UNSPACED}]"
_EMAIL = rf"[{_LETTER}0-9_][{_LETTER}0-9_.%+-]*@(?:[{_LETTER}0-9-]+\.)+[{_LETTER}]{{2,}}"
_HANDLE = r"(?-u:\B)@[0-9]*[a-zA-Z_][a-zA-Z0-9_]*"
_NUMBER = r"\d+(?:[.,]\d+)*"


def mask_urls(text: Text, token: str = "URL") -> pl.Expr:
    """Mask addresses that start with `http://`, `https://`, `ftp://` or `www.`."""
    return _masked(text, _URL, token, hint=r"://|[wW]{3}\.")


def mask_emails(text: Text, token: str = "EMAIL") -> pl.Expr:
    """Mask email addresses."""
    return _masked(text, _EMAIL, token, hint="@")


def mask_handles(text: Text, token: str = "HANDLE") -> pl.Expr:
    """Mask `@name`, but not within an email address."""
    return _masked(text, _HANDLE, token, hint="@")


def mask_emoji(text: Text, token: str = "EMOJI") -> pl.Expr:
    """Mask each emoji. A flag, a family or a hand with its skin tone is one."""
    return _masked(text, EMOJI, token, hint=r"[\p{Emoji}--\x00-\u25fc]|[\u20e3\ufe0f⌚-⏺]")


def mask_numbers(text: Text, token: str = "NUMBER") -> pl.Expr:
    """Mask each number. `3.14` and `1,000` are one each."""
    return _masked(text, _NUMBER, token, hint=r"\d")


def mask_digits(text: Text) -> pl.Expr:
    """Write runs of digits as word2vec's vocabulary does: `##` to `#####`. One digit stays."""
    return rewritten(text, r"\d{2,}", _hashes)


def _hashes(digits: str) -> str:
    return "#" * min(len(digits), 5)


def _masked(text: Text, pattern: str, token: str, hint: str) -> pl.Expr:
    return edited(text, partial(_mask, pattern=pattern, token=token), where=hint)


def _mask(texts: pl.Series, pattern: str, token: str) -> pl.Series:
    return with_token(texts.str.replace_all(MARKS, "").str.replace_all(pattern, FOUND), token)


def with_token(marked: pl.Series, token: str) -> pl.Series:
    """Put `token` in place of each `FOUND`, apart from any word that it would touch."""
    # Twice, because in a row of three marks the middle one belongs to both matches.
    for _ in range(2):
        marked = marked.str.replace_all(rf"{FOUND}([\w{FOUND}])", f"{FOUND} ${{1}}")
    if token:
        marked = marked.str.replace_all(rf"(\w){FOUND}", f"${{1}} {FOUND}")
    return marked.str.replace_all(FOUND, token, literal=True)
