"""A small table as plain text or as HTML, for reprs. Whatever its cells hold stays text."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from featurekit.errors import printable


@dataclass(frozen=True)
class Summary:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    facts: Sequence[str] = ()

    def text(self) -> str:
        rows = [[one_line(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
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


def one_line(text: str, longest: int = 200) -> str:
    """A user's text, cut short, with line breaks and control characters spelled out."""
    cut = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return printable(cut).replace("\n", "\\n")


def _escaped(text: str) -> str:
    return html.escape(one_line(text))
