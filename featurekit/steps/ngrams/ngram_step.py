"""What the steps that count n-grams share: how texts are read, and which n-grams are kept."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import Fitted, Input, State, Step
from featurekit.core.values import Matrix, as_matrix
from featurekit.errors import FeaturekitError, quoted
from featurekit.steps.groups.groups import numbered

if TYPE_CHECKING:
    from featurekit.engines.ngrams.matrix import Weights
    from featurekit.engines.ngrams.reading import Reading
    from featurekit.engines.ngrams.vocabulary import Vocabulary

LONGEST_NGRAM = 100


class NgramStep(Step):
    """Parameters have scikit-learn's names and meanings. `text` may also hold lists of tokens.

    Several columns share one vocabulary, and stand side by side. `of` gives one of them alone.
    """

    text: Input
    _: KW_ONLY
    analyzer: str | Callable[[Any], Iterable[str]] = "word"
    ngram_range: tuple[int, int] = (1, 1)
    lowercase: bool = True
    strip_accents: str | Callable[[str], str] | None = None
    preprocessor: Callable[[str], str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    token_pattern: str | None = None
    stop_words: str | Collection[str] | None = None
    binary: bool = False

    def __post_init__(self) -> None:
        analyzers = self.analyzer in ("word", "char", "char_wb") or callable(self.analyzer)
        self._expect("analyzer", analyzers, '"word", "char", "char_wb" or a function')
        lengths = list(self.ngram_range) if isinstance(self.ngram_range, Sequence) else []
        whole = len(lengths) == 2 and all(isinstance(length, Integral) for length in lengths)
        valid = whole and 1 <= lengths[0] <= lengths[1] <= LONGEST_NGRAM
        self._expect("ngram_range", valid, f"(shortest, longest), from 1 to {LONGEST_NGRAM}")
        object.__setattr__(self, "ngram_range", tuple(map(int, lengths)))
        accents = self.strip_accents in (None, "ascii", "unicode") or callable(self.strip_accents)
        self._expect("strip_accents", accents, '"ascii", "unicode", a function or None')
        self._expect_flags("lowercase", "binary")
        for name in ("preprocessor", "tokenizer"):
            self._expect(
                name, getattr(self, name) is None or callable(getattr(self, name)), "a function"
            )
        for name in ("tokenizer", "token_pattern", "stop_words"):
            unused = self.analyzer != "word" and getattr(self, name) is not None
            self._expect(name, not unused, 'None, since only analyzer="word" uses it')
        if self.token_pattern is not None:
            self._expect("token_pattern", _groups_in(self.token_pattern) in (0, 1), _PATTERN)
        if not (
            self.stop_words is None
            or (isinstance(self.stop_words, str) and self.stop_words == "english")
        ):
            words = self._strings("stop_words", '"english" or a list of words')
            object.__setattr__(self, "stop_words", frozenset(words))

    def reading(self) -> Reading:
        from featurekit.engines.ngrams.reading import Reading

        stop_words = self.stop_words or ()
        if stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        return Reading(
            self.analyzer,
            self.ngram_range,
            self.lowercase,
            self.strip_accents,
            self.preprocessor,
            self.tokenizer,
            self.token_pattern,
            frozenset(stop_words),
        )

    def of(self, text: Input) -> Self:
        """The same columns for one text, such as one side of a pair."""
        return replace(self, text=text)

    def documents(self, rows: Rows) -> pl.Series:
        """The texts of one column after another."""
        columns = list(map(self._documents, rows.columns("text")))
        return columns[0] if len(columns) == 1 else pl.concat(columns)

    def side_by_side(self, rows: Rows, counted: Callable[[pl.Series], Matrix]) -> Matrix:
        return as_matrix([("", counted(self._documents(each))) for each in rows.columns("text")])

    @property
    def text_count(self) -> int:
        return len(self.text) if isinstance(self.text, list | tuple) else 1

    def _documents(self, column: pl.Series) -> pl.Series:
        if column.dtype == pl.Struct:
            raise FeaturekitError(f'"text" must hold text, but it holds {column.dtype}.')
        if not isinstance(column.dtype, pl.List | pl.Array):
            return column.cast(pl.String)
        if self.analyzer in ("char", "char_wb"):
            raise FeaturekitError(f"analyzer={quoted(self.analyzer)} needs text, not token lists.")
        return column.cast(pl.List(pl.String))

    def _expect(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            given = repr(getattr(self, name))[:80]
            message = f"{type(self).__name__}: {name} must be {expected}, but it is {given}."
            raise FeaturekitError(message, self.site)

    def _expect_flags(self, *names: str) -> None:
        for name in names:
            self._expect(name, isinstance(getattr(self, name), bool | np.bool_), "True or False")

    def _strings(self, name: str, expected: str) -> list[str]:
        given = getattr(self, name)
        self._expect(name, isinstance(given, Iterable) and not isinstance(given, str), expected)
        items = list(given)
        self._expect(name, all(isinstance(item, str) for item in items), expected)
        return list(map(str, items))


class VocabularyStep(NgramStep):
    """A column for each kept n-gram. Its state "vocabulary" is a table of them, in that order.

    shared: a step whose vocabulary this one takes, and does not learn its own. `of` sets it.
    """

    _: KW_ONLY
    min_df: int | float = 1
    max_df: int | float = 1.0
    max_features: int | None = None
    vocabulary: Iterable[str] | Mapping[str, int] | None = None
    shared: Fitted | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("min_df", "max_df"):
            value = getattr(self, name)
            valid = isinstance(value, Real) and (
                int(value) >= 1 if isinstance(value, Integral) else 0 <= float(value) <= 1
            )
            self._expect(name, valid, "a count of rows from 1, or a share from 0.0 to 1.0")
        limit = self.max_features
        self._expect(
            "max_features",
            limit is None or (isinstance(limit, Integral) and limit >= 1),
            "a whole number from 1, or None",
        )
        if self.vocabulary is not None:
            object.__setattr__(self, "vocabulary", self._terms_in_order())

    def of(self, text: Input) -> Self:
        return replace(self, text=text, shared=self)

    def fit(self, rows: Rows) -> State:
        if self.shared is not None:
            return dict(rows.state("shared"))
        return self.learned(self._counted(rows), len(rows) * self.text_count)

    def learned(self, terms: pl.DataFrame, texts: int) -> State:
        """The state, given each term's counts among so many texts."""
        raise NotImplementedError

    def weights(self, state: State) -> Weights:
        raise NotImplementedError

    def _counted(self, rows: Rows) -> pl.DataFrame:
        """Each kept term, with how often it occurs, and in how many rows."""
        from featurekit.engines.ngrams.learning import count_terms, learn
        from featurekit.engines.ngrams.ranking import Limits

        reading = self.reading()
        partitions = rows.partitions(self.documents, threaded=not reading.calls_users_code)
        if self.vocabulary is not None:
            learned = count_terms(partitions, reading, list(self.vocabulary))
        else:
            limits = Limits.of(
                len(rows) * self.text_count,
                self.min_df,
                self.max_df,
                self.max_features,
                self.binary,
            )
            learned = learn(partitions, reading, limits)
        if not learned.vocabulary.size:
            raise FeaturekitError(
                f"the vocabulary is empty: no n-gram is left of the {len(rows):,} texts that it is "
                "fitted on. Check the column, lower min_df, raise max_df, or use fewer stop words. "
                'The default words have two letters or more; analyzer="char" takes any text.'
            )
        terms = learned.vocabulary.terms.to_column()
        return pl.DataFrame({"term": terms, "count": learned.counts, "rows": learned.row_counts})

    def prepare(self, state: State) -> tuple[Vocabulary, Weights]:
        from featurekit.engines.ngrams.arrays import Strings
        from featurekit.engines.ngrams.vocabulary import Vocabulary

        terms = Strings.of(state["vocabulary"]["term"])
        return Vocabulary.of_terms(self.reading(), terms), self.weights(state)

    def transform(self, rows: Rows, prepared: tuple[Vocabulary, Weights]) -> Matrix:
        from featurekit.engines.ngrams.matrix import matrix

        vocabulary, weights = prepared

        def counted(texts: pl.Series) -> Matrix:
            if self.shared is None or texts.dtype != pl.String:
                return matrix(vocabulary.find(texts), weights, np.float32)
            # One side of a pair is often a long text that many rows have.
            distinct, places = numbered(texts.to_frame())
            return matrix(vocabulary.find(distinct.to_series()), weights, np.float32)[
                places.to_numpy()
            ]

        return self.side_by_side(rows, counted)

    def column_names(self, state: State) -> pl.Series:
        terms = pl.Series(state["vocabulary"]["term"])
        if self.text_count == 1:
            return terms
        return pl.concat(f"{place + 1}:" + terms for place in range(self.text_count))

    def _terms_in_order(self) -> tuple[str, ...]:
        given, terms = self.vocabulary, self._strings("vocabulary", "a list of terms")
        self._expect("vocabulary", bool(terms), "a list of terms")
        if isinstance(given, Mapping):
            in_order = sorted(given.values()) == list(range(len(terms)))
            self._expect("vocabulary", in_order, "a dict that gives each column from 0 up one term")
            terms.sort(key=given.__getitem__)
        term, copies = Counter(terms).most_common(1)[0]
        self._expect("vocabulary", copies == 1, f"without repeats such as {quoted(term)}")
        return tuple(sorted(terms) if isinstance(given, set | frozenset) else terms)


_PATTERN = "a pattern for Python's `re`, as text, with at most one capturing group"


def _groups_in(pattern: object) -> int | None:
    try:
        return re.compile(pattern).groups if isinstance(pattern, str) and pattern else None
    except re.error:
        return None
