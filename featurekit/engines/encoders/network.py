"""A model as sentence-transformers loads it, in PyTorch: for a GPU, or to be converted."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from featurekit.engines.encoders.settings import Reading, Settings
from featurekit.errors import FeaturekitError

_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda states: states.mean(1),
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.amax(1),
}


class Network(torch.nn.Module):  # type: ignore[misc]
    """From token ids to vectors. The rows of a batch have one length, so there is no padding."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__()
        with _quiet():
            self.model = SentenceTransformer(
                str(folder),
                device="cpu",
                local_files_only=True,
                trust_remote_code=settings.trust_remote_code,
                model_kwargs={"dtype": torch.float32},
            )
        self.settings, depth = settings, self.model[0].auto_model.config.num_hidden_layers
        for layer in (n for n in settings.layers or () if not -depth - 1 <= n <= depth):
            raise FeaturekitError(f"the model has layers 1 to {depth}, and no layer {layer}.")
        tokenizer = self.model.tokenizer  # Nothing is padded, but it must be able to.
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        own = self.model.prompts.get(self.model.default_prompt_name) or ""
        self.prefix = own if settings.prefix is None else settings.prefix
        self._skipped = self.model.preprocess(["a"], prompt=self.prefix).get("prompt_length")
        self.eval()

    def forward(self, ids: Any) -> Any:
        given, settings = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}, self.settings
        if not (settings.layers or settings.pooling):
            skipped = {"prompt_length": self._skipped} if self._skipped else {}
            return self.model(given | skipped)["sentence_embedding"][:, : self.model.truncate_dim]
        states = self.model[0].auto_model(**given, output_hidden_states=True).hidden_states
        pooled = _POOLINGS[settings.pooling or "mean"]
        return torch.cat([pooled(states[layer]) for layer in settings.layers or [-1]], 1)

    def reading(self) -> Reading:
        with torch.inference_mode():
            width = self(self._example()).shape[1]
        positions = getattr(self.model[0].auto_model.config, "max_position_embeddings", 1 << 20)
        # RoBERTa and its kin number the first token 2.
        embeddings = getattr(self.model[0].auto_model, "embeddings", None)
        first = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        most = positions - (0 if first is None else first + 1)
        tokenizer = self.model.tokenizer.backend_tokenizer.to_str()
        return Reading(tokenizer, self.prefix, min(self.model.max_seq_length, most), most, width)

    def export(self, file: Path) -> None:
        with _quiet():
            shapes = ({0: "rows", 1: "tokens"},)
            options = {"dynamo": True, "dynamic_shapes": shapes, "verbose": False}
            torch.onnx.export(self, (self._example(),), file, **options)

    def run(self, ids: NDArray[np.int64], device: str, is_fast: bool) -> NDArray[np.float32]:
        with torch.inference_mode(), torch.autocast(device, torch.bfloat16, enabled=is_fast):
            return np.asarray(self(torch.from_numpy(ids).to(device)).float().cpu())

    def _example(self) -> Any:
        return self.model.preprocess(["one short example text"] * 3)["input_ids"]


@contextlib.contextmanager
def _quiet() -> Any:
    """The libraries report on weights that no encoder uses, and on their own deprecations."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(earlier)
