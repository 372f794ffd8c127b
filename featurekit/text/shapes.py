"""How a text is typed, without what it says."""

import polars as pl

from featurekit.text.column import Text, strings

_SHAPES = {
    r"(?:[\p{Ll}&&\p{Cyrillic}]\p{M}*)+": "а",
    r"(?:[\p{Ll}--\p{Cyrillic}]\p{M}*)+": "a",
    r"(?:[\p{Lo}\p{Lm}]\p{M}*)+": "x",
    r"[\p{Lu}&&\p{Cyrillic}]\p{M}*": "А",
    r"[\p{Lu}\p{Lt}--\p{Cyrillic}]\p{M}*": "A",
    r"А{3,}": "АА",
    r"A{3,}": "AA",
    r"\d": "0",
}


def shape(text: Text) -> pl.Expr:
    """Word shapes: `Что было в 1812?` gives `Аа а а 0000?`, and `NASA's iPad` gives `AA'a aAa`.

    A run of small letters is `a`, a capital `A`, several capitals `AA`, a run of letters without
    case `x`, and each digit `0`. Cyrillic has its own `А` and `а`. All else stays.
    """
    shaped = strings(text)
    for pattern, symbol in _SHAPES.items():
        shaped = shaped.str.replace_all(pattern, symbol)
    return shaped
