"""What a command has to say, for a person and for a program."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from featurekit.errors import printable
from featurekit.results.display import aligned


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
            lines = aligned(part.headings, part.rows) if isinstance(part, Table) else [part]
            print(printable("\n".join(lines)))
