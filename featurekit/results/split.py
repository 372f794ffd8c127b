"""The features of one set of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core import values
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.results.display import Summary
from featurekit.store.handle import Readable

_READERS = {"table": "table", "sparse": "matrix", "dense": "array"}


@dataclass(frozen=True, eq=False)
class Split:
    """Rows are in source order everywhere. What it returns is yours to edit."""

    name: str
    _count: int
    _ids: Readable
    _outputs: Mapping[str, Readable]
    _column_names: Callable[..., list[str]]
    _target: Mapping[str, Readable]
    _folds: Readable | None = None
    _extra: Readable | None = None

    def __len__(self) -> int:
        return self._count

    @property
    def names(self) -> list[str]:
        """The features that have rows."""
        return list(self._outputs)

    @property
    def ids(self) -> NDArray[Any]:
        return _array(self._ids.read())

    @property
    def target(self) -> NDArray[Any] | None:
        """The labels, with a column each if there are several. None if the split has none."""
        if not self._target:
            return None
        labels = pl.DataFrame({name: column.read() for name, column in self._target.items()})
        return _array(labels.to_series()) if labels.width == 1 else labels.to_numpy(writable=True)

    @property
    def extra(self) -> NDArray[np.bool_]:
        """Which rows came from `extend`. They are for training, never for scoring."""
        return np.zeros(len(self), bool) if self._extra is None else _array(self._extra.read())

    def matrix(self, *names: str) -> values.Matrix:
        """Features side by side, as float32 CSR. One sparse feature alone is memory-mapped."""
        return values.as_matrix(self._read(names))

    def array(self, *names: str) -> NDArray[np.float32]:
        """Dense features side by side. One dense matrix alone is memory-mapped."""
        return values.as_array(self._read(names))

    def table(self, *names: str) -> pl.DataFrame:
        """Features that are not sparse, side by side."""
        return values.as_table(self._read(names))

    def batches(self, *names: str, size: int = 65_536) -> Iterator[tuple[slice, values.Matrix]]:
        """The rows of `matrix(*names)` in turn, each batch with its place, for `partial_fit`."""
        if size < 1:
            raise FeaturekitError(f"a batch needs at least one row, not {size}.")
        for start in range(0, len(self), size):
            stop = min(start + size, len(self))
            yield slice(start, stop), values.as_matrix(self._read(names, start, stop))

    def folds(self, repeat: int | None = 0) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Rows to train on and rows to score, for each fold: scikit-learn's `cv=`.

        `repeat=None` gives the folds of all repeats. Extra rows are never scored.
        """
        if self._folds is None:
            raise FeaturekitError(
                f"split {quoted(self.name)} has no folds. The training split has them if the "
                "recipe says folds=fk.Folds()."
            )
        cuts = self._folds.read().to_numpy().T
        if repeat is not None and not 0 <= repeat < len(cuts):
            raise FeaturekitError(f"there is no repeat {repeat}: the folds have {len(cuts)}.")
        own = ~self.extra
        return [
            (np.flatnonzero(cut != fold), np.flatnonzero((cut == fold) & own))
            for cut in (cuts if repeat is None else [cuts[repeat]])
            for fold in range(cut.max() + 1)
        ]

    def top_terms(self, name: str, row: int, count: int = 10) -> pl.DataFrame:
        """The largest values of one row of a feature, with the names of their columns."""
        if not -len(self) <= row < len(self):
            raise FeaturekitError(
                f"split {quoted(self.name)} has {len(self)} rows, so no row {row}."
            )
        row %= len(self)
        line = values.as_matrix(self._read((name,), row, row + 1))
        return largest(line, self._column_names(name), count)

    def _read(
        self, names: tuple[str, ...], start: int = 0, stop: int | None = None
    ) -> values.Named:
        return [
            (name, self._outputs[name].read(start, stop)) for name in chosen(names, self._outputs)
        ]

    def _summary(self) -> Summary:
        rows = []
        for name, output in self._outputs.items():
            form = output.read(0, 0)
            kind = values.kind_of(form)
            if kind == "column":
                rows.append([name, str(form.dtype), "1", "table"])
            else:
                rows.append([name, kind, f"{form.shape[1]:,}", _READERS[kind]])
        target = f", target {', '.join(self._target)}" if self._target else ""
        title = f"Split {self.name}: {len(self):,} rows{target}"
        return Summary(title, ["feature", "kind", "columns", "read with"], rows)

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


def largest(
    line: values.Matrix, names: Sequence[str] | pl.Series | None, count: int
) -> pl.DataFrame:
    """The largest values of a matrix of one row. Columns without names are numbered."""
    places = pl.Series("term", line.indices)
    terms = places if names is None else pl.Series("term", names, pl.String).gather(places)
    table = pl.DataFrame([terms.cast(pl.String), pl.Series("value", line.data).fill_nan(None)])
    return table.drop_nulls().sort("value", descending=True, maintain_order=True).head(count)


def chosen(names: tuple[str, ...], known: Mapping[str, object]) -> tuple[str, ...]:
    if not names:
        raise FeaturekitError(f"name at least one feature. {choices('', known, 'features')}")
    for name in names:
        if not isinstance(name, str):
            raise FeaturekitError('give the names one by one, as in matrix("words", "chars").')
        if name not in known:
            raise FeaturekitError(
                f"there is no feature {quoted(name)}. {choices(name, known, 'features')}"
            )
    return names


def _array(column: pl.Series) -> NDArray[Any]:
    return column.to_numpy(writable=True)
