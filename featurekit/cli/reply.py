"""What a command has to say, for a person and for a program."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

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
            _print_table(part) if isinstance(part, Table) else print(printable(part))


def _print_table(table: Table) -> None:
    from rich import console, text
    from rich import table as tables

    columns = (
        tables.Column(
            text.Text(printable(heading.rstrip(">"))),
            justify="right" if heading.endswith(">") else "left",
            overflow="fold",
        )
        for heading in table.headings
    )
    drawn = tables.Table(*columns, box=None, pad_edge=False)
    for row in table.rows:
        drawn.add_row(*(text.Text(printable(str(cell))) for cell in row))
    console.Console(width=shutil.get_terminal_size((200, 24)).columns).print(drawn)
