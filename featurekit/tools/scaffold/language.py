"""Which language some texts are in, as far as a recipe needs to know."""

import polars as pl

from featurekit import text

UNSPACED = ("japanese", "chinese", "thai")
"""The languages that put no spaces between words."""

_BY_SCRIPT = {
    "Latin": ("english", "french", "german", "spanish"),
    "Cyrillic": ("russian",),
    "Han": ("chinese",),
    "Hangul": ("korean",),
    "Thai": ("thai",),
    "Greek": ("greek",),
    "Hebrew": ("hebrew",),
    "Arabic": (),
    "Devanagari": (),
}
_LEAST_FUNCTION_WORDS = 0.12


def language_of(texts: pl.Series) -> str:
    """A language's name in lower case, or else that of the script, such as "Latin script"."""
    texts = texts.drop_nulls().str.slice(0, 500)

    def letters(script: str) -> int:
        return int(texts.str.count_matches(rf"\p{{{script}}}").sum())

    script = max(_BY_SCRIPT, key=letters)
    kana = letters("Hiragana") + letters("Katakana")
    if kana * (10 if script == "Han" else 1) > letters(script):
        return "japanese"
    if not letters(script):
        return "unknown"
    known = _BY_SCRIPT[script]
    if script in ("Latin", "Cyrillic"):
        words = texts.str.to_lowercase().str.extract_all(r"\w+").explode()
        counts = {name: words.is_in(text.stop_words(name)).sum() for name in known}
        best = max(known, key=counts.__getitem__)
        known = (best,) if counts[best] >= _LEAST_FUNCTION_WORDS * len(words) else ()
    return known[0] if known else f"{script} script"
