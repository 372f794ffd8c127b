"""Overlap: how much two texts of a row have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.rows import Rows
from featurekit.core.step import Input, State, Step
from featurekit.engines.partitions import LocalPartitions
from featurekit.engines.threads import thread_count
from featurekit.engines.word_vectors.places import Places
from featurekit.steps.groups.groups import numbered

Named = Iterator[tuple[str, NDArray[Any]]]

_WORD = r"\w+"
# For each kind of term: the analyzer, the length, and the pattern of a word.
_TERMS = {
    "words": ("word", 1, _WORD),
    "word_pairs": ("word", 2, _WORD),
    "word_triples": ("word", 3, _WORD),
    "word_starts": ("word", 1, r"(\w{1,4})\w*"),
    "numbers": ("word", 1, r"\d+"),
    "character_pairs": ("char", 2, None),
    "character_fours": ("char", 4, None),
}
_RARE = 3
"""Words in so few texts weigh the same as unseen ones, or a fitted row's own would weigh less."""
_K1, _B, _EDITED = 1.2, 0.75, 500


class Overlap(Step):
    """Shares of common terms, BM25, lengths and edit ratios, in lower case. A null text is empty.

    For each kind of term, such as `words`: `words_of_first` is the share of the first text's
    distinct terms that the second has, `words_of_second` the reverse, `words_jaccard` the share of
    either's that both have. `words_shared`, `words_only_first` and `words_apart` count those in
    both, in the first alone, and in either alone. In `rare_words`, a word
    weighs its idf among the distinct fitted texts. `bm25_of_first` takes the first as the query.
    The edit ratios are rapidfuzz's, from 0 to 1, of the first 500 characters.

    A text that many rows have is read once.

    one_way: keep only what describes the first text. With few second texts, such as the prompts of
        essays, the other columns would only tell a model which of them it is.
    """

    first: Input
    second: Input
    one_way: bool = False

    def fit(self, rows: Rows) -> State:
        texts = _distinct(rows)[0]
        counts, words = _counted(texts, *_TERMS["words"])
        having = np.bincount(counts.indices, minlength=len(words))
        return {
            "words": pl.DataFrame({"word": words, "texts": having}).filter(having > _RARE),
            "texts": len(texts),
            "mean_length": max(1, counts.data.sum(dtype=np.float64) / max(1, len(texts))),
        }

    def prepare(self, state: State) -> State:
        return state | {"places": Places(state["words"]["word"])}

    def transform(self, rows: Rows, state: State) -> pl.DataFrame:
        from featurekit.engines.ngrams.matches import matches

        texts, first, second = _distinct(rows)
        columns: dict[str, NDArray[Any]] = {}
        for kind, reading in _TERMS.items():
            counts, terms = _counted(texts, *reading)
            found, sizes = matches(counts, first, second), np.diff(counts.indptr)
            shared = np.bincount(found.pairs, minlength=len(rows))
            columns |= _shares(kind, shared, sizes[first], sizes[second])
            if kind == "words":
                columns |= _weighted(counts, _idf(terms, state), found, first, second, state)
        if self.one_way:
            columns = {k: v for k, v in columns.items() if k.endswith(("_first", "_shared"))}
        else:
            characters = texts.str.len_chars().cast(pl.Int64).to_numpy()
            columns |= _lengths("characters", characters[first], characters[second])
            columns |= _edit_ratios(texts, first, second)
        return pl.DataFrame({name: values.astype(np.float32) for name, values in columns.items()})


def _distinct(rows: Rows) -> tuple[pl.Series, NDArray[np.int64], NDArray[np.int64]]:
    """The texts, and the places of each row's two among them."""
    texts, places = numbered(
        pl.concat(map(rows.text, ("first", "second"))).fill_null("").to_frame()
    )
    first, second = np.split(places.to_numpy().astype(np.int64), 2)
    return texts.to_series(), first, second


def _counted(
    texts: pl.Series, analyzer: str, length: int, pattern: str | None
) -> tuple[Any, pl.Series]:
    """How often each text has each term, and the terms."""
    from scipy import sparse

    from featurekit.engines.ngrams.learning import learn
    from featurekit.engines.ngrams.matrix import matrix
    from featurekit.engines.ngrams.ranking import Limits
    from featurekit.engines.ngrams.reading import Reading
    from featurekit.engines.ngrams.weights import Plain

    reading = Reading(analyzer, (length, length), True, None, None, None, pattern)
    if len(texts):
        limits = Limits.of(len(texts), 1, 1.0, None, False)
        terms = learn(LocalPartitions([texts]), reading, limits).vocabulary
        if terms.size:
            return matrix(terms.find(texts), Plain(False), np.float32), terms.terms.to_column()
    return sparse.csr_matrix(np.empty((len(texts), 0), np.float32)), texts.clear()


def _shares(kind: str, shared: NDArray[Any], first: NDArray[Any], second: NDArray[Any]) -> Named:
    either = first + second - shared
    for name, whole in (("of_first", first), ("of_second", second), ("jaccard", either)):
        yield f"{kind}_{name}", shared / np.where(whole > 0, whole, 1)
    yield from ((f"{kind}_shared", shared), (f"{kind}_only_first", first - shared))
    yield f"{kind}_apart", either - shared


def _idf(words: pl.Series, state: State) -> NDArray[np.float64]:
    from featurekit.engines.ngrams.weights import bm25_idf

    having = state["words"]["texts"].gather(state["places"].of(words)).fill_null(_RARE)
    return np.asarray(bm25_idf(having.to_numpy(), max(state["texts"], _RARE)), np.float64)


def _weighted(
    counts: Any,
    idf: NDArray[Any],
    found: Any,
    first: NDArray[Any],
    second: NDArray[Any],
    state: State,
) -> Named:
    def by_pair(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(found.pairs, values, len(first))

    weights, lengths = idf[counts.indices[found.first]], counts @ np.ones(len(idf))
    totals = counts.sign() @ idf
    yield from _shares("rare_words", by_pair(weights), totals[first], totals[second])
    for query, entries, texts in (("first", found.second, second), ("second", found.first, first)):
        often, length = counts.data[entries], lengths[texts[found.pairs]] / state["mean_length"]
        saturated = often * (_K1 + 1) / (often + _K1 * (1 - _B + _B * length))
        yield f"bm25_of_{query}", by_pair(weights * saturated)
    yield from _lengths("words", lengths[first], lengths[second])


def _lengths(unit: str, first: NDArray[Any], second: NDArray[Any]) -> Named:
    yield f"{unit}_difference", first - second
    yield f"{unit}_ratio", np.minimum(first, second) / np.maximum(first, second).clip(1)


def _edit_ratios(texts: pl.Series, first: NDArray[Any], second: NDArray[Any]) -> Named:
    from rapidfuzz import fuzz, process

    heads = np.array(texts.str.slice(0, _EDITED).str.to_lowercase().to_list(), object)
    pairs = heads[first].tolist(), heads[second].tolist()
    for name in ("ratio", "partial_ratio", "token_sort_ratio", "token_set_ratio"):
        scores = process.cpdist(*pairs, scorer=getattr(fuzz, name), workers=thread_count())
        yield f"edit_{name}", scores / 100
