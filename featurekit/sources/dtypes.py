"""One type for a column in all the splits, so that rows come alike from any kind of file."""

from collections.abc import Sequence
from typing import Any, Literal

import polars as pl

from featurekit.errors import FeaturekitError, quoted

Role = Literal["id", "target", "labels", "feature"]
"""With "labels", a cell of the target lists any number of them."""

# Leading zeros make a code, and more digits than a float holds make an id.
_NUMBER = (
    r"^-?(?:(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
    r"|[Ii]nf(?:inity)?)$"
)
_THOUSANDS = r"^-?[1-9][0-9]{0,2},[0-9]{3}$"
# How R, pandas, databases and spreadsheets write a missing number.
MISSING = r"(?i)^(?:na|#?n/a|nan|null|none|<na>|\\N|#[a-z]+(?:/0)?[!?])$"
_DEEPEST = 30


def unified(columns: Sequence[tuple[pl.Series, bool]], role: Role) -> list[pl.Series]:
    """Each column comes with whether it is untyped: a CSV's text, whatever it means."""
    parts = [plain(column) for column, _ in columns]
    untyped = [place for place, (_, is_untyped) in enumerate(columns) if is_untyped]
    typed_text = any(
        p.dtype == pl.String and p.count() for i, p in enumerate(parts) if i not in untyped
    )
    if untyped and not typed_text:
        values = meant(pl.concat([parts[place] for place in untyped]), role)
        for place in untyped:
            parts[place], values = values[: len(parts[place])], values[len(parts[place]) :]
    dtype, *others = dict.fromkeys(part.dtype for part in parts if part.count()) or [pl.String()]
    if others:
        empties = [pl.DataFrame(schema={"": each}) for each in (dtype, *others)]
        dtype = pl.concat(empties, how="vertical_relaxed").dtypes[0]
    parts = [part.cast(dtype) for part in parts]
    if role == "target" and dtype == pl.String:
        parts = [part.str.strip_chars().replace("", None) for part in parts]
    if role == "target" and dtype.is_float():
        parts = [part.fill_nan(None) for part in parts]
        if all(((part == part.round()) & (part.abs() < 2**53)).all() for part in parts):
            parts = [part.cast(pl.Int64) for part in parts]
    return parts


def spoiler(text: pl.Series) -> int | None:
    """In a column of text that is mostly numbers, the first row that is none."""
    top = text.head(100)
    if top.str.contains(_NUMBER).sum() * 2 <= top.count():
        return None
    odd = ~text.str.contains(f"{_NUMBER}|{MISSING}|^$")
    return odd.arg_true()[0] if odd.any() else None


def plain(column: pl.Series) -> pl.Series:
    """In types that every format, and the store, can hold."""
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype.is_integer() and column.dtype != pl.UInt64:
        narrow = column.cast(pl.Int64, strict=False)
        return narrow if narrow.count() == column.count() else column.cast(pl.String)
    if (dtype := _storable(column.dtype)) != column.dtype:
        return column.to_physical().cast(dtype)
    return column


def _storable(dtype: Any) -> Any:
    """A map is its list of keys and values, and Arrow's JSON is its text."""
    if dtype.is_extension():
        return _storable(dtype.ext_storage())
    if isinstance(dtype, pl.Map):
        return _storable(pl.List(pl.Struct({"key": dtype.key, "value": dtype.value})))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _storable(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_storable(dtype.inner))
    return pl.String() if dtype in (pl.Int128, pl.UInt128) else dtype


def require_shallow(name: str, dtype: Any, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise FeaturekitError(
            f"the values of {quoted(name)} are nested more than {_DEEPEST} deep. Flatten them."
        )
    inner = [field.dtype for field in getattr(dtype, "fields", ())]
    for each in [dtype.inner] if isinstance(dtype, pl.List | pl.Array) else inner:
        require_shallow(name, each, depth + 1)


def meant(text: pl.Series, role: Role) -> pl.Series:
    """Numbers or truth values if all the cells are such, else the text as it was written."""
    if (integers := _integers(text)) is not None:
        return integers
    # Prose shows itself in its first cells, and is spared the passes below.
    is_prose = not _all(text.drop_nulls().head(20), r"^\s*\S{0,40}\s*$")
    if role in ("id", "labels") or (role == "feature" and is_prose):
        return text
    if role == "feature" and _all(text, _NUMBER):
        return text.cast(pl.Float64)
    cells = text.str.strip_chars().replace("", None)
    numbers = cells.set(cells.str.contains(MISSING), None)
    if role == "target":
        text, numbers = cells, numbers.str.strip_prefix("+")
    if (integers := _integers(numbers)) is not None:
        return integers
    commas = numbers.filter(numbers.str.contains(",", literal=True))
    if not _all(commas, _THOUSANDS):  # 1,234 alone could be either, so it stays text
        numbers = numbers.str.replace(",", ".", literal=True)
    if _all(numbers, _NUMBER) and not _are_labels(cells.filter(numbers.is_not_null()), role):
        return numbers.cast(pl.Float64)
    if _all(cells, "(?i)^(?:true|false)$"):
        return cells.str.to_lowercase() == "true"
    return text


def _are_labels(cells: pl.Series, role: Role) -> bool:
    """Whether what passes for fractions is lists or codes, such as "1,2" beside "1,20"."""
    written = cells.unique()
    fractions = written.filter(written.str.contains(r"[.,]\d*[1-9]"))
    if role != "target" and not fractions.str.contains(",", literal=True).any():
        return False
    numbers = fractions.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.n_unique() < fractions.str.replace(",", ".", literal=True).n_unique():
        return True
    # In lists, both numbers are labels that also stand alone. Half stars all end in 5.
    pairs = fractions.str.split(",")
    parts = pairs.explode()
    is_whole = parts.is_in(written.filter(written.str.contains(r"^\d+$")).implode())
    return pairs.list.last().n_unique() > 1 and _all(fractions, ",") and bool(is_whole.all())


def _integers(cells: pl.Series) -> pl.Series | None:
    """The cells as integers, if those would be written in the very same way."""
    for part in (cells.head(20), cells):
        integers = part.cast(pl.Int64, strict=False)
        if not integers.cast(pl.String).equals(part):
            return None
    return integers if integers.count() else None


def _all(cells: pl.Series, pattern: str) -> bool:
    return bool(cells.count() and cells.str.contains(pattern).all())
