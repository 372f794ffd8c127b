"""How a long text is built: its sentences, its paragraphs, and how hard it is to read."""

import polars as pl

from featurekit.text.column import Text, strings

_WORD = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}'’]*"
# From a letter or digit to a closing mark. A full stop inside a word or a number closes nothing.
_SENTENCE = r"[\p{L}\p{N}](?:[^.!?…。！？؟।\n]|\.[\p{Ll}\p{N}])*"
_PARAGRAPH = r"\S[^\n]*"
_VOWELS = "(?i)[aeiouyà-æè-ïò-öø-ýāēīōūăąęěıőůűаеёиоуыэюяіїєαεηιουωάέήίόύώ]+"


def readability(text: Text, prefix: str = "") -> list[pl.Expr]:
    """Counts for long texts, as named Float32 columns without nulls or NaN.

    A paragraph is a line that is not blank, a syllable a run of vowels, and a long word one of
    seven letters or more. `reading_ease` is Flesch's formula, and `lix` Björnsson's.
    """
    filled = strings(text).fill_null("")
    words, sentences, paragraphs, syllables, long_words = (
        filled.str.count_matches(pattern)
        for pattern in (_WORD, _SENTENCE, _PARAGRAPH, _VOWELS, r"\p{L}{7,}")
    )
    lengths = filled.str.extract_all(_SENTENCE).list.eval(pl.element().str.count_matches(_WORD))
    distinct = filled.str.to_lowercase().str.extract_all(_WORD).list.n_unique()
    per_sentence, per_word = words / sentences.clip(1), syllables / words.clip(1)
    signals = {
        "sentences": sentences,
        "paragraphs": paragraphs,
        "log_words": words.log1p(),
        "words_per_sentence": per_sentence,
        "longest_sentence": lengths.list.max().fill_null(0),
        "sentence_spread": lengths.list.std(0).fill_null(0),
        "sentences_per_paragraph": sentences / paragraphs.clip(1),
        "syllables_per_word": per_word,
        "long_word_share": long_words / words.clip(1),
        "word_variety": distinct / words.clip(1).sqrt(),
        "reading_ease": 206.835 - 1.015 * per_sentence - 84.6 * per_word,
        "lix": per_sentence + 100 * long_words / words.clip(1),
    }
    return [signal.cast(pl.Float32).alias(prefix + name) for name, signal in signals.items()]
