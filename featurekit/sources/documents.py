"""A folder of documents, with a subfolder for each class."""

import codecs
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from featurekit.errors import FeaturekitError, printable, quoted
from featurekit.sources.content import detected
from featurekit.sources.formats import is_table
from featurekit.sources.sheet import Sheet, of_frame


def are_documents(names: Collection[str]) -> bool:
    """Whether the files of a folder are texts, or else the parts of one table."""
    inner = [name for name in names if "/" in name] or list(names)
    tables = [name for name in names if is_table(name) or "=" in name.rpartition("/")[0]]
    if not set(tables) & set(inner):
        for name in (name for name in inner if name.count("/") > 1):
            raise FeaturekitError(
                f"{quoted(name)} lies more than one folder deep, so its class is unclear. Name the "
                'folder whose subfolders are the classes, or give fk.read format="documents".'
            )
        return True
    kinds = {os.path.splitext(name)[1]: name for name in names}  # noqa: PTH122
    if len(kinds) > 1:
        one, other, *_ = map(quoted, kinds.values())
        raise FeaturekitError(
            f"it holds files of different kinds, such as {one} and {other}. Name those to read "
            'with a glob, or give fk.read format="documents".'
        )
    return False


def read_documents(
    files: Mapping[str, Path], encoding: str | None, wanted: Collection[str] | None
) -> Sheet:
    """A row for each file, but for those beside the classes' folders, such as a README."""
    labelled = [name for name in files if "/" in name]
    names = labelled or list(files)
    texts, encoding = _decoded({name: files[name].read_bytes() for name in names}, encoding)
    rows = pl.DataFrame({"id": names, "text": texts})
    rows = rows.with_columns(pl.col("text").str.replace_all("\r\n", "\n", literal=True))
    if labelled:
        rows = rows.with_columns(label=pl.col("id").str.extract("^([^/]*)"))
    beside = f", {len(files) - len(names):,} outside the subfolders left out"
    sheet = of_frame(rows, wanted, f"{encoding}, a text a file{beside * (len(files) > len(names))}")
    labels = sheet.frame.select(pl.col("^(?i)label$")).columns
    return replace(sheet, locate=lambda row: printable(names[row]), untyped=frozenset(labels))


def _decoded(contents: dict[str, bytes], encoding: str | None) -> tuple[list[str], str]:
    """One document is too short to tell its encoding, so all that are not Unicode tell it."""
    texts = {name: _as_unicode(content) for name, content in contents.items()}
    others = {name: contents[name] for name, text in texts.items() if text is None}
    for name in (name for name in others if b"\0" in others[name] and not encoding):
        raise FeaturekitError(
            f"{quoted(name)} is not a text. Name the texts with a glob, as in "
            'fk.read("folder/*/*.txt", format="documents").'
        )
    encoding = encoding or (detected(b"\n".join(others.values())) if others else "utf-8")
    for name, content in others.items():
        try:
            texts[name] = content.decode(encoding)
        except (UnicodeError, LookupError):
            raise FeaturekitError(
                f"{quoted(name)} is not valid {encoding}. Mend that file, or give fk.read the "
                "right encoding=."
            ) from None
    return list(map(str, texts.values())), encoding


def _as_unicode(content: bytes) -> str | None:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        return None
    return None if "\0" in text else text
