"""Rows grouped by a key of one or more columns. Null is a value like any other."""

import numpy as np
import polars as pl
from blake3 import blake3

from featurekit.core.step import State, Step

_HASH = "hash"


def numbered(keys: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct keys in order of appearance, and each row's place among them."""
    distinct = _plain(keys).unique(maintain_order=True)
    return distinct, _joined(_plain(keys), distinct.with_row_index("place"))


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
    """Distinct keys, in which a block of rows is looked up without a pass over all of them."""

    def __init__(self, distinct: pl.DataFrame) -> None:
        self._schema, self._distinct = distinct.schema, distinct.with_row_index("place").rechunk()
        hashes = distinct.hash_rows().to_numpy()
        self._by_hash = np.argsort(hashes)
        self._hashes = hashes[self._by_hash]

    def __len__(self) -> int:
        return len(self._distinct)

    def places(self, keys: pl.DataFrame) -> pl.Series:
        """Each row's place among the keys. A key that is not there gets the next place."""
        keys = hashed(keys) if _HASH in self._schema else _plain(keys).cast(self._schema)
        sought = keys.hash_rows().unique().sort().to_numpy()
        first, end = (np.searchsorted(self._hashes, sought, side) for side in ("left", "right"))
        # Keys seldom share a hash, but the join must see all that do.
        found = [
            self._by_hash[(first + k)[first + k < end]]
            for k in range(max(1, (end - first).max(initial=0)))
        ]
        return _joined(keys, self._distinct[np.concatenate(found)]).fill_null(len(self))


def _joined(keys: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
    return keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")["place"]


def _plain(keys: pl.DataFrame) -> pl.DataFrame:
    """Names and the codes of categories are no part of a key."""
    return pl.DataFrame(
        (key.cast(pl.String) if key.dtype == pl.Categorical else key).alias(f"key_{place}")
        for place, key in enumerate(keys)
    )
