"""One spelling for each character, and spaces where they belong."""

import unicodedata
from functools import partial

import numpy as np
import polars as pl

from featurekit.errors import FeaturekitError
from featurekit.text.batches import each_match, each_text, edit_matching, edited, rewritten
from featurekit.text.column import Text, strings

# Not the joiners U+200C and U+200D: Persian, Indic scripts and emoji are spelled with them.
_INVISIBLE = r"[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]+"
# Ligatures, wide and narrow forms, and styled letters. All of NFKC would turn 10² into 102.
_VARIANTS = r"[\ufb00-\ufb06\ufb50-\ufdcf\ufe70-\ufefc\uff01-\uffee\U0001d400-\U0001d7ff]"
# Common characters that `normalize` leaves alone, whatever stands beside them.
_SETTLED = r"!-~¡-¬®-\u02ff\u0400-\u0482\u2010-\u2027、-〩ぁ-ゖァ-ヿ\u4e00-\u9fff"
# Nobody types these controls. They are Windows-1252's quotes and dashes, read as Latin-1.
_CONTROLS = r"[\x80-\x9f]"
_UNTIDY_SPACE = r"[\s\p{Cc}]{2,}|[\s\p{Cc}--\x20]"
_ACCENTED = r"[\p{Latin}--a-zA-Z][\u0300-\u036f]*|[a-zA-Z][\u0300-\u036f]+"
_STROKED = str.maketrans("øØłŁđĐħĦŧŦı", "oOlLdDhHtTi")

# Scripts whose words touch an address or a Latin word: Thai, Lao, Tibetan, Burmese, Khmer, Chinese,
# Japanese and Korean, with their punctuation. As ranges, since `re` knows no scripts.
UNSPACED = (
    r"\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff"
    r"\ufe30-\ufe6f\uff00-\uffef\U00020000-\U0003ffff"
)
EMOJI = (
    r"(?:\p{Regional_Indicator}{2}|[0-9#*]\ufe0f?\u20e3|(?:\p{Emoji_Presentation}"
    r"|[\p{Emoji}&&\u2600-\U0001ffff]|\p{Extended_Pictographic}\ufe0f)"
    r"(?:[\p{Emoji_Modifier}\ufe0f\U000e0020-\U000e007f]|\u200d\p{Extended_Pictographic})*)"
)
SYMBOL = rf"(?:{EMOJI}|[\p{{P}}\p{{S}}]\p{{M}}*)"


def normalize(text: Text) -> pl.Expr:
    """Give each character one spelling, drop invisible ones, and leave single spaces."""
    return edited(text, _normalize)


def _normalize(texts: pl.Series) -> pl.Series:
    return edit_matching(texts, _respell, rf"[^ {_SETTLED}]|  ").str.strip_chars(" ")


def _respell(texts: pl.Series) -> pl.Series:
    plain = partial(each_match, pattern=_VARIANTS, function=partial(unicodedata.normalize, "NFKC"))
    texts = edit_matching(texts.str.replace_all(_INVISIBLE, ""), plain, _VARIANTS)
    meant = partial(each_match, pattern=_CONTROLS, function=_as_windows_1252)
    texts = edit_matching(texts, meant, _CONTROLS).str.replace_all(_UNTIDY_SPACE, " ")
    return edit_matching(texts, lambda rest: rest.str.normalize("NFC"), rf"[^ {_SETTLED}]")


def _as_windows_1252(control: str) -> str:
    return control.encode("latin-1").decode("cp1252", "ignore") or control


def fix_mojibake(text: Text) -> pl.Expr:
    """Repair UTF-8 that was read in another encoding, with ftfy: `cafÃ©` gives `café`."""
    return edited(text, partial(each_text, function=_repaired), where=r"[^\x00-\x7f]")


def _repaired(text: str) -> str:
    import ftfy

    return ftfy.fix_encoding(text)


def space_punctuation(text: Text) -> pl.Expr:
    """Set each punctuation mark and symbol apart by single spaces: `Who?!` gives `Who ? !`."""
    return squeeze_spaces(strings(text).str.replace_all(SYMBOL, " ${0} "))


def squeeze_spaces(text: Text) -> pl.Expr:
    """Turn each run of white space into one space, and leave none at either end."""
    return strings(text).str.strip_chars().str.replace_all(r"\s{2,}|[\s--\x20]", " ")


def normalize_quotes(text: Text) -> pl.Expr:
    """Turn typographic quotation marks into `"`, and single ones and apostrophes into `'`."""
    return strings(text).str.replace_all("[“”„‟«»「」『』]", '"').str.replace_all("[‘’‚‛‹›´]", "'")


def normalize_dashes(text: Text) -> pl.Expr:
    """Turn every hyphen, dash and minus sign into `-`."""
    return strings(text).str.replace_all("[‐‑‒–—―−﹘﹣－]", "-")


def fold_accents(text: Text) -> pl.Expr:
    """Take the accents off Latin letters. Other scripts stay intact, й and ё included."""
    return rewritten(text, _ACCENTED, _unaccented)


def _unaccented(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].translate(_STROKED)


def squeeze_repeats(text: Text, keep: int = 3) -> pl.Expr:
    """Cut each run of one character to `keep`. Digits stay, and by default `www` and `III`."""
    if not isinstance(keep, int) or not 1 <= keep <= 100:
        raise FeaturekitError(f"keep must be a whole number from 1 to 100, but is {keep!r}.")
    return edited(text, partial(_squeeze_repeats, keep=keep))


def _squeeze_repeats(texts: pl.Series, keep: int) -> pl.Series:
    # polars has no back-references, so numpy compares each character with the next `keep`.
    # Rows are joined by a digit, which is never surplus.
    filled = texts.fill_null("")
    codes = np.frombuffer(filled.str.join("0").item().encode("utf-32-le"), np.uint32)
    same = codes[1:] == codes[:-1]
    surplus = np.flatnonzero(same[: max(len(same) - keep + 1, 0)])
    for step in range(1, keep):
        surplus = surplus[same[surplus + step]]
    digits = [code for code in np.unique(codes[surplus]).tolist() if chr(code).isdecimal()]
    surplus = surplus[~np.isin(codes[surplus], digits)]
    if not len(surplus):
        return texts
    bounds = np.cumsum(np.append(0, filled.str.len_chars().to_numpy() + 1))
    lost = np.searchsorted(surplus, bounds)
    rows, bounds, kept = np.flatnonzero(np.diff(lost)), bounds - lost, np.delete(codes, surplus)
    squeezed = [
        kept[bounds[row] : bounds[row + 1] - 1].tobytes().decode("utf-32-le") for row in rows
    ]
    return texts.clone().scatter(rows, pl.Series(squeezed))
