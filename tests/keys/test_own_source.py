"""A comment or a docstring in featurekit's own source is no part of a key."""

import ast
from pathlib import Path

import featurekit as fk
from featurekit.keys.builtin import without_remarks


def meaning(source):
    """Python's own parser is the oracle."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [
                line
                for line in node.body
                if not isinstance(getattr(line, "value", None), ast.Constant)
                or not isinstance(line, ast.Expr)
            ]
    return tree


def test_every_name_and_text_stays_and_no_remark_does():
    for path in Path(fk.__file__).parent.rglob("*.py"):
        source = path.read_bytes()
        bare, lines = without_remarks(source), source.splitlines()
        for node in ast.walk(meaning(source)):
            if isinstance(node, ast.Constant | ast.Name):
                part = lines[node.lineno - 1 : node.end_lineno]
                part[-1] = part[-1][: node.end_col_offset]
                part[0] = part[0][node.col_offset :]
                assert all(line.rstrip() in bare for line in part), (path, node.lineno)
        edited = b"# More.\n" + source.replace(b'"""', b'"""More. ', 1).replace(
            b"\ndef", b"\n# So.\ndef"
        )
        assert without_remarks(edited) == bare or not source.startswith(b'"""'), path
