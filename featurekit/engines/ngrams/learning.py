"""Choosing the n-grams to keep, one length after another, from partitions whose tallies merge."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams import tallying
from featurekit.engines.ngrams.arrays import SPACE, Longs, Strings
from featurekit.engines.ngrams.matrix import Found, totals
from featurekit.engines.ngrams.ranking import COUNT, KEY, ROWS, Limits, Ranking, Tallies
from featurekit.engines.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.engines.ngrams.vocabulary import Vocabulary
from featurekit.engines.ngrams.words import Words
from featurekit.engines.partitions import Arrays, Partitions

MERGED_AT_ONCE = 1 << 21
"""About how many rows of the partitions' tallies are in memory together."""


@dataclass(frozen=True)
class Learned:
    vocabulary: Vocabulary
    counts: Longs
    row_counts: Longs
    find: Callable[[], Found] | None = None
    """Gives, once, where its terms are in the rows that it was learned from, without a search."""


def learn(partitions: Partitions, reading: Reading, limits: Limits) -> Learned:
    try:
        words, renumberings = _all_words(partitions, reading)
    except SpacedToken:
        return learn(partitions, reading.spelling_out(), limits)
    if words:
        order = words.in_order()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        renumberings = [ranks[own] for own in renumberings]
    count, ranking = len(renumberings), Ranking(reading, limits)
    samples = partitions.advance(tallying.tally_symbols, renumberings)
    del renumberings
    fates = ranking.extend(_shares(partitions, list(samples)))
    for length in range(2, reading.lengths[1] + 1):
        if not (fates.numbers >= 0).any():
            break
        samples = partitions.advance(partial(tallying.tally_longer, length), repeat(fates, count))
        fates = ranking.extend(_shares(partitions, list(samples)))
    prefixes, symbols, columns, counts, row_counts, places = ranking.kept()
    if words:
        symbols[1:] = order[symbols[1:]]
    vocabulary = Vocabulary(reading, words, prefixes, symbols, columns, len(counts))

    def find() -> Found:
        in_partition = partial(tallying.found, vocabulary.longest.take(places))
        return vocabulary.found(list(partitions.advance(in_partition, repeat(fates, count))))

    return Learned(vocabulary, counts, row_counts, find)


def count_terms(partitions: Partitions, reading: Reading, terms: Sequence[str]) -> Learned:
    """The counts of a vocabulary that is given."""
    vocabulary = Vocabulary.of_terms(reading, Strings.of(terms))
    sums = np.zeros((2, len(terms)), np.int64)
    for own in partitions.start(partial(_totals, vocabulary)):
        sums += own
    return Learned(vocabulary, sums[0], sums[1])


def _totals(vocabulary: Vocabulary, documents: Documents) -> tuple[Arrays, Longs]:
    return (), totals(vocabulary.find(documents))


def _all_words(partitions: Partitions, reading: Reading) -> tuple[Words | None, list[Any]]:
    """The words of all partitions, and the shared number for each number of each partition."""
    words = reading.new_words()
    own_words = partitions.start(partial(tallying.read, reading))
    renumberings = [words.add(own) if words else None for own in own_words]
    if words and reading.lengths[1] > 1:
        codes, starts, _ = words.strings
        # An n-gram's string sorts as its words do only while the space is its least character.
        if words.count > words.stop_count and (codes[starts[words.stop_count] :] < SPACE).any():
            raise SpacedToken
    return words, renumberings


def _shares(partitions: Partitions, samples: list[Longs]) -> Iterator[Tallies]:
    """The tallies of all partitions together, one range of keys after another."""
    step = MERGED_AT_ONCE // tallying.SAMPLED
    cuts = np.sort(np.concatenate([np.zeros(0, np.int64), *samples]))[step::step]
    for bounds in pairwise([0, *cuts.tolist(), np.iinfo(np.int64).max]):
        yield _merged(partitions.advance(tallying.between, repeat(bounds, len(samples))))


def _merged(tallies: Iterable[Tallies]) -> Tallies:
    waiting = list(tallies) or [np.zeros((0, 3), np.int64)]
    while len(waiting) > 1:
        first, second = waiting.pop(0), waiting.pop(0)
        both = np.empty((len(first) + len(second), 3), np.int64)
        waiting.append(both[: _merge(first, second, both)])
    return waiting[0]


@lean_kernel
def _merge(first: Tallies, second: Tallies, both: Tallies) -> int:
    """Sum the tallies of equal keys, and give the count of distinct ones."""
    a = b = filled = np.uint64(0)
    while a < len(first) and b < len(second):
        in_first, in_second = first[a, KEY] <= second[b, KEY], second[b, KEY] <= first[a, KEY]
        both[filled, KEY] = min(first[a, KEY], second[b, KEY])
        both[filled, COUNT] = first[a, COUNT] * in_first + second[b, COUNT] * in_second
        both[filled, ROWS] = first[a, ROWS] * in_first + second[b, ROWS] * in_second
        a, b, filled = a + np.uint64(in_first), b + np.uint64(in_second), filled + np.uint64(1)
    rest = first[a:] if a < len(first) else second[b:]
    for i in range(len(rest)):
        for column in range(3):
            both[np.int64(filled) + i, column] = rest[i, column]
    return np.int64(filled) + len(rest)  # type: ignore[return-value]
