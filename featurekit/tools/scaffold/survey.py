"""Telling from a table's names and values what each of its columns is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.sources.prose import is_prose, sample_of

# Each is matched against a name's words, in lower case and joined by single spaces.
_ID = r"(.* )?(id|qid|uid|uuid|guid|idx)\d?|key|index|row|no|unnamed 0|идентификатор|номер"
_INDEX = r"index|unnamed \d+"
_TEXT = (
    r"(.* )?(text|title|body|comment|review|question|sentence|description|message|content|tweet"
    r"|summary|headline|текст|вопрос|отзыв)( ?\d)?"
)
_SURELY_TARGET = r"target|labels?|y|class|метка|класс"
_TARGET = (
    r"(.* )?(target|label)s?( .*)?|sentiment|category|intent|answer|outcome|polarity|topic|spam"
    r"|rating|stars|score|категория|ответ|оценка"
)
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Roles:
    id: str | None
    target: list[str]
    texts: list[str]
    numbers: list[str]
    categories: list[str]
    unused: list[str]


def survey(
    train: pl.DataFrame,
    test: pl.DataFrame | None,
    id: str | None = None,
    target: Sequence[str] = (),
    texts: Sequence[str] = (),
) -> Roles:
    """Pick what is not given. The test rows have the columns' names as train spells them."""
    for name in [*filter(None, [id]), *target, *texts]:
        if name not in train:
            known = choices(name, train.columns, "columns")
            raise FeaturekitError(f"the training file has no column {quoted(name)}. {known}")
    left = {c.name: c for c in train if c.count() and c.name not in (id, *target, *texts)}
    held_back = [
        left.pop(name)
        for name in list(left)
        if test is not None and (name not in test or (len(test) and not test[name].count()))
    ]
    id = id or _id(list(left.values()), test)
    left = {n: column for n, column in left.items() if n != id and not _is_called(n, _INDEX)}
    target = target or _held_back_target(held_back) or _likeliest_target(list(left.values()))
    rest = [column for name, column in left.items() if name not in target]
    strings = [column for column in rest if column.dtype == pl.String]
    texts = texts or [c.name for c in strings if _is_text(c)] or _longest(strings)
    numbers = [c.name for c in rest if _is_number(c) and not _is_called(c.name, _ID)]
    categories = [
        column.name
        for column in rest
        if column.name not in (*texts, *numbers) and _is_category(column)
    ]
    _require_header(train, texts)
    used = {id, *target, *texts, *numbers, *categories}
    unused = [name for name in train.columns if name not in used]
    return Roles(id, list(target), list(texts), numbers, categories, unused)


def _require_header(train: pl.DataFrame, texts: Sequence[str]) -> None:
    """A label and a sentence where names should stand are a row, which would be lost."""
    plain = [column for column in train if column.dtype == pl.String or _is_number(column)]
    has_label = any((column.cast(pl.String) == column.name).any() for column in plain)
    if has_label and is_prose(pl.Series(list(texts), dtype=pl.String)):
        raise FeaturekitError(
            "the first line looks like a row, not a header. Name the columns, as in "
            "--columns text,label."
        )


def _id(columns: list[pl.Series], test: pl.DataFrame | None) -> str | None:
    def identifies(column: pl.Series) -> bool:
        both = [column] if test is None else [column, test[column.name]]
        return (column.dtype.is_integer() or column.dtype == pl.String) and all(
            not rows.has_nulls() and rows.n_unique() == len(rows) for rows in both
        )

    def is_serial(column: pl.Series) -> bool:
        codes = sample_of(column).cast(pl.String).str.contains(r"^[!-~]*\d[!-~]*$").all()
        return codes and (column.dtype == pl.String or column.is_sorted())

    named = [column for column in columns if _is_called(column.name, _ID)]
    named.sort(key=lambda column: _is_called(column.name, _INDEX))
    first = [column for column in columns[:1] if identifies(column) and is_serial(column)]
    return next((column.name for column in [*named, *first] if identifies(column)), None)


def _held_back_target(columns: list[pl.Series]) -> list[str]:
    """What only the training file has is a target, unless it is prose, an id or full of gaps."""
    sure = [column for column in columns if _is_called(column.name, _SURELY_TARGET)]
    possible = [column for column in columns if _could_be_target(column)]
    whole = [column for column in possible if not column.has_nulls()]
    return [column.name for column in sure or whole or possible[-1:]]


def _likeliest_target(columns: list[pl.Series]) -> list[str]:
    if sure := [column.name for column in columns if _is_called(column.name, _SURELY_TARGET)]:
        return sure
    possible = [column for column in columns if _could_be_target(column)]
    flags = [
        c.name for c in possible if _is_number(c) and c.cast(pl.Float64).is_in([0.0, 1.0]).all()
    ]
    named = [column.name for column in possible if _is_called(column.name, _TARGET)]
    if len(flags) > 1 and set(named) <= set(flags):
        return flags
    return named[-1:] or [column.name for column in possible if not column.has_nulls()][-1:]


def _could_be_target(column: pl.Series) -> bool:
    if _is_called(column.name, f"{_ID}|{_TEXT}"):
        return False
    few = column.dtype == pl.String and column.n_unique() <= _MOST_CLASSES
    is_terse = _is_called(column.name, _TARGET) or not is_prose(column)
    return _is_number(column) or (few and is_terse and _is_category(column))


def _is_text(column: pl.Series) -> bool:
    return _is_called(column.name, _TEXT) or is_prose(column)


def _longest(strings: list[pl.Series]) -> list[str]:
    ranked = sorted(strings, key=lambda column: sample_of(column).str.len_chars().sum())
    return [column.name for column in ranked[-1:]]


def _is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _is_category(column: pl.Series) -> bool:
    plain = column.dtype == pl.String or column.dtype.is_integer()
    return plain and column.n_unique() <= max(column.count() // 2, min(column.count() - 1, 20))


def _is_called(name: str, pattern: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(re.fullmatch(pattern, " ".join(words)))
