"""One spelling for each character, and spaces where they belong."""

import polars as pl

from featurekit.text.column import Text, strings

# The joiners U+200C and U+200D are not here: Persian, Indic scripts and emoji are spelled with them.
_INVISIBLE = r"[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]+"
_UNTIDY_SPACE = r"[\s\p{Cc}]{2,}|[\s\p{Cc}--\x20]"


def normalize(text: Text) -> pl.Expr:
    """Compose accents, drop invisible characters, and leave single spaces between words."""
    visible = strings(text).str.replace_all(_INVISIBLE, "")
    return visible.str.normalize("NFC").str.replace_all(_UNTIDY_SPACE, " ").str.strip_chars(" ")


def space_punctuation(text: Text) -> pl.Expr:
    """Set each punctuation mark and symbol apart by single spaces: `Who?!` gives `Who ? !`."""
    return strings(text).str.extract_all(r"[^\s\p{P}\p{S}]+|\S\p{M}*").list.join(" ")
