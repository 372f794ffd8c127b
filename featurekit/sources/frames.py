"""Other libraries' tables as polars frames."""

import sys
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, described


def is_frame(given: Any) -> bool:
    return (
        isinstance(given, pl.DataFrame | pl.LazyFrame)
        or hasattr(given, "__arrow_c_stream__")
        or is_pandas(given)
        or _is(given, "datasets", "Dataset")
    )


def is_pandas(given: Any) -> bool:
    return _is(given, "pandas", "DataFrame")


def as_frame(given: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        return given
    if is_pandas(given):
        try:
            frame: pl.DataFrame = pl.from_pandas(given, include_index=any(given.index.names))
        except (ValueError, TypeError) as error:
            raise FeaturekitError(
                f"a pandas column must hold values of one type: {error}"
            ) from None
        return frame
    if _is(given, "datasets", "Dataset"):
        # Its own table knows nothing of a shuffle or a filter. A class of -1 stands for none.
        classes = [n for n, kind in given.features.items() if _is(kind, "datasets", "ClassLabel")]
        rows = pl.DataFrame(given.with_format("arrow")[:])
        return rows.with_columns(pl.col(classes).replace(-1, None))
    if is_frame(given):
        return pl.DataFrame(given)
    raise FeaturekitError(
        "expected a polars or pandas frame, a Hugging Face Dataset or an Arrow stream, but got "
        f"{described(given)}."
    )


def _is(given: Any, library: str, kind: str) -> bool:
    return isinstance(given, getattr(sys.modules.get(library), kind, ()))
