"""The layout that docs/architecture.md describes."""

import ast
import re
from pathlib import Path

import featurekit as fk

PACKAGE = Path(fk.__file__).parent
PAGE = Path(__file__).parents[1] / "docs/architecture.md"
LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", PAGE.read_text("utf-8"), re.MULTILINE)
MODULES = {
    path.relative_to(PACKAGE): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if not path.relative_to(PACKAGE).parts[0].startswith("__")
}


def layer_of(path):
    return Path(path.parts[0]).stem


def imported_layers(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, _, rest = f"{prefix}{alias.name}".partition(".")
                if (top == "featurekit" and rest) or getattr(node, "level", 0):
                    yield rest.partition(".")[0]


def test_the_page_lists_every_layer():
    assert set(LAYERS) == set(map(layer_of, MODULES))


def test_a_layer_imports_only_those_listed_below_it():
    upwards = {
        (path.as_posix(), imported)
        for path, tree in MODULES.items()
        for imported in imported_layers(tree)
        if imported not in LAYERS[LAYERS.index(layer_of(path)) :]
    }
    assert upwards == set()


def test_one_module_assembles_the_rows_of_a_step():
    assembling = {
        path.as_posix()
        for path, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Rows"
    }
    assert assembling == {"core/calls.py"}
