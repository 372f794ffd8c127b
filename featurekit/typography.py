"""How people type, as numbers. Each function takes a column name or expression, and keeps nulls.

`profile` gives all the numeric signals at once, with a null text counted as an empty one.
"""

from collections.abc import Callable, Iterable, Mapping

import polars as pl

from featurekit.text.column import Text, check_choice, strings
from featurekit.text.readability import readability as readability

# No pattern here uses \b: outside ASCII it sends polars to its slowest regex engine.
_WORD = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_GAP = r"[^\p{L}\p{N}\p{M}]"
_LETTERS = r"[\p{L}\p{M}]*"
_QUESTION = "?？؟\u037e՞፧"
_EXCLAMATION = "!！"
_FULL_STOP = ".。．।۔։።"
_CLOSERS = r"""[\s"'\p{Pi}\p{Pf}\p{Pe}]*$"""
_QUOTES = {
    "straight": '"',
    "single": "'",
    "angle": "«»‹›",
    "curly": "“”",
    "curly_single": "‘’",
    "low": "„‚",
    "corner": "「」『』",
    "backtick": "`´",
}
_DASHES = {"hyphen": r"\-‐‑", "en": "–‒", "em": "—―", "minus": "−"}
_MARKS = {
    "exclamation": _EXCLAMATION,
    "question": _QUESTION,
    "full_stop": _FULL_STOP,
    "comma": ",，、،",
    "colon": ":：",
    "semicolon": ";；؛",
    "straight_quote": '"',
    "opening_angle_quote": "«",
}


def profile(text: Text, prefix: str = "") -> list[pl.Expr]:
    """Every signal that needs only the text, as named Float32 columns without nulls or NaN."""
    filled = strings(text).fill_null("")
    signals = {signal.__name__: signal(filled) for signal in _PROFILE}
    signals |= {f"{kind}_quotes": quotes(filled, kind) for kind in _QUOTES}
    signals |= {f"{kind}_dashes": dashes(filled, kind) for kind in _DASHES}
    signals |= {f"{mark}_share": share(filled, marks) for mark, marks in _MARKS.items()}
    signals["first_word_length"] = first_word(filled).str.len_chars()
    signals["last_word_length"] = last_word(filled).str.len_chars()
    return [signal.cast(pl.Float32).alias(prefix + name) for name, signal in signals.items()]


def length(text: Text) -> pl.Expr:
    """Characters."""
    return strings(text).str.len_chars()


def words(text: Text) -> pl.Expr:
    """Runs of letters and digits."""
    return _count(text, _WORD)


def unique_words(text: Text) -> pl.Expr:
    """Different words, whatever their case."""
    return _lowercase_words(text).list.n_unique()


def mean_word_length(text: Text) -> pl.Expr:
    """Characters per word; 0 without words."""
    return (length(text) - _count(text, _GAP)) / words(text).clip(1)


def first_word(text: Text) -> pl.Expr:
    """The first word as written; empty without words."""
    return _word_in(text, f"^{_GAP}*[^{_GAP}]*")


def last_word(text: Text) -> pl.Expr:
    """The last word as written; empty without words."""
    return _word_in(text, f"[^{_GAP}]*{_GAP}*$")


def question_marks(text: Text) -> pl.Expr:
    """Question marks of any script."""
    return _count(text, f"[{_QUESTION}]")


def has_no_question_mark(text: Text) -> pl.Expr:
    """Whether there is no question mark anywhere."""
    return ~_has(text, f"[{_QUESTION}]")


def ends_with_question_mark(text: Text) -> pl.Expr:
    """Whether a question mark ends the text, but for spaces, quotes and brackets."""
    return _has(text, f"[{_QUESTION}]{_CLOSERS}")


def ends_with_full_stop(text: Text) -> pl.Expr:
    """Whether a full stop ends the text, but for spaces, quotes and brackets."""
    return _has(text, f"[{_FULL_STOP}]{_CLOSERS}")


def ends_with_colon(text: Text) -> pl.Expr:
    """Whether a colon ends the text, but for spaces, quotes and brackets."""
    return _has(text, f"[:：]{_CLOSERS}")


def ends_without_punctuation(text: Text) -> pl.Expr:
    """Whether a letter or a digit ends the text, but for spaces, quotes and brackets."""
    return _has(text, r"[\p{L}\p{N}\p{M}]" + _CLOSERS)


def punctuation(text: Text) -> pl.Expr:
    """Punctuation marks of every kind."""
    return _count(text, r"\p{P}")


def repeated_punctuation(text: Text) -> pl.Expr:
    """Runs such as `??`, `?!` and `,,`."""
    return _count(text, f"[{_QUESTION}{_EXCLAMATION}]{{2,}}|,,+")


def ellipses(text: Text) -> pl.Expr:
    """Ellipses typed as one character, `…`."""
    return _count(text, "…")


def dotted_ellipses(text: Text) -> pl.Expr:
    """Runs of two or more full stops."""
    return _count(text, r"\.\.+")


def share(text: Text, characters: str) -> pl.Expr:
    """The part of the text that these characters make up; 0 for an empty text."""
    listed = "|".join(map(pl.escape_regex, characters)) or r"[^\s\S]"
    return _count(text, listed) / length(text).clip(1)


def quotes(text: Text, kind: str | None = None) -> pl.Expr:
    """Quotation marks: straight, single, angle, curly, curly_single, low, corner or backtick."""
    return _count_kind(text, _QUOTES, kind)


def dashes(text: Text, kind: str | None = None) -> pl.Expr:
    """Dashes: hyphen, en, em or minus."""
    return _count_kind(text, _DASHES, kind)


def hyphens_as_dashes(text: Text) -> pl.Expr:
    """Hyphens with a space on either side, or doubled."""
    return _count(text, r"\s-+\s?|-+\s|--+")


def brackets(text: Text) -> pl.Expr:
    """Round, square and curly brackets."""
    return _count(text, r"[()\[\]{}（）【】]")


def unbalanced_brackets(text: Text) -> pl.Expr:
    """Brackets without a partner, by count."""
    return _surplus(text, "(（", ")）") + _surplus(text, r"\[{【", r"\]}】")


def unbalanced_quotes(text: Text) -> pl.Expr:
    """Double quotation marks without a partner, by count."""
    # “ opens in English and closes in German, so curly quotes only have to be even.
    odd = _count(text, '"') % 2 + _count(text, "[“”„]") % 2
    return odd + _surplus(text, "«「『", "»」』")


def spaces_before_punctuation(text: Text) -> pl.Expr:
    """As in `what ?` and `one , two`."""
    return _count(text, rf"\s[,;:{_FULL_STOP}{_QUESTION}{_EXCLAMATION}]")


def missing_spaces_after_punctuation(text: Text) -> pl.Expr:
    """As in `one,two` and `end.Start`. Initials and scripts without spaces do not count."""
    spaced = r"[\p{L}--\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
    return _count(text, rf"[,;:?!،؟]{spaced}|\p{{Ll}}\.\p{{Lu}}")


def spaces_inside_brackets(text: Text) -> pl.Expr:
    """As in `( this )` and `« this »`."""
    return _count(text, r"[(\[«]\s|\s[)\]»]")


def double_spaces(text: Text) -> pl.Expr:
    """Runs of two or more spaces."""
    return _count(text, r"\p{Zs}{2,}")


def has_outer_space(text: Text) -> pl.Expr:
    """Whether the text starts or ends with white space."""
    return _has(text, r"^\s") | _has(text, r"\s$")


def capitals(text: Text) -> pl.Expr:
    """Capital letters."""
    return _count(text, r"\p{Lu}")


def capital_share(text: Text) -> pl.Expr:
    """The part of the text that is capital letters; 0 for an empty text."""
    return capitals(text) / length(text).clip(1)


def capitalized_words(text: Text) -> pl.Expr:
    """Words that start with a capital and then a small letter."""
    return _count(text, r"(?:^|[^\p{L}\p{M}])\p{Lu}\p{M}*\p{Ll}")


def words_in_capitals(text: Text) -> pl.Expr:
    """Words of two or more letters, all capitals."""
    return _count_whole(text, rf"\p{{Ll}}?(?:\p{{Lu}}\p{{M}}*){{2}}{_LETTERS}", r"^\P{Ll}+$")


def starts_lowercase(text: Text) -> pl.Expr:
    """Whether the first word starts with a small letter."""
    return _has(text, r"^[^\p{L}\p{N}]*\p{Ll}")


def rare_capitals(text: Text) -> pl.Expr:
    """Capital Ё, Ь, Ъ and Ы, which hardly ever start a Russian word."""
    return _count(text, "[ЁЬЪЫ]")


def yo_letters(text: Text) -> pl.Expr:
    """The letter ё, which most who write Russian type as е."""
    return _count(text, r"[ёЁ]|[еЕ]\u0308")


def digits(text: Text) -> pl.Expr:
    """Digits of any script."""
    return _count(text, r"\d")


def numbers(text: Text) -> pl.Expr:
    """Numbers; `3.14` and `1,000` are one each."""
    return _count(text, r"\d+(?:[.,]\d+)*")


def years(text: Text) -> pl.Expr:
    """Whole numbers from 1000 to 2099."""
    return _count_whole(text, r"\d+(?:[.,]\d+)*", r"^(?:\d\d?\.\d\d?\.)?(?:1\d|20)\d\d$")


def initials(text: Text) -> pl.Expr:
    """Single capitals before a full stop: `А. С. Пушкин` and `J.K. Rowling` have two each."""
    return _count_whole(text, r"[\p{L}\p{N}]?\p{Lu}\.", r"^.\.$")


def latin_words(text: Text) -> pl.Expr:
    """Runs of Latin letters."""
    return _count(text, r"\p{Latin}[\p{Latin}\p{M}]*")


def mixed_script_words(text: Text) -> pl.Expr:
    """Words in which a Latin letter touches a Cyrillic or Greek one: a slip of the keyboard."""
    other = r"[\p{Cyrillic}\p{Greek}]"
    return _count(text, rf"(?:\p{{Latin}}{other}|{other}\p{{Latin}}){_LETTERS}")


def unusual_characters(text: Text) -> pl.Expr:
    """All but letters, digits, the plain space and everyday punctuation: `№`, `*`, `²`, emoji."""
    usual = "".join([*_MARKS.values(), *_QUOTES.values(), *_DASHES.values()])
    return _count(text, rf"[^\p{{L}}\p{{M}}\d ()（）…¿¡{usual}]")


def misspellings(text: Text, known: Iterable[str]) -> pl.Expr:
    """Words without digits that are not among `known`, whatever their case."""
    listed = pl.Series(sorted({word.lower() for word in known}), dtype=pl.String).implode()
    unknown = ~pl.element().is_in(listed) & ~pl.element().str.contains(r"\p{N}")
    return _lowercase_words(text).list.eval(unknown).list.sum()


def word_frequencies(text: Text, counts: Mapping[str, float]) -> pl.Expr:
    """For each word in lower case, its entry in `counts`, or 0. Follow with `.list.min()`."""
    listed = dict(sorted(counts.items()))
    found = pl.element().replace_strict(
        pl.Series(list(listed), dtype=pl.String),
        pl.Series(list(map(float, listed.values())), dtype=pl.Float64),
        default=0.0,
    )
    return _lowercase_words(text).list.eval(found)


def _count(text: Text, pattern: str) -> pl.Expr:
    return strings(text).str.count_matches(pattern)


def _has(text: Text, pattern: str) -> pl.Expr:
    return strings(text).str.contains(pattern)


def _count_kind(text: Text, kinds: Mapping[str, str], kind: str | None) -> pl.Expr:
    if kind is None:
        return _count(text, f"[{''.join(kinds.values())}]")
    check_choice(kind, kinds, "kind")
    return _count(text, f"[{kinds[kind]}]")


def _count_whole(text: Text, candidate: str, whole: str) -> pl.Expr:
    """Look-around by other means: take each match with its neighbours, then test it."""
    found = strings(text).str.extract_all(candidate)
    return found.list.eval(pl.element().str.contains(whole)).list.sum()


def _word_in(text: Text, pattern: str) -> pl.Expr:
    # `extract` would track groups, which is ten times slower on the long words of Japanese.
    return strings(text).str.extract_all(pattern).list.first().str.replace_all(f"{_GAP}+", "")


def _surplus(text: Text, opening: str, closing: str) -> pl.Expr:
    difference = _count(text, f"[{opening}]").cast(pl.Int64) - _count(text, f"[{closing}]")
    return difference.abs()


def _lowercase_words(text: Text) -> pl.Expr:
    return strings(text).str.to_lowercase().str.extract_all(_WORD)


_PROFILE: tuple[Callable[[Text], pl.Expr], ...] = (
    *(length, words, unique_words, mean_word_length),
    *(question_marks, has_no_question_mark, ends_with_question_mark, ends_with_full_stop),
    *(ends_with_colon, ends_without_punctuation, punctuation, repeated_punctuation),
    *(ellipses, dotted_ellipses, hyphens_as_dashes, brackets),
    *(unbalanced_brackets, unbalanced_quotes, spaces_before_punctuation),
    *(missing_spaces_after_punctuation, spaces_inside_brackets, double_spaces, has_outer_space),
    *(capitals, capital_share, capitalized_words, words_in_capitals, starts_lowercase),
    *(rare_capitals, yo_letters, digits, numbers, years, initials),
    *(latin_words, mixed_script_words, unusual_characters),
)
