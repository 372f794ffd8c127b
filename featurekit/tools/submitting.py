"""A model's predictions as a file, in the form that the competition's own files show."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, shown_path
from featurekit.scoring.submission import like_sample
from featurekit.sources.sample import read_sample
from featurekit.sources.sheet import folded
from featurekit.sources.source import Source
from featurekit.sources.table import read_table
from featurekit.tools.scaffold.survey import id_among


@dataclass(frozen=True)
class Form:
    rows: Source
    """Those that were predicted."""
    folder: Path
    has_id: bool
    classes: Mapping[str, list[Any]]
    sample: Path | None
    train: Source | None = None

    def write(self, table: pl.DataFrame, output: Path) -> None:
        """It appears whole or not at all."""
        suffix, sample = output.suffix.lower(), self.sample and read_sample(self.sample)
        ids = None if self.has_id else self._own_ids(sample)
        table = table if ids is None else pl.DataFrame([ids, *table.get_columns()[1:]])
        table = table if suffix == ".parquet" else self._spelled(table)
        if self.sample and isinstance(sample, pl.DataFrame):
            try:
                table = like_sample(table, sample, self.has_id or ids is not None, self.classes)
            except FeaturekitError as error:
                raise FeaturekitError(
                    f"cannot follow {shown_path(self.sample)}: {error} Mend its header, name "
                    "another with --sample, or give --sample none."
                ) from error
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            draft = Path(scratch, "draft")
            if suffix == ".parquet":
                table.write_parquet(draft)
            else:
                table.write_csv(draft, separator="\t" if suffix == ".tsv" else ",")
            draft.replace(output)

    def _own_ids(self, sample: Any) -> pl.Series | None:
        """The test rows often have an id where train has none, or has it by another name."""
        columns = read_table(self.rows, self.folder, None).frame.get_columns()
        name = id_among(columns, {}, by_name=True)
        if sample is not None:
            asked = set(map(folded, sample.columns)) - set(map(folded, self.classes))
            name = next(
                (c.name for c in columns if folded(c.name) in asked and c.is_unique().all()), None
            )
        return next((column for column in columns if column.name == name), None)

    def _spelled(self, table: pl.DataFrame) -> pl.DataFrame:
        """Truth values as the training file has them."""
        for name in table.select(pl.col(pl.Boolean)).columns if self.train else ():
            assert self.train
            cells = read_table(self.train, self.folder, [name]).frame.cast(pl.String)
            known = {
                cell.strip().lower(): cell.strip()
                for column in cells
                for cell in column.unique().sort()
            }
            table = table.with_columns(table[name].cast(pl.String).replace(known))
        return table
