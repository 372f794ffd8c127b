"""A small table as plain text or as HTML. Whatever its cells hold stays text."""

import html
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from featurekit.errors import printable


@dataclass(frozen=True)
class Summary:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    facts: Sequence[str] = ()

    def text(self) -> str:
        lines = aligned(self.headings, (map(one_line, row) for row in self.rows))
        return "\n  ".join([*map(one_line, (self.title, *self.facts)), *lines])

    def html(self) -> str:
        def cells(tag: str, row: Sequence[str]) -> str:
            return "".join(f'<{tag} style="text-align:left">{_escaped(c)}</{tag}>' for c in row)

        body = "".join(f"<tr>{cells('td', row)}</tr>" for row in self.rows)
        facts = "".join(f"<br>{_escaped(fact)}" for fact in self.facts)
        # Those classes keep Jupyter from typesetting what stands between dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{_escaped(self.title)}</b>{facts}'
            f"<table><thead><tr>{cells('th', self.headings)}</tr></thead>"
            f"<tbody>{body}</tbody></table></div>"
        )


def aligned(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The lines of a table. A heading that ends in ">" aligns its column to the right."""
    columns = []
    for heading, *values in zip(headings, *rows, strict=True):
        cells = [one_line(str(cell), sys.maxsize) for cell in (heading.removesuffix(">"), *values)]
        pad, width = str.rjust if heading.endswith(">") else str.ljust, max(map(_width, cells))
        columns.append([pad(cell, width + len(cell) - _width(cell)) for cell in cells])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    """In a terminal, where Chinese and emoji take two cells and accents none."""
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


def one_line(text: str, longest: int = 200) -> str:
    """A user's text, cut short, with line breaks and control characters spelled out."""
    cut = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return printable(cut).replace("\n", "\\n")


def _escaped(text: str) -> str:
    return html.escape(one_line(text))
