"""Single rows of an expensive feature, found by the hash of what they were made from.

One entry lists the shards of a definition. A shard is two values: `NAME/rows`, and `NAME/keys`,
whose three rows are the halves of each hash, in order, and the place of its row.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from featurekit.core.values import Value, stacked
from featurekit.store.records import DamagedError, Entry, Stored
from featurekit.store.session import Session
from featurekit.store.store import Store

Hashes = NDArray[np.uint64]
"""Rows by 2."""

_SMALL, _MOST_SMALL = 32 << 20, 12
_REMEMBERED = 1000


class _Shard(NamedTuple):
    keys: Stored
    rows: Stored

    @property
    def size(self) -> int:
        return self.keys.size + self.rows.size


def joined(entry: Entry, other: Entry | None) -> Entry:
    """Two lists of shards as one. If they are none, or stem from other files, the first."""
    if other is None or entry.absorbed is None or other.absorbed is None:
        return entry
    if any(other.observed.get(label, found) != found for label, found in entry.observed.items()):
        return entry
    absorbed = dict.fromkeys([*other.absorbed, *entry.absorbed])
    values = {
        n: v
        for n, v in (other.values | entry.values).items()
        if n.partition("/")[0] not in absorbed
    }
    observed = other.observed | entry.observed
    return Entry(entry.key, values, observed=observed, absorbed=list(absorbed)[-_REMEMBERED:])


class Shards:
    """A damaged shard counts as missing. Whoever adds must hold the key's lock."""

    def __init__(self, store: Store, key: str, session: Session) -> None:
        self._store, self._session = store, session
        entry = store.entry(key) or Entry(key, {}, absorbed=[])
        session.claim(f"{key}.json", *(stored.file for stored in entry.values.values()))
        self.entry, self._shards = entry, dict[str, _Shard]()
        for name in dict.fromkeys(name.partition("/")[0] for name in entry.values):
            with suppress(DamagedError, KeyError):
                shard = _Shard(entry.values[f"{name}/keys"], entry.values[f"{name}/rows"])
                if all(map(store.holds, shard)):
                    self._shards[name] = shard

    def has(self, hashes: Hashes) -> NDArray[np.bool_]:
        found = np.zeros(len(hashes), bool)
        for _, asked, _ in self._found(hashes):
            found[asked] = True
        return found

    def rows(self, hashes: Hashes) -> Value:
        """All of them must be there. One shard's rows are in memory at a time."""
        parts, order = [], []
        for shard, asked, places in self._found(hashes):
            first = int(places.min())
            parts.append(self._read(shard.rows, first, int(places.max()) + 1)[places - first])
            order.append(asked)
        return stacked(parts)[np.argsort(np.concatenate(order))]  # type: ignore[no-any-return]

    def sample(self) -> Value | None:
        """No rows, with the columns of those that are stored."""
        return next((self._read(shard.rows, 0, 0) for shard in self._shards.values()), None)

    def add(self, hashes: Hashes, rows: Value, observed: dict[str, str]) -> None:
        self._put(hashes, rows)
        absorbed = self._merge()
        values = {
            f"{name}/{part}": stored
            for name, shard in self._shards.items()
            for part, stored in shard._asdict().items()
        }
        earlier = [name for name in self.entry.absorbed or () if name not in self._shards]
        absorbed = [*earlier, *absorbed][-_REMEMBERED:]
        self.entry = structs.replace(
            self.entry, values=values, observed=observed, absorbed=absorbed
        )
        self._session.add(self.entry)

    def _put(self, hashes: Hashes, rows: Value) -> str:
        order = np.lexsort(hashes.T[::-1])
        keys = self._session.save([np.vstack([hashes[order].T, order.astype(np.uint64)])])
        self._shards[name := keys.content] = _Shard(keys, self._session.save([rows]))
        return name

    def _merge(self) -> list[str]:
        """Small shards of like size become one, so that a row is written again only a few times."""
        small = sorted((s.size, name) for name, s in self._shards.items() if s.size < _SMALL)
        if len(small) <= _MOST_SMALL:
            return []
        names, total = list[str](), 0
        for size, name in small:
            if len(names) < _MOST_SMALL // 2 or (size <= total and total < 2 * _SMALL):
                names, total = [*names, name], total + size
        shards = [self._shards.pop(name) for name in names]
        keys = (self._read(shard.keys) for shard in shards)
        hashes = np.concatenate([own[:2, np.argsort(own[2])].T for own in keys])
        first = first_of_each(hashes)
        merged = self._put(hashes[first], stacked([self._read(s.rows) for s in shards])[first])
        return [name for name in names if name != merged]

    def _found(self, hashes: Hashes) -> Iterator[tuple[_Shard, NDArray[np.intp], NDArray[np.intp]]]:
        """For each shard with any: which of the hashes it has, and the places of their rows."""
        left = np.argsort(hashes[:, 0])
        for shard in self._shards.values():
            high, low, places = self._read(shard.keys)
            at, hits = np.searchsorted(high, hashes[left, 0]), np.zeros(len(left), bool)
            trying = np.arange(len(left))
            while len(trying := trying[at[trying] < len(high)]):  # Two may share a first half.
                trying = trying[high[at[trying]] == hashes[left[trying], 0]]
                hits[trying] = low[at[trying]] == hashes[left[trying], 1]
                trying = trying[~hits[trying]]
                at[trying] += 1
            if hits.any():
                yield shard, left[hits], places[at[hits]].astype(np.intp)
                left = left[~hits]

    def _read(self, stored: Stored, start: int = 0, stop: int | None = None) -> Any:
        return self._store.open(stored, "a shard of rows").read(start, stop)


def first_of_each(hashes: Hashes) -> NDArray[np.intp]:
    """Where each distinct hash first stands, in order."""
    order = np.lexsort(hashes.T)
    is_new = np.diff(hashes[order], axis=0).any(axis=1)
    firsts: NDArray[np.intp] = order[np.append(True, is_new)[: len(order)]]
    return np.sort(firsts)
