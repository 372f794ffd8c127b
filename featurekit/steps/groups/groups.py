"""Rows grouped by a key of one or more columns. Null is a value like any other."""

import numpy as np
import polars as pl


def numbered(keys: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct keys in order of appearance, and each row's place among them."""
    distinct = _plain(keys).unique(maintain_order=True)
    return distinct, _joined(_plain(keys), distinct.with_row_index("place"))


class Keys:
    """Distinct keys, in which a block of rows is looked up without a pass over all of them."""

    def __init__(self, distinct: pl.DataFrame) -> None:
        self._schema, self._distinct = distinct.schema, distinct.with_row_index("place").rechunk()
        hashes = distinct.hash_rows().to_numpy()
        self._by_hash = np.argsort(hashes)
        self._hashes = hashes[self._by_hash]

    def places(self, keys: pl.DataFrame) -> pl.Series:
        """Each row's place among the keys. A key that is not there gets the next place."""
        keys = _plain(keys).cast(self._schema)
        sought = keys.hash_rows().unique().sort().to_numpy()
        first, end = (np.searchsorted(self._hashes, sought, side) for side in ("left", "right"))
        # Keys seldom share a hash, but the join must see all that do.
        found = [
            self._by_hash[(first + k)[first + k < end]]
            for k in range(max(1, (end - first).max(initial=0)))
        ]
        return _joined(keys, self._distinct[np.concatenate(found)]).fill_null(len(self._distinct))


def _joined(keys: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
    return keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")["place"]


def _plain(keys: pl.DataFrame) -> pl.DataFrame:
    """Names and the codes of categories are no part of a key."""
    return pl.DataFrame(
        (key.cast(pl.String) if key.dtype == pl.Categorical else key).alias(f"key_{place}")
        for place, key in enumerate(keys)
    )
