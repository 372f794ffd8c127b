"""Texts that occur more than once, within a split and across splits."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

_EXAMPLES = 8


@dataclass(frozen=True)
class Overlap:
    """Counts of one split's rows. Texts are alike if they have the same letters and digits."""

    split: str
    rows: int
    repeated: int
    """Alike to an earlier row of the same split."""
    same_as_train: int | None
    alike_to_train: int | None


@dataclass(frozen=True)
class Duplicates:
    overlaps: list[Overlap]
    conflicts: int
    """Training rows whose text is alike to that of a row with another label."""
    examples: list[tuple[str, list[int]]]
    """Texts with their count in each split. Those in several splits come first."""


def duplicates(texts: Mapping[str, pl.Series], train: str, labels: pl.DataFrame) -> Duplicates:
    keyed = {split: _keyed(column) for split, column in texts.items()}

    def in_train(split: str, key: str) -> int | None:
        found = keyed[split][key].is_in(keyed[train][key].implode()).sum()
        return None if split == train else int(found)

    overlaps = [
        Overlap(
            split,
            len(texts[split]),
            rows.height - rows["alike"].n_unique(),
            in_train(split, "same"),
            in_train(split, "alike"),
        )
        for split, rows in keyed.items()
    ]
    conflicts = 0
    if labels.width:
        labelled = keyed[train].with_columns(label=labels.hash_rows()[keyed[train]["row"]])
        conflicts = labelled.filter(pl.col("label").n_unique().over("alike") > 1).height
    return Duplicates(overlaps, conflicts, _examples(list(keyed.values())))


def _keyed(texts: pl.Series) -> pl.DataFrame:
    """The rows that have a text, with its hashes. Emoji or marks alone are alike if the same."""
    text = pl.col("text")
    letters = text.str.to_lowercase().str.replace_all(r"[\W_]+", "")
    rows = texts.to_frame("text").with_row_index("row").filter(text.str.contains(r"\S"))
    alike = pl.coalesce(letters.replace("", None), text)
    return rows.with_columns(same=text.hash(), alike=alike.hash())


def _examples(splits: list[pl.DataFrame]) -> list[tuple[str, list[int]]]:
    split = pl.col("split")
    rows = pl.concat(part.with_columns(split=place) for place, part in enumerate(splits))
    repeated = rows.filter(pl.col("alike").is_duplicated()).group_by("alike", maintain_order=True)
    found = repeated.agg(pl.col("text").first(), split, spread=split.n_unique(), count=pl.len())
    top = found.sort("spread", "count", descending=True, maintain_order=True).head(_EXAMPLES)
    return [
        (text, [places.count(place) for place in range(len(splits))])
        for text, places in top.select("text", "split").rows()
    ]
