"""TfidfVectorizer. It counts and weighs in one pass, with no matrix of counts between."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction import text

from featurekit.engines.ngrams.matrix import Found, totals
from featurekit.engines.ngrams.reading import NotText
from featurekit.engines.ngrams.weights import TfIdf, idf
from featurekit.sklearn.count import CountVectorizer
from featurekit.sklearn.terms import NotForTheEngine


class TfidfVectorizer(CountVectorizer, text.TfidfVectorizer):  # type: ignore[misc]
    """As scikit-learn's, but that ties at `max_features` break alphabetically."""

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        documents = self._listed(raw_documents)
        with suppress(NotText, NotForTheEngine):
            self._learn_weights(documents, finding=False)
            return self
        text.TfidfVectorizer.fit(self, documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        documents = self._listed(raw_documents)
        with suppress(NotText, NotForTheEngine):
            return self._weighed(self._learn_weights(documents, finding=True))
        return text.TfidfVectorizer.fit_transform(self, documents)

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        documents = self._listed(raw_documents)
        if "_tfidf" in vars(self):
            with suppress(NotText, NotForTheEngine):
                return self._weighed(self._find(documents))
        return text.TfidfVectorizer.transform(self, documents)

    def _learn_weights(self, documents: Any, finding: bool) -> Any:
        self._check_params()
        found, row_counts = self._learn(documents, finding)
        row_counts = totals(found)[1] if row_counts is None else row_counts
        names = ("norm", "use_idf", "smooth_idf", "sublinear_tf")
        self._tfidf = text.TfidfTransformer(**{name: getattr(self, name) for name in names})
        self._tfidf.n_features_in_ = len(row_counts)
        if self.use_idf:
            self._tfidf.idf_ = idf(row_counts, len(documents), self.smooth_idf).astype(self._float)
        return found

    @property
    def _float(self) -> type[np.floating]:
        return np.float32 if np.dtype(self.dtype) == np.float32 else np.float64

    def _weighed(self, found: Found) -> Any:
        fitted, width = self._tfidf, len(found.shorter)
        weights = np.ascontiguousarray(fitted.idf_) if hasattr(fitted, "idf_") else None
        odd = weights is not None and (weights.shape != (width,) or weights.dtype.kind != "f")
        if odd or getattr(fitted, "n_features_in_", width) != width:
            raise NotForTheEngine("the weights do not fit the vocabulary")
        weighing = TfIdf(weights, fitted.norm, bool(self.binary), bool(fitted.sublinear_tf))
        return self._matrix(found, weighing, self._float)
