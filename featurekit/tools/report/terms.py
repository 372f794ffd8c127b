"""The n-grams that set a group of rows apart from the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import kl_div

from featurekit.core import calls
from featurekit.core.values import Matrix
from featurekit.errors import FeaturekitError
from featurekit.results.features import Features
from featurekit.steps.ngrams.counts import Counts
from featurekit.tools.report.groups import Groups
from featurekit.tools.scaffold.language import UNSPACED, language_of

_SHOWN = 10
_CANDIDATES = 300
_BATCH_ROWS = 65_536

Batches = Iterable[tuple[slice, Matrix]]


@dataclass(frozen=True)
class Term:
    text: str
    inside: float
    """The share of the group's rows that have it."""
    outside: float
    """The share of the other rows that have it."""


class Tally(NamedTuple):
    rows: int
    with_term: NDArray[np.int64]


@dataclass(frozen=True)
class Ngrams:
    names: Sequence[str]
    batches: Callable[[str], Batches]
    """The rows of a split, with a column for each name."""

    def tallies(self, split: str, groups: Groups) -> list[Tally]:
        """For each group of a split's rows."""
        counts = np.zeros((len(groups), len(self.names)), np.int64)
        for place, batch in self.batches(split):
            for count, rows in zip(counts, groups.values(), strict=True):
                count += np.bincount(batch[rows[place]].indices, minlength=len(self.names))
        return [Tally(int(r.sum()), c) for r, c in zip(groups.values(), counts, strict=True)]

    def telling(self, inside: Tally, outside: Tally, least_score: float = 0) -> list[Term]:
        """The terms commoner inside, by the root of their G statistic: about a z-score."""
        seen = np.array([[t.with_term, t.rows - t.with_term] for t in (inside, outside)], float)
        expected = seen.sum(0, keepdims=True) * seen.sum(1, keepdims=True) / seen.sum((0, 1))
        scores = (
            np.sqrt(2 * kl_div(seen, expected).sum((0, 1)).clip(0)) * np.sign(seen - expected)[0, 0]
        )
        scores[inside.with_term < 2] = 0
        terms: list[Term] = []
        for place in np.argsort(-scores, kind="stable")[:_CANDIDATES]:
            if scores[place] <= least_score or len(terms) == _SHOWN:
                break
            term = Term(
                self.names[place], *(t.with_term[place] / t.rows for t in (inside, outside))
            )
            if not any(_is_echo(term, other) for other in terms):
                terms.append(term)
        return terms


def of_features(features: Features) -> dict[str, Ngrams]:
    """The sparse features whose columns have names."""

    def batches(name: str, split: str) -> Batches:
        return features[split].batches(name)

    return {
        name: Ngrams(features.feature_names(name), partial(batches, name))
        for name, feature in features.manifest.features.items()
        if feature.column_names and any(s.kind == "sparse" for s in feature.outputs.values())
    }


def of_text(texts: Mapping[str, pl.Series], sample: pl.Series) -> dict[str, Ngrams]:
    """The commonest n-grams of `sample`, in each split's texts."""
    unit = "char" if language_of(sample) in UNSPACED else "word"
    step = Counts("text", analyzer=unit, ngram_range=(1, 2), max_features=50_000)

    def batches(split: str) -> Iterator[tuple[slice, Matrix]]:
        for start in range(0, len(texts[split]), _BATCH_ROWS):
            place = slice(start, start + _BATCH_ROWS)
            part = texts[split][place]
            yield place, cast(Matrix, prepared.transform(len(part), {"text": [("text", part)]}))

    with suppress(FeaturekitError):  # The texts may have no words.
        state = calls.fit(step, len(sample), {"text": [("text", sample)]})
        prepared = calls.Prepared(step, state)
        return {f"{sample.name}, by {unit}": Ngrams(step.column_names(state).to_list(), batches)}
    return {}


def _is_echo(term: Term, better: Term) -> bool:
    """Whether it is a piece or an extension of a better term, in much the same rows."""
    short, long = sorted([term.text, better.text], key=len)
    overlaps = short in long or (len(short) > 2 and (short[1:] in long or short[:-1] in long))
    return overlaps and 0.5 < term.inside / better.inside < 2
