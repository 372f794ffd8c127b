"""Telling from a table's names and values what each of its columns is for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.prose import is_prose, sample_of
from featurekit.tools.keys import is_key, is_number
from featurekit.tools.scaffold import labels, names, relations
from featurekit.tools.scaffold.names import is_called
from featurekit.tools.scaffold.relations import Folding

_MOST_COMPARED, _LEAST_AFFINITY = 8, 1.15
_MOST_PROMPTS = 50


@dataclass(frozen=True)
class Given:
    """What the user has said."""

    id: str | None = None
    target: Sequence[str] = ()
    texts: Sequence[str] = ()
    metric: str | None = None
    sample: Collection[str] = ()
    """The columns of the sample submission."""


@dataclass(frozen=True)
class Roles:
    id: str | None
    target: list[str]
    texts: list[str]
    pair: list[str]
    """Two of the texts that bear on each other, if any do."""
    prompts: list[str]
    """Texts that many rows share, with which the others are compared."""
    numbers: list[str]
    categories: list[str]
    dates: dict[str, str | None]
    """Each with its format."""
    unclear_dates: list[str]
    folds: Folding
    unused: list[str]


def survey(train: pl.DataFrame, test: pl.DataFrame | None, given: Given) -> Roles:
    """Pick what is not given. The test rows have the columns' names as train spells them."""
    ours = {column.name: column for column in train}
    theirs = {} if test is None else {column.name: column for column in test}
    said = {*filter(None, [given.id]), *given.target, *given.texts}
    for name in sorted(said - ours.keys()):
        hint = choices(name, ours, "columns")
        raise FeaturekitError(f"the training file has no column {quoted(name)}. {hint}")
    left = {name: column for name, column in ours.items() if column.count() and name not in said}
    held_back = [
        left.pop(name)
        for name in list(left)
        if test is not None and (name not in theirs or (len(test) and not theirs[name].count()))
    ]
    id = given.id or id_among(list(left.values()), theirs)
    left = {n: column for n, column in left.items() if n != id and not is_called(n, names.INDEX)}
    formats = {n: relations.date_formats([c, theirs.get(n, c.clear())]) for n, c in left.items()}
    dates = {name: found[0] for name, found in formats.items() if len(found) == 1}
    left = {name: column for name, column in left.items() if not formats[name]}
    target = list(given.target) or _target(held_back, list(left.values()), given)
    targets = set(target)
    rest = [column for name, column in left.items() if name not in targets]
    strings = [column for column in rest if column.dtype == pl.String]
    texts = (
        [ours[name] for name in given.texts]
        or [c for c in strings if _is_text(c)]
        or _longest(strings)
    )
    prompts = [c.name for c in texts if c.n_unique() <= min(_MOST_PROMPTS, len(c) // 10)]
    prompts = prompts if len(prompts) < len(texts) else []
    texts = [column for column in texts if column.name not in prompts]
    pair = _pair(texts, [] if given.texts else [c for c in strings if c.name not in prompts])
    text_names = list(dict.fromkeys([*(column.name for column in texts), *pair]))
    numbers = [c.name for c in rest if is_number(c) and not is_called(c.name, names.ID)]
    plain = {*numbers, *(column.name for column in texts)}
    keys = [column for column in rest if column.name not in plain and is_key(column)]
    groups = [
        column.name
        for column in [*keys, *texts]
        if column.name in theirs and relations.is_new_in_test(column, theirs[column.name])
    ]
    categories = [c.name for c in keys if c.name not in groups and not _is_long(c)]
    folds = Folding()
    if test is not None and len(test) and target:
        known = [name for name in pair or text_names[:1] if name in theirs]
        folds = relations.folding(train, test, groups, known, dates)
    used = {id, *target, *text_names, *prompts, *numbers, *categories, *dates, folds.group}
    unclear = [name for name, found in formats.items() if len(found) > 1]
    unused = [name for name in ours if name not in used]
    return Roles(
        id, target, text_names, pair, prompts, numbers, categories, dates, unclear, folds, unused
    )


def _target(held_back: list[pl.Series], shared: list[pl.Series], given: Given) -> list[str]:
    if found := labels.held_back_target(held_back, given.metric, given.sample):
        return found
    # What only train has, and the metric cannot score, is refused by name further on.
    return labels.held_back_target(held_back, None, ()) or labels.likeliest_target(
        shared, given.metric
    )


def _pair(texts: list[pl.Series], strings: list[pl.Series]) -> list[str]:
    """One side may be as short as a search query."""
    own = {column.name for column in texts}
    short = [c for c in strings if c.name not in own and c.n_unique() > _MOST_PROMPTS]
    short = [c for c in short if not is_called(c.name, names.ID)]
    affinities = {
        (a.name, b.name): relations.affinity(a, b) - (b.name not in own)
        for a, b in combinations([*texts, *short][:_MOST_COMPARED], 2)
        if a.name in own
    }
    # Twins by name come first, since a text has even more in common with its own parse or lemmas.
    related = [pair for pair, affinity in affinities.items() if affinity >= _LEAST_AFFINITY]
    twins = [(a, b) for a, b in related if a[:-1] == b[:-1]]
    return list(max(twins or related, key=affinities.__getitem__, default=()))


def id_among(
    columns: list[pl.Series], test: dict[str, pl.Series], by_name: bool = False
) -> str | None:
    def identifies(column: pl.Series) -> bool:
        return (column.dtype.is_integer() or column.dtype == pl.String) and all(
            not rows.has_nulls() and rows.n_unique() == len(rows)
            for rows in (column, test.get(column.name, column))
        )

    def is_serial(column: pl.Series) -> bool:
        codes = sample_of(column).cast(pl.String).str.contains(r"^[!-~]*\d[!-~]*$").all()
        is_date = relations.date_formats([column])
        return codes and not is_date and (column.dtype == pl.String or column.is_sorted())

    named = [column for column in columns if is_called(column.name, names.ID)]
    named.sort(key=lambda column: is_called(column.name, names.INDEX))
    first = [
        column for column in columns[: not by_name] if identifies(column) and is_serial(column)
    ]
    return next((column.name for column in [*named, *first] if identifies(column)), None)


def _is_text(column: pl.Series) -> bool:
    return is_called(column.name, names.TEXT) or (
        is_prose(column) and not (is_called(column.name, names.DATE) and _has_digits(column))
    )


def _has_digits(column: pl.Series) -> bool:
    return bool(sample_of(column).str.contains(r"\d").all())


def _is_long(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool((sample_of(column).str.len_chars() > 200).any())


def _longest(strings: list[pl.Series]) -> list[pl.Series]:
    return sorted(strings, key=lambda column: sample_of(column).str.len_chars().sum())[-1:]
