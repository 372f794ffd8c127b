"""Encoder: a frozen transformer's vector for each text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from featurekit.core.batching import Batching
from featurekit.core.digests import digest, file_digest
from featurekit.core.rows import Rows
from featurekit.core.step import State
from featurekit.engines.encoders.settings import Settings
from featurekit.errors import PACKAGE, FeaturekitError, pointing_at
from featurekit.steps.encoders.pretrained import ModelFiles, Pretrained, own_folder
from featurekit.text.column import check_choice

if TYPE_CHECKING:
    from featurekit.engines.encoders.encoding import Encoding


class Encoder(Pretrained):
    """By default what sentence-transformers gives. A null text is empty. Read it with `array`.

    model: a Hugging Face name, or a folder. `revision`, `carry` and `trust_remote_code` go with it.
    precision: "fast" computes in bfloat16, where the processor has it.
    layers: pool these layers and set them side by side. 1 is the first, and -1 the last.
    pooling: "mean", "cls" or "max". With this or `layers`, vectors are not normalised.
    prefix: goes before each text, such as e5's "query: ". The default is the model's own.
    max_tokens: where a text is cut. The default is the model's own length.
    windows: read up to so many such lengths of a text, and take their mean.
    """

    precision: Literal["exact", "fast"] = "exact"
    _: KW_ONLY
    layers: Sequence[int] | None = None
    pooling: Literal["mean", "cls", "max"] | None = None
    prefix: str | None = None
    max_tokens: int | None = None
    windows: int = 1

    per_row = needs_weights = True

    def __post_init__(self) -> None:
        super().__post_init__()
        with pointing_at(self.site):
            check_choice(self.precision, ("exact", "fast"), "precision")
            check_choice(self.pooling or "mean", ("mean", "cls", "max"), "pooling")
            layers = [self.layers] if isinstance(self.layers, int) else self.layers
            if not all(isinstance(layer, int) for layer in layers or ()):
                raise FeaturekitError(f"layers= takes numbers, such as [3, 6], not {layers!r}.")
            object.__setattr__(self, "layers", tuple(layers) if layers else None)
            if self.windows < 1 or (self.max_tokens is not None and self.max_tokens < 4):
                raise FeaturekitError("windows must be 1 or more, and max_tokens 4 or more.")

    def batching(self) -> Batching:
        return Batching(32, 8192, by_length=True)

    def prepare(self, state: State) -> tuple[Encoding, ModelFiles]:
        homes, files = own_folder(), self.files_for(state)
        from featurekit.engines.encoders.encoding import Encoding

        layers = tuple(self.layers) if self.layers else None
        settings = Settings(layers, self.pooling, self.prefix, self.trust_remote_code)
        makers = [version(name) for name in ("sentence-transformers", "transformers", "torch")]
        makers.append(file_digest(PACKAGE / "engines/encoders/network.py"))
        home = homes / digest(files.content(), msgspec.to_builtins(settings), makers)
        is_fast = self.precision == "fast"
        return Encoding(files.folder, settings, home, is_fast, self.max_tokens, self.windows), files

    def transform(self, rows: Rows, state: tuple[Encoding, ModelFiles]) -> NDArray[np.float32]:
        return state[0].vectors(rows.text().fill_null("").to_list())

    def remarks(self, rows: Rows, state: tuple[Encoding, ModelFiles]) -> Mapping[str, int]:
        cut = state[0].count_cut(rows.text().fill_null("").to_list())
        return {f"were cut at {state[0].tokens * self.windows:,} tokens": cut}
