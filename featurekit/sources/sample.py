"""A competition's sample submission."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from featurekit.sources.source import read
from featurekit.sources.table import read_table

_NAME = re.compile(r"sample[ _-]?submission\.[ct]sv(\.(zip|gz))?", re.IGNORECASE)


def sample_in(folders: Iterable[Path]) -> Path | None:
    files = (path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir()))
    return next((path for path in files if _NAME.fullmatch(path.name)), None)


def read_sample(path: Path) -> pl.DataFrame:
    return read_table(read(path), Path.cwd(), None).frame
