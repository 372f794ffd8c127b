"""The kept n-grams as a tree of prefixes, and where they occur in texts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from featurekit.kernels import kernel
from featurekit.ngrams.arrays import SPACE, Ints, Stream, Strings, Tokens, offsets_of
from featurekit.ngrams.matrix import PIECE, Found
from featurekit.ngrams.pairs import Pairs
from featurekit.ngrams.ranking import Ngrams
from featurekit.ngrams.reading import Documents, Reading, SpacedToken
from featurekit.ngrams.words import Words
from featurekit.threads import on_threads


class Vocabulary:
    """`columns` has the column of each n-gram in `pairs`, or -1 for one that is only a prefix."""

    def __init__(
        self, reading: Reading, words: Words | None, pairs: Pairs, columns: Ints, size: int
    ) -> None:
        self.reading, self.size = reading, size
        self._words, self._pairs, self._columns = words, pairs, columns
        self._longest, self._shorter = np.empty_like(columns), np.full(size, -1, np.int32)
        _link(pairs.prefixes, columns, self._longest, self._shorter)

    @classmethod
    def of_ngrams(cls, reading: Reading, words: Words | None, kept: Ngrams) -> "Vocabulary":
        pairs = Pairs(len(kept.prefixes))
        pairs.add(kept.prefixes[1:], kept.symbols[1:])
        columns = np.cumsum(kept.eligible, dtype=np.int32) * kept.eligible - 1
        return cls(reading, words, pairs, columns, int(np.count_nonzero(kept.eligible)))

    @classmethod
    def of_terms(cls, reading: Reading, terms: Sequence[str]) -> "Vocabulary":
        """Term i is column i. One that the reading cannot give stays empty."""
        words, (shortest, longest) = reading.new_words(), reading.lengths
        if words is None:
            symbols, starts, ends = Strings.of(terms)
        else:
            strings, rows = _split_at_spaces(terms) if longest > 1 else _unsplit(terms)
            symbols, starts, ends = words.add(strings), rows[:-1], rows[1:]
        long_enough = ends - starts >= shortest
        if reading.analyzer == "char_wb" and shortest > 3:
            long_enough |= np.array([len(t) > 2 and t[0] == t[-1] == " " for t in terms])
        possible = np.flatnonzero(long_enough & (ends - starts <= longest))
        pairs, numbers = Pairs(len(terms)), np.zeros(len(terms), np.int32)
        unfinished, at = possible, starts[possible]
        while len(unfinished):
            numbers[unfinished] = pairs.add(numbers[unfinished], symbols[at])
            goes_on = at + 1 < ends[unfinished]
            unfinished, at = unfinished[goes_on], at[goes_on] + 1
        columns = np.full(pairs.count, -1, np.int32)
        columns[numbers[possible]] = possible
        vocabulary = cls(reading, words, pairs, columns, len(terms))
        vocabulary.terms = list(terms)
        return vocabulary

    @cached_property
    def terms(self) -> list[str]:
        """The n-gram of each column."""
        spell, joint = (
            (self._words.strings.to_list().__getitem__, " ") if self._words else (chr, "")
        )
        pairs = zip(
            self._pairs.prefixes[1:].tolist(), self._pairs.symbols[1:].tolist(), strict=True
        )
        spelled = [""]
        for prefix, symbol in pairs:
            spelled.append(f"{spelled[prefix]}{joint}{spell(symbol)}" if prefix else spell(symbol))
        return [spelled[number] for number in np.flatnonzero(self._columns >= 0).tolist()]

    def find(self, documents: Documents) -> Found:
        def find_in_part(part: Documents) -> Stream:
            return self._columns_in(self.reading.stream(part, self._words, adding=False))

        try:
            streams = self.reading.map(find_in_part, self.reading.parts(documents))
        except SpacedToken:
            return self._spelled_out.find(documents)
        return Found(streams, self._shorter, self.reading.lengths)

    def find_in_streams(self, streams: Sequence[Stream]) -> Found:
        """For the rows that it was learned from, which need not be read again."""
        pieces = [piece for stream in streams for piece in stream.pieces(PIECE)]
        return Found(on_threads(self._columns_in, pieces), self._shorter, self.reading.lengths)

    def _columns_in(self, stream: Stream) -> Stream:
        found = self._pairs.longest(stream.values, self.reading.lengths[1], self._longest)
        return Stream(found, stream.rows)

    @cached_property
    def _spelled_out(self) -> "Vocabulary":
        return Vocabulary.of_terms(self.reading.spelling_out(), self.terms)


def _unsplit(terms: Sequence[str]) -> Tokens:
    return Tokens(Strings.of(terms), np.arange(len(terms) + 1))


def _split_at_spaces(terms: Sequence[str]) -> Tokens:
    codes = Strings.of([" ".join([*terms, ""])]).codes
    ends = np.flatnonzero(codes == SPACE)
    term_starts = offsets_of(np.fromiter(map(len, terms), np.int64, len(terms)) + 1)
    starts = np.append(0, ends + 1)[:-1]
    return Tokens(Strings(codes, starts, ends), np.searchsorted(ends, term_starts))


@kernel
def _link(prefixes: Ints, columns: Ints, longest: Ints, shorter: Ints) -> None:
    """For each n-gram, the longest column that it starts with; for each column, the next one."""
    longest[0] = -1
    for number in range(1, len(prefixes)):
        longest[number] = longest[prefixes[number]]
        if columns[number] >= 0:
            shorter[columns[number]] = longest[number]
            longest[number] = columns[number]
