"""For features of `every_step.py`: what a user would write instead, from the same inputs."""

import re
import unicodedata
from collections import Counter
from functools import cache

import numpy as np
from every_step import CHARS, LISTED, MODEL, SVD
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import TargetEncoder
from symspellpy import SymSpell, Verbosity

WORD, TOKEN, MARK = re.compile(r"\w+"), re.compile(r"\w+|[^\w\s]"), re.compile(r"([^\w\s])")


def clean(given):
    spaced = (MARK.sub(r" \1 ", unicodedata.normalize("NFKC", text)) for text in given.texts)
    return [" ".join(text.split()) for text in spaced]


def tokens(given):
    return [TOKEN.findall(text) for text in given.texts]


def tfidf(given):
    return TfidfVectorizer(ngram_range=(1, 2), max_features=100_000).fit_transform(given.texts)


def counts(given):
    return CountVectorizer(**CHARS, max_features=100_000).fit_transform(given.texts)


def bm25(given):
    matrix = CountVectorizer(dtype=np.float32).fit_transform(given.texts)
    lengths, rows = matrix.sum(axis=1).A1, matrix.getnnz(axis=0)
    idf = np.log1p((len(lengths) - rows + 0.5) / (rows + 0.5))
    damping = np.repeat(1.2 * (0.25 + 0.75 * lengths / lengths.mean()), np.diff(matrix.indptr))
    return idf[matrix.indices] * matrix.data * 2.2 / (matrix.data + damping)


def hashed(given):
    return HashingVectorizer(**CHARS, alternate_sign=False).transform(given.texts)


def spelling(given):
    seen, speller = Counter(WORD.findall(" ".join(given.texts).lower())), SymSpell(1)
    for word, count in seen.items():
        if count > 30 and len(word) >= 5:
            speller.create_dictionary_entry(word, count)

    @cache
    def corrected(word):
        found = seen[word.lower()] <= 2 and speller.lookup(word.lower(), Verbosity.TOP)
        return found[0].term if found else word

    return [WORD.sub(lambda word: corrected(word[0]), text) for text in given.texts]


def sequences(given):
    return [
        [(given.ids[t], t.isupper(), t[0].isupper(), t.istitle(), t in given.ids) for t in row]
        for row in given.tokens
    ]


def pooled(given):
    return np.array(
        [given.vectors[[given.ids[t] for t in row] or [0]].mean(0) for row in given.tokens]
    )


def frequencies(given):
    rows = [WORD.findall(text.lower()) for text in given.texts]
    seen = Counter(word for row in rows for word in set(row))
    found = ([seen[word] - 1 for word in row] or [0] for row in rows)
    return [
        (min(row), max(row), row[0], row[-1], sum(row) / len(row), row.count(0)) for row in found
    ]


def copies(given):
    groups = given.frame.groupby("text")
    return groups["text"].transform("size"), groups.cumcount(), groups.cumcount(ascending=False)


def aggregate(given):
    numbers = given.frame.groupby("key")["number"]
    return numbers.transform("size"), numbers.transform("mean")


def listed(given):
    return given.frame["text"].isin(LISTED)


def encoding(given):
    return TargetEncoder(cv=KFold(5)).fit_transform(given.frame[["key"]], given.frame["label"])


def bayes(given):
    labels = given.frame["label"].to_numpy()

    def weighted(fitted, rows):
        p, q = ((given.tfidf[fitted[labels[fitted] == c]] > 0).sum(0).A1 + 1 for c in (1, 0))
        return given.tfidf[rows].multiply(np.log(p / p.sum() / (q / q.sum()))).tocsr()

    return [weighted(*fold) for fold in KFold(5).split(labels)]


def score(given):
    clone(MODEL).fit(given.tfidf, given.frame["label"])
    return cross_val_predict(MODEL, given.tfidf, given.frame["label"], method="predict_proba")


def svd(given):
    return clone(SVD).fit_transform(given.tfidf)


def neighbors(given):
    """Exact and quadratic, so it is left out past 20,000 rows."""
    if given.tfidf.shape[0] > 20_000:
        return NotImplemented
    return (
        NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1).fit(given.tfidf).kneighbors()
    )
