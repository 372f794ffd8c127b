"""What a command has to say, for a person and for a program."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.cells import cell_len

from featurekit.errors import printable


@dataclass(frozen=True)
class Table:
    """A heading that ends in ">" aligns its column to the right."""

    headings: Sequence[str]
    rows: Iterable[Sequence[object]]


@dataclass(frozen=True)
class Reply:
    data: Any
    parts: Sequence[str | Table] = field(default_factory=list)
    failed: bool = False

    def print(self, as_json: bool) -> None:
        if as_json:
            print(json.dumps(self.data, indent=2, default=str))
            return
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        for part in self.parts:
            print(_aligned(part) if isinstance(part, Table) else printable(part))


def _aligned(table: Table) -> str:
    headings = [heading.removesuffix(">") for heading in table.headings]
    rows = [
        [printable(str(cell)).replace("\n", "\\n") for cell in row]
        for row in (headings, *table.rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for cell, width, heading in zip(row, widths, table.headings, strict=True):
            gap = " " * (width - cell_len(cell))
            cells.append(gap + cell if heading.endswith(">") else cell + gap)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
