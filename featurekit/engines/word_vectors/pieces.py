"""Rules that look for the words inside a word. Each gives the words found, or none."""

import regex

from featurekit.engines.word_vectors.forms import rounded
from featurekit.engines.word_vectors.lexicon import COMMON, Lexicon

_PART = regex.compile(r"\p{Lu}{2,}s\b|\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|[\p{L}\p{M}]+|\d+")
_PREFIX = regex.compile(
    "anti|astro|auto|bio|counter|crypto|cyber|de|dis|eco|electro|geo|hydro|hyper|hypo|im|in(?:ter|"
    "tra)?|macro|mega|meta|micro|mis|mono|multi|nano|neo|neuro|non|over|photo|poly|post|pre|pseudo|"
    "psycho|re|semi|sub|super|tele|thermo|trans|ultra|un(?:der)?"
)
_SUFFIX = regex.compile(
    "(?:able|al|ation|ed|er|ery|est|ful|i?an|ic|ify|ing|ish|ism|ist|ity|i[sz](?:ation|ed?|ing)|less|"
    "ly|ment|ness|ous|ship|y)s?"
)
_RAREST_HALF = {1: 0, 2: 100, 3: 5_000, 4: 30_000}
"""By its length, how common half of a compound must be: most short strings are some rare word."""
_RAREST_BASE = {3: 10_000, 4: 20_000, 5: 50_000}
_RAREST_ROOT = {5: 10_000, 6: 30_000}


def parts(word: str, lexicon: Lexicon) -> list[str]:
    """Cut at symbols, digits and inner capitals: "GitHub", "50mg", "well-read"."""
    found = _PART.findall(word)
    scraps = sum(part.isalpha() and len(part) < 3 for part in found)
    if len(found) < 2 or scraps > 2:
        return []
    known = [lexicon.first([part]) or rounded(part, lexicon) for part in found]
    return [match for (match,) in known] if all(known) else []


def prefixed(word: str, lexicon: Lexicon) -> list[str]:
    """An English prefix and a word: "unfollow", "cryptocurrency"."""
    prefix = _PREFIX.match(word.lower())
    if prefix and len(rest := word.lower()[prefix.end() :]) > 4 and rest in lexicon.common:
        return lexicon.every([prefix[0], rest])
    return []


def suffixed(word: str, lexicon: Lexicon) -> list[str]:
    """The word before an English suffix: "jawless", "laggy", "Tamilians"."""
    lowercase, shortest = word.lower(), 4 if word.islower() else 5
    cuts = range(len(word) - 1, shortest - 1, -1)
    bases = (lowercase[:at] for at in cuts if _SUFFIX.fullmatch(lowercase, at))
    spellings = (
        spelling
        for base in bases
        for spelling in (
            f"{base}e",
            base,
            regex.sub(r"(.)\1$", r"\1", base),
            regex.sub("i$", "y", base),
        )
    )
    return lexicon.first(
        base for base in spellings if lexicon.rank(base) < _RAREST_BASE.get(len(base), COMMON)
    )


def compound(word: str, lexicon: Lexicon) -> list[str]:
    """Two words run together, the most common pair: "blockchain", "whatis"."""

    def is_half(half: str, other: str) -> bool:
        is_common = lexicon.rank(half) < _RAREST_HALF.get(len(half), COMMON)
        return is_common and (len(half) > 3 or lexicon.rank(other) < 20_000)

    if len(word) < (9 if word.isupper() else 6):
        return []
    cuts = [(word.lower()[:at], word.lower()[at:]) for at in range(1, len(word))]
    pairs = [(a, b) for a, b in cuts if is_half(a, b) and is_half(b, a)]
    pairs.sort(key=lambda pair: (lexicon.rank(pair[0]) + 1) * (lexicon.rank(pair[1]) + 1))
    return lexicon.every(pairs[0]) if pairs else []


def root(word: str, lexicon: Lexicon) -> list[str]:
    """A long word that is most of this one, at either end: "Asgardians", "dysregulation"."""
    lowercase = word.lower()
    shortest = max(5 if word.islower() else 6, (len(word) + 1) // 2)
    lengths = range(len(word) - 2, shortest - 1, -1)
    ends = (end for n in lengths for end in (lowercase[:n], lowercase[-n:]))
    return lexicon.first(
        end for end in ends if lexicon.rank(end) < _RAREST_ROOT.get(len(end), COMMON)
    )
