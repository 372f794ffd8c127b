import importlib
import os
import sys

import pytest

import featurekit as fk

MAPPED = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64)}'
LONG = """
def f(n):
    if n > 0 and math.isfinite(n):
        return n + math.floor(2.5)
"""


def test_a_restart_and_another_cell_layout_stay_cached(notebook):
    notebook.run("import math" + LONG)
    assert notebook.rebuilt(MAPPED) == {"f"}
    notebook.restart()
    notebook.run("from __future__ import annotations\nimport math")
    notebook.run(
        "%pwd" + LONG.replace("n > 0 and math.isfinite(n)", "(n > 0\n and math.isfinite(n))")
    )
    assert notebook.rebuilt(MAPPED) == set()
    assert notebook.values("f") == [12, 22]


def test_a_helper_that_moves_from_a_notebook_to_a_recipe_stays_cached(notebook, project):
    notebook.run("import math" + LONG)
    notebook.rebuilt(MAPPED)
    project.recipe(MAPPED, "import math" + LONG)
    assert project.rebuilt() == set()


@pytest.mark.parametrize("memo", ["functools.cache", "numba.njit"])
def test_a_memo_does_not_outlive_the_constant_that_it_was_filled_with(notebook, memo):
    notebook.run(f"import functools, numba\nSTEP = 2\n@{memo}\ndef f(n): return n + STEP")
    notebook.rebuilt(MAPPED)
    notebook.run("STEP = 3")
    assert notebook.rebuilt(MAPPED) == {"f"}
    assert notebook.values("f") == [13, 23]


def test_a_steps_cached_property_does_not_outlive_its_constant(notebook):
    notebook.run("""
import functools
STEP = 2
class Add(fk.Step):
    n: fk.Input
    @functools.cached_property
    def step(self): return STEP
    def transform(self, rows, state): return rows["n"] + self.step
add = Add("n")""")
    notebook.rebuilt('{"f": add}')
    assert notebook.rebuilt('{"f": add}') == set()
    notebook.run("STEP = 3")
    assert notebook.rebuilt('{"f": add}') == {"f"}
    assert notebook.values("f") == [13, 23]


def test_a_list_edited_in_place(notebook):
    notebook.run("STEPS = [2]\ndef f(n): return n + sum(STEPS)")
    notebook.rebuilt(MAPPED)
    notebook.run("STEPS.append(1)")
    assert notebook.rebuilt(MAPPED) == {"f"}
    assert notebook.values("f") == [13, 23]


def test_the_key_follows_the_code_that_runs_and_not_its_file(notebook, project, monkeypatch):
    monkeypatch.syspath_prepend(project.root)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path = project.write("loose_helper.py", "def f(n): return n + 2")
    written = path.stat()
    notebook.run("from loose_helper import f")
    project.edit("loose_helper.py", "2", "3")
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    f = importlib.reload(sys.modules["loose_helper"]).f
    del sys.modules["loose_helper"]
    assert f(0) == 2  # Python trusted its stale .pyc.
    notebook.rebuilt(MAPPED)
    assert notebook.values("f") == [12, 22]

    project.recipe(MAPPED, "from loose_helper import f")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_an_expression_that_has_run_keeps_its_key(notebook):
    notebook.run('from featurekit import text\nclean = text.normalize("text")')
    assert notebook.rebuilt('{"f": clean}') == {"f"}
    assert notebook.rebuilt('{"f": clean}') == set()


def test_load_notices_a_file_that_a_cell_read_for_the_recipe(notebook, project):
    project.write("step.txt", "2")
    notebook.run(
        "with open('step.txt') as file: STEP = int(file.read())\ndef f(n): return n + STEP"
    )
    notebook.rebuilt(MAPPED)
    project.write("step.txt", "3")
    with pytest.raises(fk.FeaturekitError, match="changed after"):
        notebook.run("fk.load('notebook')")
