"""A build, or the features of new rows, as plainly named files, for someone without featurekit."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any

import polars as pl

from featurekit.core import calls
from featurekit.errors import FeaturekitError, shown_path
from featurekit.results.features import Features
from featurekit.results.fitted import FittedRecipe
from featurekit.sources.source import Source
from featurekit.sources.spill import spilling_to
from featurekit.store import writers
from featurekit.store.records import Kind, Stored
from featurekit.store.store import Store

INDEX = "contents.json"
IDS = "ids.parquet"


def export(features: Features, folder: Path) -> dict[str, str]:
    """Write the files, and give what each holds. Nothing that is there is overwritten."""
    with _appearing(folder, features.id) as (scratch, contents):
        for stem, what, value in _parts(features):
            suffix = Path(value.file).suffix if isinstance(value, Stored) else ".parquet"
            name = _free_name(stem, suffix, [INDEX, *contents])
            contents[name] = what
            if isinstance(value, Stored):
                shutil.copyfile(Store(features.cache).open(value, what).path, Path(scratch, name))
            else:
                value.write_parquet(Path(scratch, name))
    return contents


def export_new(
    fitted: FittedRecipe, rows: Source, folder: Path, only: Sequence[str] | None
) -> dict[str, str]:
    """The same for new rows. One block of them is in memory at a time."""
    with _appearing(folder, fitted.id) as (scratch, contents), spilling_to(scratch / "rows"):
        ids, parts = fitted.in_blocks(rows, only)
        drafts: dict[str, list[tuple[Kind, Path]]] = {}
        for number, (name, value) in enumerate(pair for part in parts for pair in part.items()):
            draft = scratch / f"block {number}"
            value = value.to_frame(name) if isinstance(value, pl.Series) else value
            drafts.setdefault(name, []).append((writers.write(draft, [value]).kind, draft))
        contents[IDS] = f"the rows' {ids.name}"
        ids.to_frame().write_parquet(scratch / IDS)
        for name, blocks in drafts.items():
            file = _free_name(name, f".{writers.SUFFIXES[blocks[0][0]]}", [INDEX, *contents])
            contents[file] = f"the rows of {name}"
            writers.write(scratch / file, calls.alike(starmap(_taken, blocks)))
    return contents


def _taken(kind: Kind, draft: Path) -> Any:
    with draft.open("rb") as file:
        value = writers.read_back(kind, file)
    draft.unlink()
    return value


@contextmanager
def _appearing(folder: Path, build: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """A scratch folder, and a list of its files. They move to `folder` once all are whole."""

    def refuse_existing(*names: str) -> None:
        for path in (folder / name for name in names if (folder / name).exists()):
            raise FeaturekitError(f"{shown_path(path)} exists already. Write into a new folder.")

    refuse_existing(INDEX)
    folder.mkdir(parents=True, exist_ok=True)
    contents: dict[str, str] = {}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch), contents
        index = json.dumps({"build": build, "files": contents}, indent=2, ensure_ascii=False)
        Path(scratch, INDEX).write_text(index + "\n", "utf-8")
        refuse_existing(INDEX, *contents)
        for name in (*contents, INDEX):
            Path(scratch, name).rename(folder / name)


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
