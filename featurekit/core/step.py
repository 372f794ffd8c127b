"""What every step is, built in or a user's own."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

import numpy as np
import polars as pl
from numpy.typing import NDArray

from featurekit.core.batching import Batching
from featurekit.core.rows import Borrowed, Rows, declared, only_state
from featurekit.errors import FeaturekitError, Site, choices, refuse_unknown

if TYPE_CHECKING:
    from featurekit.core.values import Value

_UNRESOLVED_STAY: dict[str, Any] = {}
if sys.version_info >= (3, 14):  # An annotation may name what only a type checker imports.
    from annotationlib import Format

    _UNRESOLVED_STAY["format"] = Format.FORWARDREF

F = TypeVar("F", bound=Callable[..., Any])

Input: TypeAlias = "str | pl.Expr | Step | Sequence[str | pl.Expr | Step]"
"""Marks a field whose rows the step reads: names, expressions or steps, one or several."""

Fitted: TypeAlias = "str | Step | Sequence[str | Step]"
"""Marks a field whose fitted state the step reads: steps or their names, one or several."""

State: TypeAlias = dict[str, Any]
"""What `fit` learned: polars frames, numpy arrays, sparse matrices and JSON values, by name."""


class StoredState(dict[str, Any]):
    """What `prepare` is given: the step's own state, and the states that it borrows."""

    def __init__(self, own: Mapping[str, Any], borrowed: Borrowed) -> None:
        super().__init__(own)
        self._borrowed = borrowed

    def __missing__(self, name: str) -> Any:
        raise KeyError(f"the state has no {name!r}. {choices(str(name), self, 'keys from fit')}")

    def of(self, name: str) -> Mapping[str, Any]:
        """The state of the one step that a `Fitted` field names."""
        return only_state(self._borrowed, name)

    def all_of(self, name: str) -> Sequence[Mapping[str, Any]]:
        """The state of each step that a `Fitted` field names."""
        return declared(self._borrowed, name, "Fitted")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class Step:
    """Learns state from the `fit_on` splits, then transforms any rows with it.

    A subclass is a frozen dataclass: its fields are its parameters, its key and its repr.
    Each also takes `version=`, a number that stands for its code and all that the code touches.
    """

    supervised: ClassVar[bool] = False
    """Whether `fit` reads `rows.target`. Training rows are then transformed out of fold."""

    per_row: ClassVar[bool] = False
    """Whether rows are so expensive that each distinct one is stored, and never computed again."""

    site: ClassVar[Site]

    def __init_subclass__(cls) -> None:
        own_constructor = "__init__" in vars(cls)
        inherited = getattr(cls, "__dataclass_fields__", {})
        annotations = inspect.get_annotations(cls, **_UNRESOLVED_STAY)
        version = getattr(cls, "version", None)
        # Added to each class, since a field of the base would take the first place in all.
        is_new = "version" not in annotations and (
            "version" in vars(cls) or "version" not in inherited
        )
        if is_new and isinstance(version, int | float | str | None):
            cls.__annotations__ = annotations | {"version": object}
            cls.version = dataclasses.field(default=version, kw_only=True)  # type: ignore[attr-defined]
        dataclasses.dataclass(frozen=True, eq=False, repr=False, init=not own_constructor)(cls)
        # Step's own guard explains more, and lets a user add @dataclass without a clash.
        del cls.__setattr__, cls.__delattr__

    def __setattr__(self, name: str, value: object) -> None:
        if name not in {field.name for field in fields_of(self)} or name in vars(self):
            raise FeaturekitError(
                f"{type(self).__name__} sets self.{name}, but a step is frozen. Declare parameters "
                "as annotated fields, and return what is learned from `fit` as a dict."
            )
        object.__setattr__(self, name, value)

    def __new__(cls, *_: Any, **named: Any) -> Self:
        site = Site.of_caller()
        refuse_unknown(cls, named, site)
        step = super().__new__(cls)
        object.__setattr__(step, "site", site)
        return step

    def fit(self, rows: Rows) -> State:
        """Learn from all the rows of the `fit_on` splits."""
        return {}

    def fit_each(
        self, rows: Rows, memberships: Sequence[NDArray[np.bool_]], folds: NDArray[np.int16]
    ) -> Iterator[State]:
        """In place of `fit`, for a supervised step that learns all its folds in one pass.

        It gets every training row with its fold, and yields a state for each mask of rows. No
        label outside a mask may reach that state.
        """
        raise NotImplementedError

    def transform(self, rows: Rows, state: Any) -> Value:
        """One row out for each row in, whatever other rows come with it.

        A step that leaves this out has state only, for other steps to read.
        """
        raise NotImplementedError

    def prepare(self, state: StoredState) -> Any:
        """Turn stored state into what `transform` is given, once for any number of calls."""
        return state

    def state_to_save(self, state: State) -> State:
        """What a saved recipe holds in place of `state`. `prepare` must take either."""
        return state

    def rows_kept(self, state: State) -> str | None:
        """What `state` holds for each fitted row, in words, for `save` to tell."""
        return None

    def column_names(self, state: State) -> Sequence[str] | pl.Series | None:
        """Names for the columns of a matrix. Without them, they are numbered."""
        return None

    def batching(self) -> Batching:
        """With `per_row`: how rows are handed to `transform`."""
        return Batching()

    def remarks(self, rows: Rows, state: Any) -> Mapping[str, int]:
        """With `per_row`: counts of rows for `build` to tell, such as {"were cut": 3}."""
        return {}

    def check_inputs(self, steps: Mapping[str, Sequence[Step | None]]) -> None:
        """Refuse steps that it cannot read, now that names stand for them. None is a column."""

    def chosen_targets(self) -> Sequence[str]:
        """Which of the recipe's targets `fit` is given. None stands for all."""
        return ()

    def fits_on_threads(self) -> bool:
        """Whether the fits for several folds may run at the same time."""
        return False

    def inputs(self) -> Mapping[str, Input]:
        """Whose rows the step reads, under the names that `Rows` gives them."""
        return self._marked("Input")

    def fitted_inputs(self) -> Mapping[str, Fitted]:
        """Whose fitted state the step reads, under the names that `Rows.state` gives them."""
        return self._marked("Fitted")

    def parameters(self) -> Mapping[str, Any]:
        """All that the step holds but its inputs. With its code, this is the key's definition."""
        left_out = {"site", *self.inputs(), *self.fitted_inputs()}
        if (version := getattr(self, "version", None)) is None or callable(version):
            left_out.add("version")
        return {
            name: value
            for name, value in ({"version": version} | vars(self)).items()
            if name not in left_out
            and not isinstance(getattr(type(self), name, None), functools.cached_property)
        }

    def _marked(self, mark: str) -> dict[str, Any]:
        # Annotations are compared as text, because evaluating them would import their libraries.
        pattern = rf"\b{mark}\b|{re.escape(globals()[mark])}"
        # A None that the annotation does not allow is kept, for the plan to refuse.
        return {
            field.name: value
            for field in fields_of(self)
            if re.search(pattern, kind := str(field.type))
            and (
                (value := getattr(self, field.name)) is not None
                or not (field.default is None or re.search("None|Optional", kind))
            )
        }

    def __repr__(self) -> str:
        given = (
            f"{field.name}={value if isinstance(value, pl.Expr) else repr(value)}"
            for field in fields_of(self)
            if repr(value := getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(given)})"


def fields_of(step: Step) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(step)  # type: ignore[arg-type]


def overrides(step: Step, method: str) -> bool:
    return getattr(type(step), method) is not getattr(Step, method)


def versioned(version: int | str) -> Callable[[F], F]:
    """Decorate a function whose `version` stands for its code and all that it touches.

    It is then neither watched nor tried again, which suits clients, keys and paid calls.
    """
    if not isinstance(version, int | str):
        raise FeaturekitError("give the version, as in @fk.versioned(1).", Site.of_caller())

    def marked(function: F) -> F:
        vars(function)["version"] = version
        return function

    return marked
