"""The rows that a step is given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core import values
from featurekit.engines.partitions import LocalPartitions, Partitions
from featurekit.errors import FeaturekitError, choices, quoted

T = TypeVar("T")

Borrowed: TypeAlias = Mapping[str, Sequence[Mapping[str, Any]]]
"""For each `Fitted` field, the state of each step that it names."""


@dataclass(frozen=True)
class Rows:
    """A step's inputs, by the names of its fields. It can read nothing else."""

    count: int
    inputs: Mapping[str, values.Named] = field(default_factory=dict)
    fitted: Borrowed = field(default_factory=dict)
    labels: pl.DataFrame | None = None
    positions: NDArray[np.int64] | None = None
    """In `transform`: where each row stood among the rows of `fit`, or None for unseen rows."""
    folder: Path = Path()
    """The data folder, for a field that holds an `fk.read` source."""
    scratch: Path = Path()
    """In `fit`: an empty folder for temporary files, kept until the state is stored."""
    classes: Mapping[str, pl.Series] = field(default_factory=dict)
    """With `labels`: each target's sorted values, those that only a hidden fold has included."""
    extra: pl.Series | None = None
    """With `labels`: which rows came from `extend`, if any did."""
    amounts: bool | None = None
    """With `labels`: whether the recipe takes them as amounts. None leaves it to their values."""
    by_fold: bool = False
    """In `fit`: whether each fold gets a fit of its own, so that all must give the same columns."""
    partitioner: Callable[[Callable[[Rows], Any], bool], Partitions] | None = None

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, name: str) -> pl.Series:
        """The one column that a field names."""
        named = declared(self.inputs, name, "Input")
        if len(named) != 1:
            raise FeaturekitError(f"{name}= takes one column, but {len(named)} were given.")
        return values.as_column(*named[0]).alias(name)

    def columns(self, name: str) -> list[pl.Series]:
        """Each of the columns that a field names."""
        return [
            values.as_column(*each).alias(name) for each in declared(self.inputs, name, "Input")
        ]

    def text(self, name: str = "text") -> pl.Series:
        """The one column that a field names, as strings."""
        column = self[name]
        if column.dtype.is_nested():
            source = self.inputs[name][0][0]
            advice = (
                "Take one of its columns, with .struct.field(...)."
                if column.dtype == pl.Struct
                else 'Join the tokens, with .list.join(" ").'
            )
            fault = f"holds {column.dtype}, not text"
            raise values.WrongKindError(source, fault, advice, "table()")
        return column.cast(pl.String)

    def table(self, name: str) -> pl.DataFrame:
        """All the columns of a field."""
        return values.as_table(declared(self.inputs, name, "Input"))

    def matrix(self, name: str) -> values.Matrix:
        """All the columns of a field, as float32 CSR."""
        return values.as_matrix(declared(self.inputs, name, "Input"))

    def numbers(self, name: str) -> values.Matrix | NDArray[np.float32]:
        """All the columns of a field: CSR if any of them is sparse, else a dense array."""
        named = declared(self.inputs, name, "Input")
        dense = all(isinstance(v, pl.Series | pl.DataFrame | np.ndarray) for _, v in named)
        return values.as_array(named) if dense else values.as_matrix(named)

    def state(self, name: str) -> Mapping[str, Any]:
        """The stored state of the one step that a `Fitted` field names."""
        return only_state(self.fitted, name)

    def states(self, name: str) -> Sequence[Mapping[str, Any]]:
        """The stored state of each step that a `Fitted` field names."""
        return declared(self.fitted, name, "Fitted")

    def map(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """In `fit`: `function` of each partition's inputs in turn. Only one is in memory."""
        return self.partitions(function, threaded=False).start(_as_result)

    def partitions(self, read: Callable[[Rows], Any], threaded: bool) -> Partitions:
        """In `fit`: for several passes over what `read` makes of each partition's inputs."""
        if self.partitioner:
            return self.partitioner(read, threaded)
        return LocalPartitions([self], read)

    @property
    def target(self) -> NDArray[Any]:
        """In `fit` of a supervised step: the labels, with one column each if there are several."""
        if self.labels is None:
            raise FeaturekitError(
                "only `fit` of a step with `supervised = True` can read the target. For "
                "`transform`, keep what it needs in the state."
            )
        return (self.labels.to_series() if self.labels.width == 1 else self.labels).to_numpy()


def _as_result(result: T) -> tuple[tuple[()], T]:
    return (), result


def only_state(borrowed: Borrowed, name: str) -> Mapping[str, Any]:
    states = declared(borrowed, name, "Fitted")
    if len(states) != 1:
        raise FeaturekitError(f"{name}= takes one step, but {len(states)} were given.")
    return states[0]


def declared(given: Mapping[str, T], name: str, mark: str) -> T:
    if name not in given:
        raise FeaturekitError(
            f"the step reads {quoted(name)}, but has no field `{name}: fk.{mark}`. Rows go by the "
            "name of the field, not of the column. "
            + choices(name, given, f"fields marked fk.{mark}")
        )
    return given[name]
