"""Pointing a saved program at its own copies of the files that it read without declaring them."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featurekit.core.files import tail_of
from featurekit.keys.named_files import is_general
from featurekit.portable.pickling import moved_path
from featurekit.portable.program import VALUES, Module


@dataclass(frozen=True)
class _Moved:
    path: Path
    is_text: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return moved_path, (tail_of(self.path), self.is_text)


class Relocation(ast.NodeTransformer):
    """Each text or path that names one of the files, or else its folder, gives way to the copy."""

    def __init__(self, files: Collection[Path], roots: Collection[Path]) -> None:
        self.used: list[Path] = []
        self._files, self._roots = files, roots
        self._places: Collection[Path] = ()
        self._values: list[Any] = []

    def applied(
        self, modules: dict[str, Module], values: list[Any]
    ) -> tuple[dict[str, Module], list[Any]]:
        self._values = list(values)
        for wants_folders in (False, True):
            left = [file for file in self._files if file not in self.used]
            data = (file for file in left if file.suffix != ".py")  # A package's name is no path.
            folders = {p for file in data for p in file.parents if not is_general(p, self._roots)}
            self._places = sorted(folders) if wants_folders else left
            self._values = list(map(self._moved, self._values))
            modules = {
                name: Module(
                    ast.unparse(self.visit(ast.parse(module.source))) + "\n", module.package
                )
                for name, module in modules.items()
            }
        return modules, self._values

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        match node.values:
            case [ast.Constant(str(start)), *rest] if "/" in start:
                folder, _, name = start.rpartition("/")
                if not isinstance(moved := self.visit(ast.Constant(folder)), ast.Constant):
                    node.values = [ast.FormattedValue(moved, -1), ast.Constant(f"/{name}"), *rest]
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if (moved := self._moved(node.value)) is node.value:
            return node
        self._values.append(moved)
        return ast.parse(f"{VALUES}[{len(self._values) - 1}]", mode="eval").body

    def _moved(self, value: Any) -> Any:
        if type(value) is dict and len(value) < 1000:
            moved = {key: self._moved(item) for key, item in value.items()}
            return value if all(moved[key] is item for key, item in value.items()) else moved
        if not isinstance(value, str | Path):
            return value
        parts = tuple(part for part in Path(value).parts if part != "..")
        found = [place for place in self._places if parts and place.parts[-len(parts) :] == parts]
        if len(found) != 1 or str(value).endswith("/"):
            return value
        self.used += found
        return _Moved(found[0], isinstance(value, str))
