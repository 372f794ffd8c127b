"""Code points into character symbols, or into words. Python itself says what each character is."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import BREAK, SPACE, Ints, Longs, Stream, Strings, Tokens
from featurekit.engines.ngrams.patterns import WordPattern
from featurekit.engines.ngrams.words import Words

# A mark is a code point, in lower case if that was asked for, below these flags.
_CODE = (1 << 21) - 1
_KNOWN, _BLANK, _FIRST, _REST, _SINGLE = (1 << bit for bit in range(21, 26))
_NOT_BLANK = WordPattern(r"\S", r"\S", 1)

NOT_LOWERED_ALONE = ("Σ", "İ")
"""The lower case of one depends on its neighbours, and that of the other is two characters."""


def character_stream(texts: Strings, lowercase: bool) -> Stream:
    marks = _marks(texts.codes, lowercase, None)
    rows = np.zeros(len(texts.ends) + 1, np.int64)
    symbols = np.empty(len(marks) + len(rows), np.int32)
    _characters(marks, texts.ends, symbols, rows)
    return Stream.of_rows(symbols[: rows[-1]], rows)


def padded_words(texts: Strings, lowercase: bool) -> Stream:
    """A run for each distinct word, since its n-grams are the same wherever it occurs."""
    tokens, words = words_in(texts, lowercase, _NOT_BLANK), Words()
    runs = words.add(tokens.strings)
    codes, _, ends = words.strings
    symbols, starts = (
        np.empty(len(codes) + 3 * len(ends), np.int32),
        np.zeros(len(ends) + 1, np.int64),
    )
    _pad(codes, ends, symbols, starts)
    return Stream(symbols, starts, runs, tokens.rows)


def words_in(texts: Strings, lowercase: bool, pattern: WordPattern) -> Tokens:
    marks = _marks(texts.codes, lowercase, pattern)
    rows = np.zeros(len(texts.ends) + 1, np.int64)
    starts, ends = np.empty(len(marks), np.int64), np.empty(len(marks), np.int64)
    _word_spans(marks, texts.ends, pattern.shortest, starts, ends, rows)
    return Tokens(Strings(marks, starts[: rows[-1]], ends[: rows[-1]]), rows)


def _marks(codes: Ints, lowercase: bool, pattern: WordPattern | None) -> Ints:
    table, marks = _table(lowercase, pattern), np.empty_like(codes)
    while not _look_up(codes, table, marks):
        for code in np.flatnonzero(np.bincount(codes[marks == 0])).tolist():
            table[code] = _mark(chr(code).lower() if lowercase else chr(code), pattern)
    return marks


@lru_cache(maxsize=16)
def _table(lowercase: bool, pattern: WordPattern | None) -> Ints:
    """The mark of each code point, filled in as they are met."""
    return np.zeros(0x110000, np.int32)


def _mark(character: str, pattern: WordPattern | None) -> int:
    mark = ord(character) | _KNOWN | _BLANK * character.isspace()
    if pattern:
        kinds = {_FIRST: pattern.first, _REST: pattern.rest, _SINGLE: pattern.single}
        mark |= sum(flag for flag, kind in kinds.items() if kind and re.match(kind, character))
        if pattern.keeps_marks and unicodedata.category(character).startswith("M"):
            mark |= _REST
    return mark


@lean_kernel
def _look_up(codes: Ints, table: Ints, marks: Ints) -> bool:
    """Fill `marks`, and say whether the table knew every code."""
    known = _KNOWN
    for i in range(len(codes)):
        marks[i] = table[np.uint32(codes[i])]
        known &= marks[i]
    return known != 0


@lean_kernel
def _characters(marks: Ints, ends: Longs, symbols: Ints, rows: Longs) -> None:
    """Each text's characters and a break. Two or more blanks become one space."""
    start = filled = 0
    for row in range(len(ends)):
        before = 0
        for mark in marks[start : ends[row]]:
            if mark & before & _BLANK:
                symbols[filled - 1] = SPACE
            else:
                symbols[np.uint64(filled)] = mark & _CODE
                filled += 1
            before = mark
        symbols[filled] = BREAK
        filled += 1
        start, rows[row + 1] = ends[row], filled


@lean_kernel
def _pad(codes: Ints, ends: Longs, symbols: Ints, starts: Longs) -> None:
    """Each of the words, which lie end to end, between two spaces and before a break."""
    start = 0
    for word, end in enumerate(ends):
        shift = 3 * word + 1
        for at in range(start, end):
            symbols[np.uint64(at + shift)] = codes[np.uint64(at)]
        symbols[start + shift - 1] = symbols[end + shift] = SPACE
        symbols[end + shift + 1] = BREAK
        start, starts[word + 1] = end, end + shift + 2


@lean_kernel
def _word_spans(
    marks: Ints, text_ends: Longs, shortest: int, starts: Longs, ends: Longs, rows: Longs
) -> None:
    """Find where each word starts and ends, then leave bare code points in `marks`."""
    at = found = 0
    for row in range(len(text_ends)):
        end = text_ends[row]
        while at < end:
            mark, stop = marks[np.uint64(at)], at + 1
            is_word = False
            if mark & _FIRST:
                while stop < end and marks[np.uint64(stop)] & _REST:
                    stop += 1
                is_word = stop - at >= shortest
            stop = stop if is_word else at + 1
            starts[np.uint64(found)], ends[np.uint64(found)] = at, stop
            found += is_word or mark & _SINGLE != 0
            at = stop
        rows[row + 1] = found
    for i in range(len(marks)):
        marks[i] &= _CODE
