"""The kept n-grams as a tree of prefixes, and where they occur in texts."""

from functools import cached_property

import numpy as np

from featurekit.engines.kernels import lean_kernel
from featurekit.engines.ngrams.arrays import SPACE, Ints, Longs, Stream, Strings, Tokens, offsets_of
from featurekit.engines.ngrams.matrix import Found
from featurekit.engines.ngrams.pairs import Pairs
from featurekit.engines.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.engines.ngrams.words import Words


class Vocabulary:
    """N-gram i is n-gram `prefixes[i]` and then `symbols[i]`. 0 is the empty one.

    `columns` has the column of each, or -1 for one that is only a prefix.
    """

    def __init__(
        self,
        reading: Reading,
        words: Words | None,
        prefixes: Ints,
        symbols: Ints,
        columns: Ints,
        size: int,
    ) -> None:
        self.reading, self.size, self._words = reading, size, words
        self._prefixes, self._symbols, self._columns = prefixes, symbols, columns
        self.longest, self._shorter = np.empty_like(columns), np.full(size, -1, np.int32)
        self._chains = np.ones(size, np.int32)
        _link(prefixes, columns, self.longest, self._shorter, self._chains)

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
        vocabulary = cls(reading, words, pairs.prefixes, pairs.symbols, columns, size)
        vocabulary.terms, vocabulary._pairs = terms, pairs
        return vocabulary

    @cached_property
    def terms(self) -> Strings:
        """The n-gram of each column."""
        prefixes, symbols = self._prefixes, self._symbols.clip(0)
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
        reading, pairs = self.reading, self._pairs

        def find_in_part(part: Documents) -> Stream:
            stream = reading.stream(part, self._words, adding=False)
            return Stream(pairs.longest(stream[0], reading.lengths[1], self.longest), *stream[1:])

        try:
            return self.found(reading.map(find_in_part, reading.parts(documents)))
        except SpacedToken:
            return self._spelled_out.find(documents)

    def found(self, streams: list[Stream]) -> Found:
        """For streams that have the `longest` column at each place."""
        return Found(streams, self._shorter, self._chains)

    @cached_property
    def _pairs(self) -> Pairs:
        pairs = Pairs(len(self._prefixes))
        pairs.add(self._prefixes[1:], self._symbols[1:])
        return pairs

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
