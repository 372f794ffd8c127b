"""Looking through what is about to be saved, for training texts and for secrets."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from featurekit.core.files import File
from featurekit.errors import FeaturekitError, quoted
from featurekit.portable.program import Program

_SOUGHT_INSIDE, _LARGEST_SEARCHED = 2000, 64 << 20


def texts_in(value: Any) -> pl.Series:
    """Every text that a state, a file's bytes or a source holds."""
    return pl.concat([pl.Series("", [], pl.String), *_parts(value)]).drop_nulls()


def texts_of_program(program: Program) -> pl.Series:
    return texts_in([program.pickled, *(module.source for module in program.modules.values())])


def texts_of_file(file: File) -> pl.Series:
    small = (path for path in file.contents() if path.stat().st_size < _LARGEST_SEARCHED)
    return texts_in([path.read_bytes() for path in small])


class TrainingTexts:
    """Those that are long enough to be someone's words, and not a term or a category."""

    def __init__(self, columns: Iterable[pl.Series]) -> None:
        texts = texts_in(list(columns)).str.to_lowercase().unique(maintain_order=True)
        size = texts.str.len_bytes()
        is_long = (size >= 24) | ((size >= 12) & (texts.str.count_matches(" ") >= 2))
        self._texts = texts.filter(is_long)
        # A search inside other texts needs an automaton, which is slow to make for many.
        step = len(self._texts) // _SOUGHT_INSIDE + 1
        self._some = self._texts.gather_every(step).str.slice(0, 100).to_list()

    def count_in(self, held: pl.Series) -> int:
        if not (self._some and (held.str.len_bytes() >= 12).any()):
            return 0
        held = held.str.to_lowercase()
        whole = self._texts.is_in(held.implode()).sum()
        inside = held.str.extract_many(self._some).explode().drop_nulls().n_unique()
        return int(max(whole, inside))


def refuse_secrets(held: pl.Series, secrets: Mapping[str, str], whose: str) -> None:
    for name, value in secrets.items():
        if held.str.contains(value, literal=True).any():
            raise FeaturekitError(
                f"{whose} holds the value of the environment variable {quoted(name)}, which is "
                "never saved. Read the variable inside the function that needs it, and keep it "
                "out of what `fit` returns."
            )


def _parts(value: Any) -> Iterator[pl.Series]:
    if isinstance(value, np.ndarray):
        value = (
            value.tobytes()
            if value.dtype == np.uint8
            else value.tolist()
            if value.dtype.kind in "US"
            else None
        )
    if isinstance(value, str | bytes):
        text = value if isinstance(value, bytes) else value.encode(errors="ignore")
        yield pl.Series([text.decode(errors="ignore")])
    elif isinstance(value, pl.Series):
        if value.dtype == pl.Struct:
            yield from _parts(value.struct.unnest())
        elif value.dtype.is_nested():
            yield from _parts(value.explode())
        elif value.dtype in (pl.String, pl.Categorical, pl.Enum):
            yield value.cast(pl.String)
    elif isinstance(value, pl.DataFrame | list | tuple | dict):
        items = [*value, *value.values()] if isinstance(value, dict) else list(value)
        yield pl.Series([item for item in items if isinstance(item, str)], dtype=pl.String)
        for item in items:
            if not isinstance(item, str | int | float):
                yield from _parts(item)
