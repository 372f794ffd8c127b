"""A build as plainly named files, for someone without featurekit."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.errors import FeaturekitError, shown_path
from featurekit.results.features import Features
from featurekit.store.records import Stored
from featurekit.store.store import Store

INDEX = "contents.json"


def export(features: Features, folder: Path) -> dict[str, str]:
    """Write the files, and give what each holds. Nothing that is there is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    contents: dict[str, str] = {}
    # The files appear only once all are whole.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for stem, what, value in _parts(features):
            suffix = Path(value.file).suffix if isinstance(value, Stored) else ".parquet"
            name = _free_name(stem, suffix, [INDEX, *contents])
            contents[name] = what
            if isinstance(value, Stored):
                shutil.copyfile(Store(features.cache).open(value, what).path, Path(scratch, name))
            else:
                value.write_parquet(Path(scratch, name))
        index = json.dumps({"build": features.id, "files": contents}, indent=2, ensure_ascii=False)
        Path(scratch, INDEX).write_text(index + "\n", "utf-8")
        for name in (INDEX, *contents):
            if (folder / name).exists():
                raise FeaturekitError(
                    f"{shown_path(folder / name)} exists already. Export into a new folder."
                )
        for name in (*contents, INDEX):
            Path(scratch, name).rename(folder / name)
    return contents


def _parts(features: Features) -> Iterator[tuple[str, str, Stored | pl.DataFrame]]:
    """For each file: the start of its name, what it holds, and that value."""
    manifest, store = features.manifest, Store(features.cache)

    def read(stored: Stored) -> Any:
        return store.open(stored, features.id).read()

    def plain(stored: Stored, name: str) -> Stored | pl.DataFrame:
        # In the store a lone column has no name of its own, so that renaming it rebuilds nothing.
        return read(stored).to_frame(name) if stored.kind == "column" else stored

    for split, record in manifest.splits.items():
        columns = {manifest.id_column or "row": record.ids, **record.target}
        table = pl.DataFrame({name: read(stored) for name, stored in columns.items()})
        yield split, f"{split}: {', '.join(columns)}", table
        if record.folds:
            yield f"{split}_folds", f"{split}: each row's fold", record.folds
        if record.extra:
            yield f"{split}_extra", f"{split}: rows from outside", plain(record.extra, "extra")
    for name, feature in manifest.features.items():
        for split, stored in feature.outputs.items():
            yield f"{split}_{name}", f"{split}: the rows of {name}", plain(stored, name)
        if feature.column_names:
            yield f"{name}_columns", f"{name}: column names", plain(feature.column_names, "name")
        for part, stored in feature.state.items():
            yield f"{name}_{part}", f"{name}: fitted state {part}", plain(stored, part)


def _free_name(stem: str, suffix: str, taken: list[str]) -> str:
    """A name that any file system takes, and that differs from the others in more than case."""
    stem = re.sub(r"[^\w-]+", "_", stem)[:60].strip("_-") or "unnamed"
    used = {name.casefold() for name in taken}
    numbered = (f"{stem}_{n}{suffix}" if n > 1 else stem + suffix for n in range(1, len(used) + 2))
    return next(name for name in numbered if name.casefold() not in used)
