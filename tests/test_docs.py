"""The code in docs/ runs: every page's Python, and the commands of the two guides."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import featurekit as fk
from featurekit import modelling, sklearn, text
from featurekit.cli import main

ROOT = Path(__file__).parents[1]


def blocks(page):
    """The language, the first line's place and the code of each block that is to run."""
    content = page.read_text("utf-8")
    languages = "python|sh" if page.name in ("tutorial.md", "deploying.md") else "python"
    found = re.finditer(rf"^```({languages})\n(.*?)^```$", content, re.MULTILINE | re.DOTALL)
    return [(block[1], content.count("\n", 0, block.start(2)), block[2]) for block in found]


PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if blocks(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FEATUREKIT_CACHE", raising=False)
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    for language, line, code in blocks(page):
        if language == "python":
            exec(compile("\n" * line + code, f"<{page.name}>", "exec"), vars(notebook))
        else:
            for command in code.splitlines():
                program, *arguments = shlex.split(command, comments=True)
                assert (program, main(arguments)) == ("featurekit", 0), command


def public(members):
    return [name for name in members if not name.startswith("_")]


def test_the_reference_has_every_name_and_command(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"^    (\w+) ", capsys.readouterr().out, re.MULTILINE)
    assert "build" in commands
    expected = [
        *(f"featurekit {command}" for command in commands),
        *(f"fk.{name}" for name in fk.__all__),
        *(f"features.{name}" for name in public(vars(fk.Features))),
        *(f"split.{name}" for name in public(vars(fk.Split))),
        *(name for module in (text, sklearn, modelling) for name in module.__all__),
    ]
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in expected if not re.search(rf"`{name}\b", reference)] == []
