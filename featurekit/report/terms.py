"""The n-grams that set a group of rows apart from the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from featurekit.report.groups import Groups
from featurekit.split import Split

_SHOWN = 10
_CANDIDATES = 300


@dataclass(frozen=True)
class Term:
    text: str
    inside: float
    """The share of the group's rows that have it."""
    outside: float
    """The share of the other rows that have it."""


def rows_with_terms(split: Split, feature: str, groups: Groups) -> list[NDArray[np.int64]]:
    """For each column of a sparse feature: how many rows have it, in all and in each group."""
    width = split.matrix(feature).shape[1]
    counts = [np.zeros(width, np.int64) for _ in range(len(groups) + 1)]
    for place, batch in split.batches(feature):
        parts = [batch, *(batch[rows[place]] for rows in groups.values())]
        for count, part in zip(counts, parts, strict=True):
            count += np.bincount(part.indices, minlength=width)
    return counts


def telling(
    names: Sequence[str],
    inside: NDArray[np.int64],
    outside: NDArray[np.int64],
    rows: tuple[int, int],
) -> list[Term]:
    """Ranked by the log odds ratio over its standard error, so that a rare term needs more proof.

    `inside` and `outside` count the rows with each term, and `rows` those of both sides in all.
    """
    cells = np.array([inside, rows[0] - inside, outside, rows[1] - outside]) + 0.5
    scores = np.log(cells[0] * cells[3] / (cells[1] * cells[2])) / np.sqrt((1 / cells).sum(axis=0))
    terms: list[Term] = []
    for place in np.argsort(-scores, kind="stable")[:_CANDIDATES]:
        if scores[place] <= 0 or len(terms) == _SHOWN:
            break
        term = Term(names[place], inside[place] / max(rows[0], 1), outside[place] / max(rows[1], 1))
        if inside[place] > 1 and not any(_is_echo(term, other) for other in terms):
            terms.append(term)
    return terms


def _is_echo(term: Term, better: Term) -> bool:
    """Whether it is a piece or an extension of a better term, in much the same rows."""
    short, long = sorted([term.text, better.text], key=len)
    overlaps = short in long or (len(short) > 2 and (short[1:] in long or short[:-1] in long))
    return overlaps and 0.5 < term.inside / better.inside < 2
