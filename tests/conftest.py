import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import featurekit as fk
from featurekit.cli import main

RECIPE = """\
import polars as pl
import featurekit as fk
{before}
recipe = fk.Recipe(
    features={features},
{arguments})
"""
CELL = """
recipe = fk.Recipe(
    splits={{"train": fk.read("train.csv"), "test": fk.read("test.csv")}}, features={}
)
features = fk.build(recipe, progress=False)
"""
ARGUMENTS = {
    "splits": '{"train": fk.read("train.csv"), "test": fk.read("test.csv")}',
    "id": '"id"',
    "target": '"label"',
}


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    """A working folder with train.csv and test.csv (id, text, n, label), and a cache of its own."""

    def __init__(self, root, capsys):
        self.root, self.cache, self._capsys = root, root / "cache", capsys
        self.write("train.csv", "id,text,n,label\n1,b a,1,0\n2,A c c,2,1\n3,d,3,0\n4,a b d,6,1\n")
        self.write("test.csv", "id,text,n\n5,c a,10\n6,e,20\n")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode())
        return path

    def edit(self, name, old, new):
        path = self.root / name
        content = path.read_bytes().decode()
        assert old in content
        path.write_bytes(content.replace(old, new).encode())

    def recipe(self, features, before="", file="recipe.py", **arguments):
        """Write a recipe. `features` and the other arguments of fk.Recipe are source code."""
        lines = "".join(f"    {name}={code},\n" for name, code in (ARGUMENTS | arguments).items())
        source = RECIPE.format(before=textwrap.dedent(before), features=features, arguments=lines)
        return self.write(file, source)

    def build(self, file="recipe.py", **options):
        return fk.build(self.root / file, **{"cache": self.cache, "progress": False} | options)

    def rebuilt(self, file="recipe.py", **options):
        """Build, and name the features that were computed."""
        self.features = self.build(file, **options)
        return {n for n, done in self.features.outcome.features.items() if done.status == "built"}

    def values(self, name, split="test"):
        """The first column of a feature, from the last call of `rebuilt`."""
        return self.features[split].table(name).to_series().to_list()

    def reasons(self, name):
        return self.features.outcome.features[name].reasons

    def command(self, *arguments):
        """Run the `featurekit` command in this process."""
        self._capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Ran(code, *self._capsys.readouterr())

    def python(self, *arguments, **environment):
        """Run Python in a process of its own."""
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | environment, capture_output=True, timeout=120
        )
        return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    root = Path(tmp_path, "project")
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("FEATUREKIT_CACHE", raising=False)
    return Project(root, capsys)


class Notebook:
    """A real IPython shell, in the project's folder."""

    def __init__(self):
        self._shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}))
        self.restart()

    def restart(self):
        self._shell.user_ns.clear()
        self._shell.user_ns["__name__"] = "__main__"
        self._shell.init_user_ns()
        self.run("import polars as pl\nimport featurekit as fk")

    def run(self, cell):
        self._shell.run_cell(cell, store_history=True).raise_error()

    def __getitem__(self, name):
        return self._shell.user_ns[name]

    def rebuilt(self, features):
        self.run(CELL.format(features))
        outcome = self["features"].outcome
        return {name for name, done in outcome.features.items() if done.status == "built"}

    def values(self, name):
        return self["features"]["test"].table(name)[name].to_list()


@pytest.fixture
def notebook(project, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    return Notebook()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A random BERT of three layers, which reads 12 tokens. What is made of it stays in tmp."""
    pytest.importorskip("sentence_transformers")
    import huggingface_hub
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("models") / "tiny"
    words = [
        "[UNK]",
        "[PAD]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "the",
        "cat",
        "dog",
        "sat",
        "a",
        "query",
        ":",
        "##s",
    ]
    BertTokenizer(dict(zip(words, range(99), strict=False)), model_max_length=12).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    config = BertConfig(vocab_size=13, num_hidden_layers=3, max_position_embeddings=16, **sizes)
    BertModel(config).save_pretrained(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(folder.parent / "assets"))
        patch.setenv("HF_ASSETS_CACHE", str(folder.parent / "assets"))
        yield folder
