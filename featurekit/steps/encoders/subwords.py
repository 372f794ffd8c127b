"""Subwords: a pretrained tokeniser's ids, for a network that is trained on them."""

from typing import Any

import polars as pl

from featurekit.core.rows import Rows
from featurekit.core.step import State
from featurekit.errors import FeaturekitError
from featurekit.steps.encoders.pretrained import Pretrained


class Subwords(Pretrained):
    """`ids` and token `types`, special tokens included, and the id of `padding`.

    `fk.Batches` pads them, and gives their mask. A null text is empty.

    text: one column, or a list of two for a pair.
    model: as for `fk.Encoder`. Only its tokeniser is downloaded.
    max_tokens: the longer text loses its end until the row fits. The default is the model's limit.
    """

    max_tokens: int | None = None

    needs_weights = False

    def prepare(self, state: State) -> Any:
        files = self.files_for(state)
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(files.folder, trust_remote_code=self.trust_remote_code)

    def transform(self, rows: Rows, tokenizer: Any) -> pl.DataFrame:
        texts = [column.cast(pl.String).fill_null("").to_list() for column in rows.columns("text")]
        if len(texts) > 2:
            raise FeaturekitError(f"fk.Subwords takes one text or a pair, not {len(texts)}.")
        options = {"truncation": True, "max_length": self.max_tokens, "return_token_type_ids": True}
        found = tokenizer(*texts, **options) if len(rows) else {}
        ids = pl.Series("ids", found.get("input_ids", []), pl.List(pl.Int32))
        types = pl.Series("types", found.get("token_type_ids", []), pl.List(pl.Int8))
        padding = pl.Series("padding", [tokenizer.pad_token_id or 0] * len(rows), pl.Int32)
        return pl.DataFrame([ids, types, padding])
