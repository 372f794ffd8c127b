"""Plain functions from a column name or expression to a polars expression. See docs/text.md."""

from featurekit.text.characters import (
    fix_mojibake,
    fold_accents,
    normalize,
    normalize_dashes,
    normalize_quotes,
    space_punctuation,
    squeeze_repeats,
    squeeze_spaces,
)
from featurekit.text.fwords import mask_fwords
from featurekit.text.latex import strip_latex
from featurekit.text.markup import strip_html
from featurekit.text.masks import (
    mask_digits,
    mask_emails,
    mask_emoji,
    mask_handles,
    mask_numbers,
    mask_urls,
)
from featurekit.text.patterns import contains, count, find_all, replace
from featurekit.text.replacements import expand_contractions, replace_words
from featurekit.text.shapes import shape
from featurekit.text.tokenizers import tokens
from featurekit.text.words import lemmatize, map_words, remove_stop_words, stem, stop_words

__all__ = [
    "contains",
    "count",
    "expand_contractions",
    "find_all",
    "fix_mojibake",
    "fold_accents",
    "lemmatize",
    "map_words",
    "mask_digits",
    "mask_emails",
    "mask_emoji",
    "mask_fwords",
    "mask_handles",
    "mask_numbers",
    "mask_urls",
    "normalize",
    "normalize_dashes",
    "normalize_quotes",
    "remove_stop_words",
    "replace",
    "replace_words",
    "shape",
    "space_punctuation",
    "squeeze_repeats",
    "squeeze_spaces",
    "stem",
    "stop_words",
    "strip_html",
    "strip_latex",
    "tokens",
]
