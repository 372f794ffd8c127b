"""The features of one set of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core import forks, values
from featurekit.core.cuts import Cut, cuts_of
from featurekit.errors import FeaturekitError, choices, quoted
from featurekit.results.display import Summary
from featurekit.store.handle import Readable

NO_MODEL = (
    "this build has no model. Give its recipe one, as in "
    'fk.Recipe(..., model=fk.Linear(["words", "chars"])), and build all of it.'
)
_READERS = {"table": "table", "sparse": "matrix", "dense": "array"}

HiddenFolds: TypeAlias = Callable[[Sequence[str], int], Mapping[str, Readable]]
"""Gives the training rows of some features, made without the labels of one fold."""


class Fold(NamedTuple):
    """Places in the split, and the same rows of the features as float32 CSR."""

    fit_rows: NDArray[np.intp]
    score_rows: NDArray[np.intp]
    fit_matrix: values.Matrix
    score_matrix: values.Matrix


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
    _using_labels: frozenset[str] = frozenset()
    _hidden_folds: HiddenFolds | None = None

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
        return (
            _array(labels.to_series())
            if labels.width == 1
            else np.column_stack(list(map(_array, labels)))
        )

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

    def folds(self, *names: Any, repeat: int | None = 0) -> list[Cut]:
        """Rows to train on and rows to score, for each fold: scikit-learn's `cv=`.

        names: the features that the model will read. They must be given if any feature of the
            build uses labels, and such features are refused: use `cv` for them.
        repeat: which cut, or None for all. It may also be the one argument.
        """
        if len(names) == 1 and not isinstance(only := names[0], str | list | tuple):
            names, repeat = (), only
        if names:
            chosen(names, self._outputs)
        if leaking := [name for name in names or self.names if name in self._using_labels]:
            free = 'Name the features that the model reads, as in folds("words"), or use'
            raise FeaturekitError(
                f"{', '.join(map(quoted, leaking))} {'uses' if len(leaking) == 1 else 'use'} "
                "labels, so the rows to train on have seen those of the rows to score, and the "
                f"score would be too high. {'Use' if names else free} cv(...), which makes the "
                "features again without each fold."
            )
        return self._cuts(repeat)

    def cv(self, *names: str) -> Folded:
        """For each fold, the rows and matrices to fit on and to score, made without its labels.

        A feature that uses labels is computed again for each fold when first asked for, and cached.
        """
        outputs = {name: self._outputs[name] for name in chosen(names, self._outputs)}
        labelled = [name for name in names if name in self._using_labels]
        folds = []
        for fold, cut in enumerate(self._cuts(0)):
            hidden = self._hidden_folds(labelled, fold) if labelled and self._hidden_folds else {}
            folds.append((cut, replace(self, _outputs={**outputs, **hidden})))
        return Folded(folds, names)

    def _cuts(self, repeat: int | None) -> list[Cut]:
        if self._folds is None:
            raise FeaturekitError(
                f"split {quoted(self.name)} has no folds. The training split has them if the "
                "recipe says folds=fk.Folds()."
            )
        cuts = list(map(_array, self._folds.read()))
        if repeat is not None and not 0 <= repeat < len(cuts):
            raise FeaturekitError(f"there is no repeat {repeat}: the folds have {len(cuts)}.")
        wanted = cuts if repeat is None else [cuts[repeat]]
        return [cut for fold_of_row in wanted for cut in cuts_of(fold_of_row, ~self.extra)]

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


@dataclass(frozen=True)
class Folded(Sequence[Fold]):
    """Each fold's matrices are a copy, so one is made only when it is asked for."""

    views: list[tuple[Cut, Split]]
    """For each fold, its rows and the whole split as it is without its labels."""
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return replace(self, views=self.views[place])
        (fit_rows, score_rows), view = self.views[place]
        matrix = view.matrix(*self.names)
        return Fold(fit_rows, score_rows, matrix[fit_rows], matrix[score_rows])


def largest(
    line: values.Matrix, names: Sequence[str] | pl.Series | None, count: int
) -> pl.DataFrame:
    """The largest values of a matrix of one row. Columns without names are numbered."""
    forks.require_queries("top_terms")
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
