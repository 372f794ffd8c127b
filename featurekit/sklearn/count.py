"""CountVectorizer. scikit-learn's class checks the parameters and raises the errors.

It also does the work that the engine cannot, which is to count features that are not strings.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import repeat
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn import get_config
from sklearn.feature_extraction import text

from featurekit.engines.ngrams.arrays import Longs
from featurekit.engines.ngrams.learning import learn
from featurekit.engines.ngrams.matrix import Found, Weights, matrix
from featurekit.engines.ngrams.ranking import Limits
from featurekit.engines.ngrams.reading import NotText, Reading
from featurekit.engines.ngrams.weights import Plain
from featurekit.engines.partitions import LocalPartitions
from featurekit.errors import FeaturekitError
from featurekit.sklearn.terms import NotForTheEngine, Terms

PARTITION_CHARACTERS = 1 << 22
_ANALYSIS = (
    "build_analyzer",
    "build_preprocessor",
    "build_tokenizer",
    "_word_ngrams",
    "_char_ngrams",
    "_char_wb_ngrams",
    "_white_spaces",
)
"""What a subclass overrides to analyse texts in its own way."""


class Input(NamedTuple):
    documents: list[Any]
    reading: Reading


class CountVectorizer(text.CountVectorizer):  # type: ignore[misc]
    """As scikit-learn's, but that ties at `max_features` break alphabetically."""

    @property
    def vocabulary_(self) -> dict[Any, int]:
        if "_terms" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute 'vocabulary_'")
        return self._terms.columns()

    @vocabulary_.setter
    def vocabulary_(self, columns: Mapping[Any, int]) -> None:
        self._terms = Terms(columns)

    @vocabulary_.deleter
    def vocabulary_(self) -> None:
        del self._terms

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        documents = self._listed(raw_documents)
        with suppress(NotText, NotForTheEngine):
            found, _ = self._learn(documents)
            return self._matrix(found, Plain(self.binary), self.dtype)
        return super().fit_transform(documents)

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        documents = self._listed(raw_documents)
        with suppress(NotText, NotForTheEngine):
            return self._matrix(self._find(documents), Plain(self.binary), self.dtype)
        return super().transform(documents)

    def onnx_parser(self) -> Any:
        """skl2onnx knows classes by identity, and calls this before it gives up on another."""
        from skl2onnx._supported_operators import sklearn_operator_name_map as aliases

        kind = type(self)
        if not kind.__module__.startswith("featurekit."):  # A subclass may analyse in its own way.
            return None
        aliases.setdefault(kind, aliases[getattr(text, kind.__name__)])

        def name_operator(scope: Any, inputs: Any) -> None:
            for operator in scope.operators.values():
                if operator.raw_operator is self and operator.type is None:
                    operator.type = aliases[kind]

        return name_operator

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.pop("_terms", None):
            state["vocabulary_"] = dict(self.vocabulary_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "vocabulary_" in vars(self):
            self.vocabulary_ = self.__dict__.pop("vocabulary_")

    def _listed(self, documents: Any) -> Any:
        """Documents that can be gone through twice, should scikit-learn have to take over."""
        if self.input == "file" and not isinstance(documents, str):
            return [SimpleNamespace(read=repeat(file.read()).__next__) for file in documents]
        if isinstance(documents, str | list):
            return documents
        if isinstance(documents, pl.Series):
            return documents.to_list() if documents.dtype == pl.String else list(documents)
        is_column = getattr(documents, "ndim", None) == 1 and hasattr(documents, "tolist")
        return documents.tolist() if is_column else list(documents)

    def _learn(self, documents: Any, finding: bool = True) -> tuple[Any, Longs | None]:
        """Set `vocabulary_`. Gives where its terms occur and, if learned, in how many rows."""
        self._validate_params()
        if self.vocabulary is not None:
            text.CountVectorizer.fit_transform(self, [])  # for its checks and warnings
            return self._find(documents), None
        self._validate_ngram_range()
        self._warn_for_unused_params()
        self._validate_vocabulary()
        decoded, reading = self._input(documents)
        parts = reading.parts(decoded, PARTITION_CHARACTERS)
        partitions = LocalPartitions(parts, threaded=not reading.calls_users_code)
        with suppress(FeaturekitError):
            limits = Limits.of(
                len(decoded), self.min_df, self.max_df, self.max_features, self.binary
            )
            learned = learn(partitions, reading, limits)
            if learned.vocabulary.size:
                self._terms = Terms(learned.vocabulary)
                return finding and learned.find and learned.find(), learned.row_counts
        raise NotForTheEngine("there are no terms, and scikit-learn has the words for why")

    def _find(self, documents: Any) -> Found:
        if "_terms" not in vars(self):
            self._check_vocabulary()
        decoded, reading = self._input(documents)
        return self._terms.index(reading).find(decoded)

    def _input(self, documents: Any) -> Input:
        if isinstance(documents, str) or not documents:
            raise NotForTheEngine("there are no documents")
        analyze = self.build_analyzer()
        if callable(self.analyzer) or self._analyses_its_own_way():
            return Input(documents, Reading(analyze))
        as_given = self.input == "content" and type(self).decode is text.CountVectorizer.decode
        decoded = documents
        if not (as_given and set(map(type, documents)) == {str}):
            decoded = list(map(self.decode, documents))
            if not (
                self.preprocessor or self.tokenizer or all(isinstance(d, str) for d in decoded)
            ):
                return Input(documents, Reading(analyze))
        if self.analyzer != "word":
            words: tuple[Any, ...] = ()
        else:
            words = self.tokenizer, self.token_pattern, frozenset(self.get_stop_words() or ())
        shared = self.analyzer, tuple(self.ngram_range), self.lowercase, self.strip_accents
        return Input(decoded, Reading(*shared, self.preprocessor, *words))

    def _analyses_its_own_way(self) -> bool:
        own, usual = type(self), text.CountVectorizer
        if any(
            name in vars(self) or getattr(own, name) != getattr(usual, name) for name in _ANALYSIS
        ):
            return True
        return not 1 <= self.ngram_range[0] <= self.ngram_range[1] or self.token_pattern == ""

    def _matrix(self, found: Found, weights: Weights, dtype: DTypeLike) -> Any:
        result = matrix(found, weights, np.dtype(dtype))
        as_array = get_config().get("sparse_interface") == "sparray"  # Older releases lack it.
        return sparse.csr_array(result) if as_array else result
