"""How columns bear on one another, and how the test rows were set apart from the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from featurekit.core import calls
from featurekit.errors import FeaturekitError
from featurekit.steps.dates import moments_in, parsed
from featurekit.steps.models.folds import Folds
from featurekit.steps.ngrams.hashed import Hashed
from featurekit.tools.keys import is_key, unseen_share

_FOLDS, _RUN = 5, 20
_SAMPLE, _MOST_SEARCHED = 300, 100_000
_NEARLY_ALL = 0.8
_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%y"]
_DAYS += ["%d/%m/%y", "%m/%d/%y", "%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y"]
_FORMATS = [day + clock for day in _DAYS for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p")]
_FORMATS += ["%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z"]
_LIKE_A_DATE = (
    r"^\s*(\p{L}{3,9},? ){0,2}\d{1,4}([-/.]\w{1,3}[-/.]|,? (\p{L}{3,9} )?)\d{1,4}.{0,30}$"
)


@dataclass(frozen=True)
class Folding:
    """The arguments of `fk.Folds` that cut the training rows as the test rows were cut."""

    count: int = _FOLDS
    group: str | None = None
    linked: list[str] = field(default_factory=list)
    time: str | None = None
    run: int = 1


def date_formats(columns: Sequence[pl.Series]) -> list[str | None]:
    """The forms in which all of a column's cells are dates, in any split. None is ISO or typed."""
    if columns[0].dtype in (pl.Date, pl.Datetime):
        return [None]
    if (
        columns[0].dtype != pl.String
        or not columns[0].head(20).replace("", None).str.contains(_LIKE_A_DATE).all()
    ):
        return []
    texts = (
        pl.concat(c.cast(pl.String) for c in columns)
        .str.strip_chars()
        .replace("", None)
        .drop_nulls()
    )

    def fits(form: str | None) -> bool:
        # %Y would take the 21 of 3/4/21 for a year.
        parts = (parsed(part, form) for part in (texts.head(5), texts))
        return all(not p.has_nulls() and (p.dt.year() > 1000).all() for p in parts)

    found = [form for form in (None, *_FORMATS) if len(texts) and fits(form)]
    return (
        found[:1] if all(parsed(texts, f).equals(parsed(texts, found[0])) for f in found) else found
    )


def affinity(first: pl.Series, second: pl.Series) -> float:
    """How many times as much two texts of one row have in common as two of different rows."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(first))[:_SAMPLE]
    ours, theirs = (
        [{text[at : at + 3] for at in range(len(text) - 2)} for text in texts]
        for column in (first, second)
        for texts in [
            column[rows].cast(pl.String).fill_null("").str.slice(0, 1000).str.to_lowercase()
        ]
    )
    together, apart = (
        np.mean([len(a & b) / max(1, min(len(a), len(b))) for a, b in zip(ours, each, strict=True)])
        for each in (theirs, theirs[1:] + theirs[:1])
    )
    return float((together + 0.01) / (apart + 0.01))


def is_new_in_test(train: pl.Series, test: pl.Series) -> bool:
    """Whether values repeat in train, and yet the test rows have others."""
    if not (is_key(train) and train.n_unique() > 1):
        return False
    unseen = unseen_share(test, train)
    return unseen >= _NEARLY_ALL and train.is_unique().sum() < unseen * len(train) / 2


def folding(
    train: pl.DataFrame,
    test: pl.DataFrame,
    groups: Sequence[str],
    texts: Sequence[str],
    dates: dict[str, str | None],
) -> Folding:
    for name, form in dates.items():
        ours, theirs = (moments_in(table[name], form) for table in (train, test))
        is_later = (theirs >= ours.sort()[-1]).sum() >= _NEARLY_ALL * len(test)
        if is_later and len(train) >= 100 and not ours.has_nulls() and ours.n_unique() > _FOLDS:
            return Folding(time=name)
    if groups:
        name = min(groups, key=lambda n: (train[n].n_unique(), train[n].estimated_size()))
        return Folding(min(_FOLDS, train[name].n_unique()), group=name)
    if _are_linked(train.select(texts), test):
        return Folding(linked=list(texts))
    has_runs = len(texts) == 1 and _has_runs(train[texts[0]], test[texts[0]])
    return Folding(run=_RUN if has_runs else 1)


def _has_runs(train: pl.Series, test: pl.Series) -> bool:
    """Whether variants of a text stand together in train, and the test rows have none there."""
    if not 25 * _RUN <= len(train) <= _MOST_SEARCHED or affinity(train, train.shift()) < 3:
        return False
    terms = calls.Prepared(Hashed("text", analyzer="char", ngram_range=(3, 3)), {})

    def vectors(texts: pl.Series) -> Any:
        return terms.transform(len(texts), {"text": [("", texts.cast(pl.String).str.head(300))]})

    known = vectors(train).T.tocsr()
    # The nearest of a training row is itself.
    ours, theirs = (
        np.sort((vectors(texts.shuffle(0).head(_SAMPLE)) @ known).toarray())[:, -rank].mean()
        for texts, rank in ((train, 2), (test, 1))
    )
    return bool(ours - theirs > 0.15)


def _are_linked(texts: pl.DataFrame, test: pl.DataFrame) -> bool:
    """Whether training rows share texts with one another far more often than with test rows."""
    if not texts.width:
        return False
    ours, theirs = (
        pl.concat(table[name].cast(pl.String) for name in texts.columns)
        .replace("", None)
        .drop_nulls()
        for table in (texts, test)
    )
    repeated = ours.is_duplicated().sum() / max(1, len(ours))
    if repeated < 0.05 or 1 - unseen_share(theirs, ours) > repeated / 4:
        return False
    try:
        state = calls.fit(Folds(linked="texts"), texts.height, {"linked": [("texts", texts)]})
    except FeaturekitError:
        return False
    return bool(np.bincount(state["folds"].to_series()).max() * 2 < texts.height)
