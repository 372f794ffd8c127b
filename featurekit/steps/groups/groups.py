"""Rows grouped by a key of one or more columns. Null is a value like any other."""

from functools import cached_property

import numpy as np
import polars as pl
from blake3 import blake3
from numpy.typing import NDArray

from featurekit.core.step import State, Step

_HASH = "hash"
_JOINS_PER_SEARCH = 4
"""About how many keys a join takes in while one is found by its hash."""


def numbered(keys: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct keys in order of appearance, and each row's place among them."""
    keys = _plain(keys)
    rows = keys.with_row_index("place")
    first = rows.select(pl.col("place").min().over(keys.columns)).to_series()
    is_first = first == rows["place"]
    return keys.filter(is_first), (is_first.cum_sum().gather(first) - 1).alias("place")


def hashed(keys: pl.DataFrame) -> pl.DataFrame:
    """Keys as a saved recipe holds them. polars' own hashes change from release to release."""
    plain = _plain(keys).with_columns(
        pl.selectors.temporal().to_physical(), pl.selectors.float().replace(-0.0, 0.0)
    )
    hashes = [blake3(ascii(key).encode()).digest(16) for key in plain.iter_rows()]
    return pl.DataFrame({_HASH: hashes}, {_HASH: pl.Binary})


class Keyed(Step):
    """A step whose state has the distinct "keys" of the fitted rows. It saves only their hashes."""

    def state_to_save(self, state: State) -> State:
        return state | {"keys": hashed(state["keys"])}

    def prepare(self, state: State) -> State:
        return state | {"keys": Keys(state["keys"])}


class Keys:
    """Distinct keys, in which a few rows are looked up without a pass over all of them."""

    def __init__(self, distinct: pl.DataFrame) -> None:
        self._schema, self._distinct = distinct.schema, distinct.with_row_index("place")

    def __len__(self) -> int:
        return len(self._distinct)

    def places(self, keys: pl.DataFrame) -> pl.Series:
        """Each row's place among the keys. A key that is not there gets the next place."""
        keys = hashed(keys) if _HASH in self._schema else _plain(keys).cast(self._schema)
        are_few = len(keys) * _JOINS_PER_SEARCH < len(self)
        return _joined(keys, self._alike(keys) if are_few else self._distinct).fill_null(len(self))

    @cached_property
    def _by_hash(self) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
        self._distinct = self._distinct.rechunk()
        hashes = self._distinct.drop("place").hash_rows().to_numpy()
        order = np.argsort(hashes)
        return hashes[order], order

    def _alike(self, keys: pl.DataFrame) -> pl.DataFrame:
        """The distinct keys that have the hash of one of these."""
        hashes, order = self._by_hash
        sought = keys.hash_rows().unique().sort().to_numpy()
        first, end = (np.searchsorted(hashes, sought, side) for side in ("left", "right"))
        # Keys seldom share a hash, but the join must see all that do.
        most = int((end - first).max(initial=1))
        found = [order[(first + k)[first + k < end]] for k in range(most)]
        return self._distinct[np.concatenate(found)]


def _joined(keys: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
    return keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")["place"]


def _plain(keys: pl.DataFrame) -> pl.DataFrame:
    """Names and the codes of categories are no part of a key."""
    return pl.DataFrame(
        (key.cast(pl.String) if key.dtype == pl.Categorical else key).alias(f"key_{place}")
        for place, key in enumerate(keys)
    )
