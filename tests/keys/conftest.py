import sys
import warnings

import polars as pl
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

BUILD = """
recipe = fk.Recipe(
    splits={{"train": fk.read("train.csv"), "test": fk.read("test.csv")}}, features={}
)
features = fk.build(recipe, progress=False)
"""


@pytest.fixture(autouse=True)
def _slow_helpers_on_purpose():
    warnings.simplefilter("ignore", pl.exceptions.PolarsInefficientMapWarning)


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

    def rebuilt(self, features):
        self.run(BUILD.format(features))
        outcome = self._shell.user_ns["features"].outcome
        return {name for name, done in outcome.features.items() if done.status == "built"}

    def values(self, name):
        return self._shell.user_ns["features"]["test"].table(name)[name].to_list()


@pytest.fixture
def notebook(project, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    return Notebook()
