"""Ragged sequences as padded batches of numpy arrays."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from featurekit.engines.word_vectors.flags import unpacked
from featurekit.engines.word_vectors.tokens import check_cut, flattened, length_at
from featurekit.errors import FeaturekitError


class Batch(NamedTuple):
    rows: NDArray[np.int64]
    """Where each row stands in the split, to pick its label and its other features."""
    ids: NDArray[np.int64]
    """Rows by tokens, padded with 0."""
    flags: NDArray[np.float32]
    """Rows by tokens by 4: all capitals, first capital, only the first capital, no vector."""
    lengths: NDArray[np.int64]
    """The tokens of each row that are in the batch."""


class SubwordBatch(NamedTuple):
    rows: NDArray[np.int64]
    ids: NDArray[np.int64]
    """Rows by tokens, padded with the tokeniser's own id."""
    mask: NDArray[np.int64]
    """1 for a token, and 0 for padding."""
    types: NDArray[np.int64]


class Batches:
    """Each batch is as wide as its rows need. For PyTorch: DataLoader(batches, batch_size=None).

    sequences: the table of an `fk.Sequences` or `fk.Subwords` feature.
    rows: the rows to use, as indices or a mask, such as one side of a fold. The default is all.
    shuffle: the order then follows from `seed` and `set_epoch` alone.
    bucket: put rows of like length together, which leaves almost no padding.
    percentile: cut each batch at the length that this share of its rows do not exceed.
    truncate, pad: the side, "end" or "start", that a long row loses and a short one is filled on.
    """

    def __init__(
        self,
        sequences: pl.DataFrame,
        size: int = 512,
        *,
        rows: ArrayLike | None = None,
        shuffle: bool = True,
        bucket: bool = False,
        percentile: float = 100,
        truncate: Literal["end", "start"] = "end",
        pad: Literal["end", "start"] = "end",
        seed: int = 0,
    ) -> None:
        columns = sequences.columns if isinstance(sequences, pl.DataFrame) else []
        beside = "types" if "padding" in columns else "flags"
        if not {"ids", beside} <= {*columns}:
            raise FeaturekitError(
                "expected the table of an fk.Sequences or fk.Subwords feature, as in "
                'train.table("sequences").'
            )
        if size < 1:
            raise FeaturekitError(f"a batch needs at least one row, not {size}.")
        check_cut(percentile, truncate, pad)
        # Only numpy arrays are kept, because polars can hang in a DataLoader's forked worker.
        ids, self._offsets = flattened(sequences["ids"])
        self._ids, self._beside = ids.to_numpy(), flattened(sequences[beside])[0].to_numpy()
        self._padding = next(iter(sequences["padding"]), 0) if beside == "types" else None
        self._lengths = np.diff(self._offsets)
        self._rows = _chosen(rows, len(sequences))
        self._size, self._shuffle, self._bucket, self._seed = size, shuffle, bucket, seed
        self._percentile, self._truncate, self._pad = percentile, truncate, pad
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Deal the rows anew. Without this call, every pass has the same batches."""
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(self._rows) if self._shuffle else self._rows
        if self._bucket:
            order = order[np.argsort(self._lengths[order], kind="stable")]
        starts = np.arange(0, len(order), self._size)
        starts = random.permutation(starts) if self._shuffle and self._bucket else starts
        self._members = [order[start : start + self._size] for start in starts]

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Batch | SubwordBatch]:
        return map(self._batch, self._members)

    def __getitem__(self, index: int) -> Batch | SubwordBatch:
        return self._batch(self._members[index])

    def _batch(self, rows: NDArray[np.int64]) -> Batch | SubwordBatch:
        width = length_at(self._lengths[rows], self._percentile)
        lengths = np.minimum(self._lengths[rows], width)
        first = (
            self._offsets[rows] if self._truncate == "end" else self._offsets[rows + 1] - lengths
        )
        places = np.arange(width) - (0 if self._pad == "end" else (width - lengths)[:, None])
        filled = (places >= 0) & (places < lengths[:, None])
        sources = (first[:, None] + places)[filled]
        ids = np.full(filled.shape, self._padding or 0, np.int64)
        beside = np.zeros(filled.shape, np.uint8)
        ids[filled], beside[filled] = self._ids[sources], self._beside[sources]
        if self._padding is None:
            return Batch(rows.copy(), ids, unpacked(beside), lengths)
        return SubwordBatch(rows.copy(), ids, filled.astype(np.int64), beside.astype(np.int64))


def _chosen(rows: ArrayLike | None, count: int) -> NDArray[np.int64]:
    everything = np.arange(count)
    if rows is None:
        return everything
    try:
        return everything[np.asarray(rows)].ravel() if np.size(rows) else everything[:0]
    except IndexError as error:
        raise FeaturekitError(f"rows= takes indices or a mask of {count} rows: {error}.") from None
