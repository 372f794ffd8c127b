"""Rules that take a word for a misspelling. Each gives the word found, or none."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from featurekit.engines.word_vectors.lexicon import COMMON, Lexicon
from featurekit.engines.word_vectors.speller import edits_within

_RAREST = {4: 500, 5: 5_000, 6: 20_000, 7: 60_000}
"""By the evidence for it, how common a correction must be. A short word has chance neighbours."""
_ALIKE = str.maketrans("zkq", "scc", "aeiouyh")


def likely_slip(word: str, lexicon: Lexicon) -> list[str]:
    """One edit away, unless the word is more likely a name, an acronym or a rare word."""
    typed = word.lower()
    if len(word) < 3 or not word.isalpha():
        return []

    def is_mild(meant: str) -> bool:
        return _squeezed(meant) == _squeezed(typed) or sorted(meant) == sorted(typed)

    def is_likely(meant: str) -> bool:
        is_everyday = lexicon.uses.get(meant, 0) >= 20 * lexicon.uses[typed]
        if is_everyday and word == typed and _sound(meant) == _sound(typed):
            return True
        doubts = (word != typed) + 2 * word.isupper() + 2 * (meant[0] != typed[0])
        evidence = len(typed) + is_mild(meant) + (len(meant) > len(typed)) - doubts
        is_rarer = lexicon.uses[typed] <= max(3, lexicon.uses.get(meant, 0))
        return evidence > 3 and is_rarer and lexicon.rank(meant) < _RAREST.get(evidence, COMMON)

    likely = filter(is_likely, lexicon.speller.candidates(typed))
    return lexicon.first(sorted(likely, key=is_mild, reverse=True))


def same_sound(words: Sequence[str], lexicon: Lexicon) -> Iterator[list[str]]:
    """For a long word, a few edits that leave its consonants as they sound: "neccesary"."""
    by_sound = defaultdict(list)
    for word in lexicon.common:
        if len(word) > 6 and lexicon.rank(word) < 50_000:
            by_sound[_sound(word)].append(word)
    for word in words:
        is_long = word.isalpha() and len(word) > (6 if word.islower() else 9)
        most = 2 if len(word) < 10 else 3
        alike = by_sound.get(_sound(word.lower()), []) if is_long else []
        yield lexicon.first(meant for meant in alike if edits_within(word.lower(), meant, most))


def nearest(word: str, lexicon: Lexicon) -> list[str]:
    """The most common word one edit away, with no further doubt."""
    return lexicon.first(lexicon.speller.candidates(word.lower())) if word.isalpha() else []


def _squeezed(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _sound(word: str) -> str:
    return _squeezed(word[0] + word[1:].replace("ph", "f").translate(_ALIKE))
