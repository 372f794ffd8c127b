"""What code takes from outside: it is in the key, or it is refused."""

import pickle
import sys

import pytest

import featurekit as fk

FEATURES = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64), "other": pl.col("n") * 2}'
READERS = [
    "int(open(PATH).read())",
    "int(pathlib.Path(PATH).read_text())",
    "int(numpy.loadtxt(PATH))",
    "pl.read_csv(str(PATH), has_header=False).item()",
    "pl.scan_csv(str(PATH), has_header=False).collect().item()",
    "pyarrow.csv.read_csv(str(PATH), pyarrow.csv.ReadOptions(column_names=['a']))[0][0].as_py()",
]
IMPORTS = "import functools, os, pathlib, numpy, pyarrow.csv\n"
unclosed = pytest.mark.filterwarnings("ignore::ResourceWarning")


@unclosed
@pytest.mark.parametrize("reader", READERS)
def test_a_file_is_refused_until_it_is_declared_and_then_followed(project, reader):
    project.write("step.txt", "2")
    project.recipe(FEATURES, f"{IMPORTS}PATH = 'step.txt'\ndef f(n): return n + {reader}")
    with pytest.raises(fk.FeaturekitError, match=r'recipe.py:\d+: feature "f".*fk\.file'):
        project.build()

    project.edit("recipe.py", "'step.txt'", "fk.file('step.txt')")
    project.build()
    assert project.rebuilt() == set()
    project.write("step.txt", "3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]
    assert project.reasons("f") == ["step.txt changed"]


@unclosed
@pytest.mark.parametrize("reader", READERS[:5])
def test_declaring_one_file_does_not_excuse_another(project, reader):
    project.write("step.txt", "2")
    code = f"A, PATH = fk.file('test.csv'), 'step.txt'\ndef f(n): return A and {reader}"
    project.recipe(FEATURES, IMPORTS + code)
    with pytest.raises(fk.FeaturekitError, match=r"opens step\.txt, which is not declared"):
        project.build()


def test_a_memo_does_not_hide_an_undeclared_file(project):
    project.write("step.txt", "2")
    before = """
        import functools, pathlib
        @functools.cache
        def step(): return int(pathlib.Path("step.txt").read_text())
        step()
        def f(n): return n + step()
    """
    project.recipe(FEATURES, before)
    with pytest.raises(fk.FeaturekitError, match="not declared"):
        project.build()


def test_a_file_read_at_the_top_counts_by_its_value(project):
    project.write("step.txt", "2")
    project.recipe(
        FEATURES, f"{IMPORTS}PATH = 'step.txt'\nS = {READERS[3]}\ndef f(n): return n + S"
    )
    project.build()
    project.write("step.txt", "3")
    with pytest.raises(fk.FeaturekitError, match=r"step\.txt changed"):
        fk.load("recipe")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_a_declared_folder_counts_with_all_its_files(project):
    project.write("lists/a.txt", "2")
    code = (
        "D = fk.file('lists')\ndef f(n): return n + sum(int(p.read_text()) for p in D.contents())"
    )
    project.recipe(FEATURES, code)
    project.build()
    project.write("lists/deeper/b.txt", "1")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]
    assert project.reasons("f") == ["b.txt added"]


def test_logs_and_temporary_files_need_no_declaration(project):
    before = """
        import tempfile
        def f(n):
            with open("calls.log", "a") as log, tempfile.TemporaryDirectory() as folder:
                print(n, file=log)
                pl.DataFrame({"n": [n]}).write_parquet(f"{folder}/n.parquet")
                return pl.read_parquet(f"{folder}/n.parquet").item()
    """
    project.recipe(FEATURES, before)
    project.build()
    assert project.rebuilt() == set()
    assert project.values("f") == [10, 20]


@pytest.mark.parametrize(
    "before",
    [
        "import os\ndef f(n): return n + int(os.environ['FK_STEP'])",
        "from os import environ\ndef f(n): return n + int(environ.get('FK_STEP'))",
        "from os import getenv\nNAME = 'FK_STEP'\ndef f(n): return n + int(getenv(NAME))",
        "def f(n):\n  import os\n  return n + int(os.getenv('FK_STEP'))",
        "import os\ndef env(a): return int(os.environ[a])\ndef f(n): return n + env('FK_STEP')",
        "import os\nSTEP = int(os.environ['FK_STEP'])\ndef f(n): return n + STEP",
    ],
)
def test_an_environment_variable_that_is_read_counts(project, monkeypatch, before):
    monkeypatch.setenv("FK_STEP", "2")
    project.recipe(FEATURES, before)
    project.build()
    monkeypatch.setenv("FK_OTHER", "1")
    assert project.rebuilt() == set()
    monkeypatch.setenv("FK_STEP", "3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


@pytest.mark.parametrize(
    ("before", "message"),
    [
        (
            "import threading\nL = threading.Lock()\ndef f(n): return L and n",
            "f → recipe.py, L: it is a lock",
        ),
        ("G = (i for i in range(9))\ndef f(n): return next(G)", "recipe.py, G: it is a generator"),
        ("import numpy\nf = numpy.frompyfunc(lambda n: n, 1, 1)", "it is a ufunc"),
        ("def f(n): return eval('n')", r"it calls eval\(\)"),
        ("def f(n): return globals()['pl'] and n", r"it calls globals\(\)"),
        ("import importlib\ndef f(n): return importlib.import_module('a')", "import_module"),
        (
            "T = []\nfor _ in range(5000): T = [T, 1]\ndef f(n): return len(T)",
            "T: it is nested too",
        ),
        ("import os\ndef f(n): return len(os.getenv(f'FK_{n}', ''))", 'variable "FK_1"'),
        (
            "import runpy\ndef f(n): return runpy.run_path('lib/far.py')['A']",
            "far.py, which is not",
        ),
        (
            "import sys\ndef f(n):\n  sys.path.append('lib')\n  import far\n  return far.A",
            "far.py, which is not declared",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(project, before, message):
    project.write("lib/far.py", "A = 1")
    project.recipe(FEATURES, before)
    with pytest.raises(fk.FeaturekitError, match=rf'recipe.py:\d+: feature "f": .*{message}'):
        project.build()
    sys.modules.pop("far", None)


def test_a_pickle_cannot_bring_in_code_that_is_outside_the_key(project):
    project.write("helpers.py", "def add(n): return n + 2")
    (project.root / "model.pkl").write_bytes(pickle.GLOBAL + b"helpers\nadd\n" + pickle.STOP)
    before = """
        import pickle, helpers
        MODEL = fk.file("model.pkl")
        def f(n): return pickle.loads(MODEL.path.read_bytes())(n)
    """
    project.recipe(FEATURES, before)
    with pytest.raises(fk.FeaturekitError, match=r"unpickles helpers\.add"):
        project.build()
