"""The kept n-grams as a tree of prefixes, and where they occur in texts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import SPACE, Ints, Longs, Stream, Strings, Tokens, offsets_of
from featurekit.engines.ngrams.matrix import PIECE, Found
from featurekit.engines.ngrams.pairs import Pairs
from featurekit.engines.ngrams.ranking import Ngrams
from featurekit.engines.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.engines.ngrams.words import Words
from featurekit.engines.threads import on_threads


class Vocabulary:
    """`columns` has the column of each n-gram in `pairs`, or -1 for one that is only a prefix."""

    def __init__(
        self, reading: Reading, words: Words | None, pairs: Pairs, columns: Ints, size: int
    ) -> None:
        self.reading, self.size = reading, size
        self._words, self._pairs, self._columns = words, pairs, columns
        self._longest, self._shorter = np.empty_like(columns), np.full(size, -1, np.int32)
        self._chains = np.ones(size, np.int32)
        _link(pairs.prefixes, columns, self._longest, self._shorter, self._chains)

    @classmethod
    def of_ngrams(cls, reading: Reading, words: Words | None, kept: Ngrams) -> "Vocabulary":
        pairs = Pairs(len(kept.prefixes))
        pairs.add(kept.prefixes[1:], kept.symbols[1:])
        columns = np.cumsum(kept.eligible, dtype=np.int32) * kept.eligible - 1
        return cls(reading, words, pairs, columns, int(np.count_nonzero(kept.eligible)))

    @classmethod
    def of_terms(cls, reading: Reading, terms: Strings) -> "Vocabulary":
        """Term i is column i. One that the reading cannot give stays empty."""
        words, (shortest, longest), size = reading.new_words(), reading.lengths, len(terms.starts)
        symbols, starts, ends = terms
        if words:
            strings, rows = _split_at_spaces(terms) if longest > 1 else (terms, np.arange(size + 1))
            symbols, starts, ends = words.add(strings), rows[:-1], rows[1:]
        long_enough = ends - starts >= shortest
        if reading.analyzer == "char_wb" and shortest > 3:
            long_enough |= np.array([len(t) > 2 and t[0] == t[-1] == " " for t in terms.to_list()])
        possible = np.flatnonzero(long_enough & (ends - starts <= longest))
        pairs, numbers = Pairs(size), np.zeros(size, np.int32)
        unfinished, at = possible, starts[possible]
        while len(unfinished):
            numbers[unfinished] = pairs.add(numbers[unfinished], symbols[at])
            goes_on = at + 1 < ends[unfinished]
            unfinished, at = unfinished[goes_on], at[goes_on] + 1
        columns = np.full(pairs.count, -1, np.int32)
        columns[numbers[possible]] = possible
        vocabulary = cls(reading, words, pairs, columns, size)
        vocabulary.terms = terms
        return vocabulary

    @cached_property
    def terms(self) -> Strings:
        """The n-gram of each column."""
        prefixes, symbols = self._pairs.prefixes, self._pairs.symbols.clip(0)
        lasts = Strings(symbols, np.arange(len(symbols)), np.arange(1, len(symbols) + 1))
        if self._words:
            codes, starts, ends = self._words.strings
            lasts = Strings(codes, starts[symbols], ends[symbols])
        lengths, numbers = lasts.lengths, np.flatnonzero(self._columns >= 0)
        _add_prefixes(prefixes, bool(self._words), lengths)
        offsets = offsets_of(lengths[numbers])
        spelled = np.full(offsets[-1], SPACE, np.int32)
        _spell(numbers, prefixes, lengths, lasts.codes, lasts.starts, lasts.ends, offsets, spelled)
        return Strings(spelled, offsets[:-1], offsets[1:])

    def find(self, documents: Documents) -> Found:
        def find_in_part(part: Documents) -> Stream:
            return self._columns_in(self.reading.stream(part, self._words, adding=False))

        try:
            streams = self.reading.map(find_in_part, self.reading.parts(documents))
        except SpacedToken:
            return self._spelled_out.find(documents)
        return Found(streams, self._shorter, self._chains)

    def find_in_streams(self, streams: Sequence[Stream]) -> Found:
        """For the rows that it was learned from, which need not be read again."""
        pieces = [piece for stream in streams for piece in stream.pieces(PIECE)]
        return Found(on_threads(self._columns_in, pieces), self._shorter, self._chains)

    def _columns_in(self, stream: Stream) -> Stream:
        found = self._pairs.longest(stream.values, self.reading.lengths[1], self._longest)
        return Stream(found, stream.rows)

    @cached_property
    def _spelled_out(self) -> "Vocabulary":
        return Vocabulary.of_terms(self.reading.spelling_out(), self.terms)


def _split_at_spaces(terms: Strings) -> Tokens:
    """For terms that lie end to end."""
    codes = np.insert(terms.codes, terms.ends, SPACE)
    ends = np.flatnonzero(codes == SPACE)
    words = Strings(codes, np.append(0, ends + 1)[:-1], ends)
    return Tokens(words, np.searchsorted(ends, offsets_of(terms.lengths + 1)))


@lean_kernel
def _add_prefixes(prefixes: Ints, spaced: bool, lengths: Longs) -> None:
    """From the length of each n-gram's last symbol to that of all of it."""
    for number in range(1, len(prefixes)):
        if prefixes[number]:
            lengths[number] += lengths[prefixes[number]] + spaced


@lean_kernel
def _spell(
    numbers: Longs,
    prefixes: Ints,
    lengths: Longs,
    codes: Ints,
    starts: Longs,
    ends: Longs,
    offsets: Longs,
    spelled: Ints,
) -> None:
    """Write each n-gram at its offset, from its last symbol back, leaving the gaps alone."""
    for column in range(len(numbers)):
        number = numbers[column]
        while number:
            shift = offsets[column] + lengths[number] - ends[number]
            for k in range(starts[number], ends[number]):
                spelled[k + shift] = codes[k]
            number = prefixes[number]


@lean_kernel
def _link(prefixes: Ints, columns: Ints, longest: Ints, shorter: Ints, chains: Ints) -> None:
    """For each n-gram, the longest column that it starts with; for each column, the next one."""
    longest[0] = -1
    for number in range(1, len(prefixes)):
        longest[number] = longest[prefixes[number]]
        if columns[number] >= 0:
            shorter[columns[number]] = longest[number]
            chains[columns[number]] += chains[longest[number]] if longest[number] >= 0 else 0
            longest[number] = columns[number]
