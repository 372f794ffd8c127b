"""What each column of a feature is called."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from featurekit.results.split import chosen
from featurekit.store.handle import Readable
from featurekit.store.records import Stored


@dataclass(frozen=True)
class ColumnNames:
    forms: Mapping[str, Stored]
    """For each feature that has rows, some of them."""
    terms: Mapping[str, Readable]
    """The names that a step gave to the columns of its matrix."""

    def __call__(self, *names: str) -> list[str]:
        columns: list[tuple[str, str, bool]] = []
        for name in chosen(names, self.forms):
            is_prefixed = name in self.terms and len(names) > 1
            columns += [(name, column, is_prefixed) for column in self._own(name)]
        shared = Counter(column for _, column, prefixed in columns if not prefixed)
        return [
            f"{name}:{column}" if prefixed or shared[column] > 1 else column
            for name, column, prefixed in columns
        ]

    def _own(self, name: str) -> Sequence[str]:
        form = self.forms[name]
        if name in self.terms:
            return list(self.terms[name].read().to_list())
        if form.kind in ("column", "table"):
            return [name] if form.kind == "column" else list(form.schema)
        return [f"{name}_{place}" for place in range(form.shape[1])]
