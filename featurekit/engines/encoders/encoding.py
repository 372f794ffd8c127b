"""Texts into vectors, in batches of one length, so that a row's bytes follow from it alone."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from featurekit.engines.encoders.runtimes import Runtime, converted, runtime
from featurekit.engines.encoders.settings import Settings
from featurekit.errors import FeaturekitError


class Encoding:
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        home: Path,
        is_fast: bool,
        tokens: int | None,
        windows: int,
    ) -> None:
        self._given, self._windows = (folder, settings, home, is_fast), windows
        self._reading = reading = converted(folder, settings, home)
        self.tokens = tokens or reading.usual_tokens
        if self.tokens > reading.most_tokens:
            raise FeaturekitError(
                f"the model reads at most {reading.most_tokens} tokens at once. For longer texts, "
                "raise windows=."
            )
        self._tokenizer = Tokenizer.from_str(reading.tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.tokens)

    def count_cut(self, texts: Sequence[str]) -> int:
        """A token takes at least a byte, so only long texts are looked at."""
        least = self.tokens - len(self._reading.prefix.encode()) - 4
        long = [text for text in texts if len(text.encode()) > least]
        parts = (self._encoded(long[start : start + 1000]) for start in range(0, len(long), 1000))
        return sum(len(each.overflowing) >= self._windows for part in parts for each in part)

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A long text gets the mean of its windows, each weighing its tokens."""
        windows = [
            [each.ids, *(more.ids for more in each.overflowing[: self._windows - 1])]
            if self._windows > 1
            else [each.ids]
            for each in self._encoded(texts)
        ]
        found = self._of_ids([ids for own in windows for ids in own])
        if self._windows == 1 or not windows:
            return found
        weights = np.array([len(ids) / sum(map(len, own)) for own in windows for ids in own], "f4")
        return np.add.reduceat(found * weights[:, None], np.cumsum([0, *map(len, windows[:-1])]))

    def _encoded(self, texts: Sequence[str]) -> list[Any]:
        return list(self._tokenizer.encode_batch_fast([self._reading.prefix + t for t in texts]))

    def _of_ids(self, sequences: list[list[int]]) -> NDArray[np.float32]:
        found = np.zeros((len(sequences), self._reading.width), np.float32)
        by_length = defaultdict[int, list[int]](list)
        for place, ids in enumerate(sequences):
            by_length[len(ids)] += [place] * bool(ids)
        batches = [
            places[start : start + size]
            for length, places in sorted(by_length.items(), reverse=True)
            if places and (size := max(1, self._runtime.tokens // length))
            for start in range(0, len(places), size)
        ]
        given = (np.array([sequences[at] for at in places], np.int64) for places in batches)
        for places, vectors in zip(
            batches, self._runtime.run(given) if batches else (), strict=True
        ):
            found[places] = vectors
        return found

    @cached_property
    def _runtime(self) -> Runtime:
        return runtime(*self._given)
