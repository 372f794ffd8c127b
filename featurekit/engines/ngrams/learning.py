"""Choosing the n-grams to keep, one length after another, from partitions whose counts merge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import BREAK, SPACE, Ints, Longs, Strings, with_room
from featurekit.engines.ngrams.matrix import totals
from featurekit.engines.ngrams.pairs import Pairs
from featurekit.engines.ngrams.ranking import (
    OUTRANKED,
    TOO_RARE,
    Limits,
    Ngrams,
    joined,
    least_score,
)
from featurekit.engines.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.engines.ngrams.vocabulary import Vocabulary
from featurekit.engines.ngrams.words import Words
from featurekit.engines.partitions import Arrays, Partitions


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    counts: Longs
    row_counts: Longs


class _Counts(NamedTuple):
    prefixes: Ints
    symbols: Ints
    counts: Ints
    row_counts: Ints


def learn(partitions: Partitions, reading: Reading, limits: Limits) -> Learned:
    try:
        words, renumberings = _all_words(partitions, reading)
    except SpacedToken:
        return learn(partitions, reading.spelling_out(), limits)
    kept, ranks = Ngrams.empty(), None
    for length in range(1, reading.lengths[1] + 1):
        counted = partitions.advance(partial(_count, length), renumberings)
        longer, numbers = _merged(counted, is_last=length == reading.lengths[1])
        frequent = longer.row_counts >= max(1, limits.fewest_rows)
        longer.eligible[:] = frequent & (longer.row_counts <= limits.most_rows)
        if length < reading.lengths[0]:
            longer.eligible[:] &= reading.analyzer == "char_wb" and _whole_words(kept, longer)
        least = least_score(kept, longer, limits)
        chosen = np.flatnonzero(frequent & (longer.scores(limits) >= least))
        if not len(chosen):
            break
        symbols = longer.symbols[chosen]
        if words:
            ranks = words.ranks(symbols) if ranks is None else ranks
            symbols = ranks[symbols]
        chosen = chosen[np.argsort(longer.prefixes[chosen].astype(np.int64) << 32 | symbols)]
        kept, fates = joined(kept, longer, chosen, least, limits)
        renumberings = (fates[own] for own in numbers)
    vocabulary = Vocabulary.of_ngrams(reading, words, kept)
    return Learned(vocabulary, kept.counts[kept.eligible], kept.row_counts[kept.eligible])


def count_terms(partitions: Partitions, reading: Reading, terms: Sequence[str]) -> Learned:
    """The counts of a vocabulary that is given."""
    vocabulary, sums = (
        Vocabulary.of_terms(reading, Strings.of(terms)),
        np.zeros((2, len(terms)), np.int64),
    )
    for own in partitions.start(partial(_totals, vocabulary)):
        sums += own
    return Learned(vocabulary, *sums)


def _totals(vocabulary: Vocabulary, documents: Documents) -> tuple[Arrays, Longs]:
    return (), totals(vocabulary.find(documents))


def _all_words(partitions: Partitions, reading: Reading) -> tuple[Words | None, Iterable[Any]]:
    """The words of all partitions, and the shared number for each number of each partition."""
    words = reading.new_words()
    own_words = partitions.start(partial(_symbols, reading))
    renumberings = [words.add(own) if words else None for own in own_words]
    if words and reading.lengths[1] > 1:
        codes, starts, _ = words.strings
        # An n-gram's string sorts as its words do only while the space is its least character.
        if words.count > words.stop_count and (codes[starts[words.stop_count] :] < SPACE).any():
            raise SpacedToken
    return words, renumberings


def _merged(counted: Iterable[_Counts], is_last: bool) -> tuple[Ngrams, Sequence[Ints]]:
    pairs, numbers = Pairs(), []
    counts, row_counts = np.zeros(1, np.int64), np.zeros(1, np.int64)
    for own in counted:
        shared = pairs.add(own.prefixes, own.symbols)
        shared[0] = 0
        counts, row_counts = with_room(counts, pairs.count), with_room(row_counts, pairs.count)
        _add(shared, own.counts, counts)
        _add(shared, own.row_counts, row_counts)
        numbers += [] if is_last else [shared]
    size = pairs.count
    eligible = np.empty(size, bool)
    return Ngrams(
        pairs.prefixes, pairs.symbols, counts[:size], row_counts[:size], eligible
    ), numbers


def _whole_words(kept: Ngrams, longer: Ngrams) -> NDArray[np.bool_]:
    """Which begin and end with a space. char_wb keeps a word that is too short for any n-gram."""
    firsts = np.flatnonzero(kept.prefixes == 0)
    first = kept.symbols[firsts[np.searchsorted(firsts, longer.prefixes, "right") - 1]]
    return np.asarray((first == SPACE) & (longer.symbols == SPACE))


def _symbols(reading: Reading, documents: Documents) -> tuple[Arrays, Strings | None]:
    words = reading.new_words()
    return tuple(reading.stream(documents, words, adding=True)), words.strings if words else None


def _count(length: int, state: Arrays, renumbering: Ints | None) -> tuple[Arrays, _Counts]:
    """Count the n-grams of one length that the fates of the shorter ones leave possible.

    The state is the symbols, their rows, and the partition's own number for the n-gram at each.
    """
    symbols, rows = state[:2]
    # The negative values, which stand for no number, index the end and so stay as they are.
    lookup = np.append(renumbering if renumbering is not None else [], [TOO_RARE, OUTRANKED])
    if length == 1:
        symbols = symbols if renumbering is None else lookup.astype(np.int32)[symbols]
        prefixes = np.minimum(symbols, 0)
    else:
        prefixes = np.empty(max(0, len(state[2]) - 1), np.int32)
        _possible_prefixes(state[2], lookup.astype(np.int32), prefixes)
    pairs = Pairs()
    numbers = pairs.add(prefixes, symbols[length - 1 :], out=prefixes)
    tallies = np.zeros((pairs.count - BREAK, 3), np.int32)
    _tally(numbers, rows, tallies)
    counts, row_counts = tallies[-BREAK:, 0].copy(), tallies[-BREAK:, 1].copy()
    return (symbols, rows, numbers), _Counts(pairs.prefixes, pairs.symbols, counts, row_counts)


@lean_kernel
def _possible_prefixes(numbers: Ints, fates: Ints, prefixes: Ints) -> None:
    """The fate of the n-gram at each place, unless the next one, which is its suffix, is rare."""
    fate = fates[numbers[0]] if len(numbers) else np.int32(TOO_RARE)
    for i in range(len(prefixes)):
        following = fates[numbers[i + 1]]
        prefixes[i] = following if following == TOO_RARE else fate
        fate = following


@lean_kernel
def _tally(numbers: Ints, rows: Longs, tallies: Ints) -> None:
    """`tallies[number - BREAK]` is: how often it occurs, in how many rows, and the last of them."""
    for row in range(1, len(rows)):
        for number in numbers[rows[row - 1] : rows[row]]:
            at = np.uint32(number - BREAK)
            tallies[at, 0] += 1
            tallies[at, 1] += tallies[at, 2] != row
            tallies[at, 2] = row


@lean_kernel
def _add(places: Ints, values: Ints, sums: Longs) -> None:
    for i in range(len(places)):
        sums[np.uint32(places[i])] += values[i]
