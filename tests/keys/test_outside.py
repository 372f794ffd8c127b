"""What code takes from outside: it builds undeclared, stays cached, and rebuilds on a change."""

import gc
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import featurekit as fk

pytestmark = pytest.mark.slow

FEATURES = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64), "other": pl.col("n") * 2}'
IMPORTS = """\
import functools, glob, importlib, os, sqlite3, subprocess, sys, threading
from pathlib import Path
import numpy, pandas as pd, pyarrow.parquet as pq
HERE = Path(__file__).parent
"""
unclosed = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


def write_files(step):
    """The same number in every form. Only a row that is never tried again depends on it."""
    for folder in ("lists", "lib"):
        Path(folder).mkdir(exist_ok=True)
    Path("step.txt").write_text(str(step))
    Path("where.ini").write_text("path = lists/en_step.parquet")
    Path("tool.sh").write_text("cat step.txt")
    Path("lib/far.py").write_text(f"A = {step}" + " " * step)
    Path("near.py").write_text(f"A = {step}\ndef get(): return {step}")
    Path("model.pkl").write_bytes(pickle.GLOBAL + b"near\nget\n" + pickle.STOP)
    for name in ("step.parquet", "lists/en_step.parquet"):
        pl.DataFrame({"a": [step]}).write_parquet(name)
    for number in range(step):
        Path(f"lists/{number}.list").touch()
    if step == 3:
        Path("extra.txt").touch()
    with closing(sqlite3.connect("step.db")) as database, database:
        database.execute(f"pragma user_version = {step}")
    os.environ["FK_STEP"] = str(step)


# The code above the function, and an expression for the number.
WAYS = {
    "open": ("", 'int(open("step.txt").read())'),
    "open to append": (
        "def read(f): return f.seek(0) or f.read()",
        'int(read(open("step.txt", "a+")))',
    ),
    "a computed name": ("", 'int(Path("txt.pets"[::-1]).read_text())'),
    "numpy": ("", 'int(numpy.loadtxt("step.txt"))'),
    "polars": ("", 'pl.read_parquet("step.parquet").item()'),
    "pandas": ('P = HERE / "step.parquet"', "int(pd.read_parquet(P).a[0])"),
    "pyarrow": ("", 'pq.read_table(os.path.join("lists", "en_step.parquet"))[0][0].as_py()'),
    "an f-string": ('L = "en"', 'pl.read_parquet(f"{HERE}/lists/{L}_step.parquet").item()'),
    "a start of a name": ('L = "n"', 'pl.read_parquet(f"lists/e{L}_step.parquet").item()'),
    "a template": ('T = "lists/e{}_step.parquet"', 'pl.read_parquet(T.format("n")).item()'),
    "a name in a file": ("", 'pl.read_parquet(Path("where.ini").read_text()[7:]).item()'),
    "a child's script": ("", 'int(subprocess.check_output(["sh", "tool.sh"]))'),
    "sql": ("", """pl.sql("select a from read_parquet('step.parquet')", eager=True).item()"""),
    "a child": ("", 'int(subprocess.check_output("cat step.txt", shell=True))'),
    "a listing": ("", 'len(os.listdir("lists")) - 1'),
    "a glob": ("", 'len(glob.glob("lists/*.list"))'),
    "a glob of a path": ("", 'len(list(HERE.rglob("*.list")))'),
    "a file that appears": ("", '2 + os.path.exists("extra.txt")'),
    "a memo": ('@functools.cache\ndef g(): return int(open("step.txt").read())\ng()', "g()"),
    "a lock": ("L = threading.Lock()", 'L and int(open("step.txt").read())'),
    "a connection": (
        'C = sqlite3.connect("step.db")',
        'C.execute("pragma user_version").fetchone()[0]',
    ),
    "an open file": ('F = open("step.txt")', "int(os.pread(F.fileno(), 1, 0))"),
    "a late import": ("", 'sys.path.append("lib") or __import__("far").A'),
    "an import by name": ("import near", 'importlib.import_module("near").A'),
    "eval": ("import near\nA = near.A", 'eval("A")'),
    "a pickle": ("import pickle, near", 'pickle.loads(Path("model.pkl").read_bytes())()'),
    "a computed variable": ('K = "STEP"', 'int(os.environ[f"FK_{K}"])'),
    "subclasses": (
        "import near\nclass Base: pass\nclass One(Base): A = near.A",
        "Base.__subclasses__()[0].A",
    ),
    "a polars namespace": (
        "import near, warnings\nwarnings.simplefilter('ignore')\n"
        "@pl.api.register_series_namespace('mine')\nclass Mine:\n"
        "    def __init__(self, series): self.step = near.A",
        "pl.Series([0]).mine.step",
    ),
    "a pandas accessor": (
        "import near, warnings\nwarnings.simplefilter('ignore')\n"
        "@pd.api.extensions.register_series_accessor('mine')\nclass Mine:\n"
        "    def __init__(self, series): self.step = near.A",
        "pd.Series([0]).mine.step",
    ),
    "a setting": (
        'import near\npd.set_option("display.max_seq_items", near.A)',
        'pd.get_option("display.max_seq_items")',
    ),
}


@unclosed
@pytest.mark.parametrize("way", WAYS)
def test_it_builds_stays_cached_and_follows_a_change(project, monkeypatch, way):
    monkeypatch.setenv("FK_STEP", "")
    monkeypatch.setattr("featurekit.building.trials.gives_again", lambda *_, **__: True)
    before, number = WAYS[way]
    project.recipe(FEATURES, f"{IMPORTS}{before}\ndef f(n): return n + ({number})")
    write_files(2)
    project.build()
    for name in ("notes.md", "submission.parquet"):
        project.write(name, "Nothing reads this.")
    project.edit("recipe.py", "* 2", "* 2 + 0")
    assert project.rebuilt() == {"other"}
    assert fk.load("recipe") == project.features
    write_files(3)
    if way != "a computed variable":
        with pytest.raises(fk.FeaturekitError, match="changed after"):
            fk.load("recipe")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]
    assert project.rebuilt() == set()
    del project.features
    for _ in range(2):
        gc.collect()  # What a recipe left open is closed here, where that is no fault.


def test_what_nobody_saw_change_is_found_by_trying_rows_again(project, monkeypatch):
    before = """
        import time
        class Add(fk.Step):
            n: fk.Input
            def fit(self, rows): return {"step": time.step}
            def transform(self, rows, state): return rows["n"] + state["step"] + time.step
    """
    project.recipe('{"f": Add("n")}', before)
    for step, rebuilt in [(1, {"f"}), (1, set()), (2, {"f"}), (2, set())]:
        monkeypatch.setattr(time, "step", step, raising=False)
        assert project.rebuilt() == rebuilt
        assert project.values("f") == [10 + 2 * step, 20 + 2 * step]


def test_an_undeclared_file_gives_its_reason_guards_new_rows_and_is_saved(project, tmp_path):
    write_files(2)
    del os.environ["FK_STEP"]
    number = 'int((HERE / "step.txt").read_text()) * pl.read_parquet(P).item()'
    project.recipe(FEATURES, f'{IMPORTS}P = Path("step.parquet")\ndef f(n): return n + {number}')
    built = project.build()
    assert built.save(tmp_path / "saved") == []
    project.write("step.txt", "3")
    with pytest.raises(fk.FeaturekitError, match=r"step\.txt has changed"):
        fk.load(built.id).transform({"n": 1})
    assert fk.status("recipe.py").features["f"].reasons == ["step.txt changed"]
    for name in ("step.txt", "step.parquet"):
        Path(name).unlink()
    assert fk.restore(tmp_path / "saved").transform({"n": 1}).table("f").item() == 5


def test_a_file_with_a_computed_name_is_saved(project, tmp_path):
    before = 'L = "n"\ndef f(n): return n + pl.read_parquet(f"lists/e{L}_step.parquet").item()'
    project.recipe(FEATURES, before)
    write_files(2)
    project.build().save(tmp_path / "saved.fk")
    Path("lists/en_step.parquet").unlink()
    assert fk.restore(tmp_path / "saved.fk").transform({"n": 1}).table("f").item() == 3


def test_a_function_of_ones_own_runs_on_the_calling_thread_beside_other_columns(project):
    def is_main(_):
        return threading.current_thread() is threading.main_thread()

    main = pl.col("n").map_elements(is_main, return_dtype=pl.Boolean)
    columns = fk.Columns(one=pl.lit(1), main=main, twice=pl.col("n") * 2)
    built = fk.build(
        fk.Recipe(splits={"train": pl.DataFrame({"n": [1, 2]})}, features={"c": columns})
    )
    assert built["train"].table("c").rows() == [(1, True, 2), (1, True, 4)]


def test_a_declared_database_counts_with_its_log(project):
    before = """
        import contextlib, sqlite3
        DB = fk.file("step.db")
        @fk.versioned(1)
        def read(db):
            with contextlib.closing(sqlite3.connect(db)) as it:
                return it.execute("select count(*) from t").fetchone()[0]
        def f(n): return n + read(DB)
    """
    project.recipe(FEATURES, before)
    with closing(sqlite3.connect("step.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table t (a)")
        project.build()
        database.execute("insert into t values (1)")
        with pytest.raises(fk.FeaturekitError, match=r"step\.db changed"):
            fk.load("recipe")
        assert (project.rebuilt(), project.values("f")) == ({"f"}, [11, 21])


def test_another_thread_may_read_what_it_likes(project):
    project.recipe(FEATURES, "import time\ndef f(n): return time.sleep(0.01) or n")
    done = threading.Event()

    def poll():
        while not done.wait(0.001):
            project.write("other.log", str(time.time())).read_text()

    (thread := threading.Thread(target=poll)).start()
    try:
        assert (project.rebuilt(), project.rebuilt()) == ({"f", "other"}, set())
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(
    ("before", "features"),
    [
        ("@fk.versioned(1)\ndef f(n): return paid(n)", FEATURES),
        (
            "class Paid(fk.Step):\n  n: fk.Input\n  def transform(self, rows, state): "
            'return [paid(n) for n in rows["n"]]',
            '{"f": Paid("n", version=(1))}',
        ),
    ],
)
def test_a_version_stands_for_the_code_and_all_that_it_touches(project, before, features):
    paid = 'def paid(n):\n  with open("calls", "a") as log: log.write(KEY)\n  return n + 2\n'
    project.recipe(features, f'KEY = "k"\n{paid}{before}')
    project.build()
    project.edit("recipe.py", '"k"', '"rotated"')
    project.edit("recipe.py", "n + 2", "n + 3")
    assert (project.rebuilt(), Path("calls").read_text()) == (set(), "k" * 6)
    project.edit("recipe.py", "(1)", "(2)")
    assert (project.rebuilt(), project.values("f")) == ({"f"}, [13, 23])


@pytest.mark.parametrize(
    ("seeding", "drawing", "expected"),
    [
        ("np.random.seed(1)", "np.random.randint(1000)", np.random.RandomState(2).randint(1000)),
        (
            "R = np.random.default_rng(1)",
            "R.integers(1000)",
            np.random.default_rng(2).integers(1000),
        ),
        ("R = random.Random(1)", "R.randrange(1000)", random.Random(2).randrange(1000)),
    ],
)
def test_a_seed_at_the_top_counts_and_serves_each_fit_alike(project, seeding, drawing, expected):
    before = f"""
        import random, numpy as np
        {seeding}
        class Drawn(fk.Step):
            n: fk.Input
            def fit(self, rows): return {{"drawn": {drawing}}}
            def transform(self, rows, state): return [state["drawn"]] * len(rows)
    """
    project.recipe('{"a": Drawn("n"), "b": Drawn("id")}', before)
    project.build()
    assert project.rebuilt() == set()
    project.edit("recipe.py", "(1)", "(2)")
    assert project.rebuilt() == {"a", "b"}
    assert project.values("a") == project.values("b") == [expected] * 2


@pytest.mark.parametrize(
    "top",
    [
        'TOP = pd.read_parquet("step.parquet").a[0]',
        'TOP = pq.read_table(HERE / "lists" / f"{chr(101)}n_step.parquet")[0][0].as_py()',
        'TOP = len(glob.glob("lists/*.list"))',
        'TOP = int(os.environ["FK_STEP"])',
        'TOP = int(os.environ[f"FK_{chr(83)}TEP"])',
    ],
)
def test_load_notices_what_the_top_of_the_file_read(project, monkeypatch, top):
    monkeypatch.setenv("FK_STEP", "")
    project.recipe('{"f": pl.col("n") + TOP}', IMPORTS + top)
    write_files(2)
    built = project.build()
    project.write("submission.csv", "id")
    assert fk.load("recipe") == built
    write_files(3)
    with pytest.raises(fk.FeaturekitError, match="changed after"):
        fk.load("recipe")


def test_an_old_build_lets_go_of_its_recipe(project):
    before = "import sys, weakref\nclass Big: pass\nBIG = Big()\nsys.big = weakref.ref(BIG)\n"
    project.recipe(FEATURES, before + "def f(n): return n")
    built, big = project.build(), vars(sys).pop("big")
    assert built.transform({"n": 1}).table("f").item() == 1
    del built
    for _ in range(2):
        gc.collect()
    assert big() is None


def test_a_file_read_at_the_top_counts_by_its_value(project):
    project.write("step.txt", "2")
    project.recipe(
        FEATURES,
        f"{IMPORTS}S = pl.read_csv('step.txt', has_header=False).item()\ndef f(n): return n + S",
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


def test_load_notices_a_file_that_joins_a_glob_read_at_the_top(project):
    Path("parts").mkdir()
    pl.DataFrame({"a": [1]}).write_parquet("parts/1.parquet")
    project.recipe('{"f": pl.col("n") + TOP}', 'TOP = len(pl.read_parquet("parts/*.parquet"))')
    project.build()
    pl.DataFrame({"a": [2]}).write_parquet("parts/2.parquet")
    with pytest.raises(fk.FeaturekitError, match="changed after"):
        fk.load("recipe")


def test_a_file_that_the_code_made_once_is_an_input_afterwards(project, monkeypatch):
    monkeypatch.setattr("featurekit.building.trials.gives_again", lambda *_, **__: True)
    before = """
        from pathlib import Path
        def f(n):
            if not (path := Path("fetched/step.txt")).exists():
                path.parent.mkdir()
                path.write_text("2")
            return n + int(path.read_text())
    """
    project.recipe(FEATURES, before)
    project.build()
    assert project.rebuilt() == set()
    project.write("fetched/step.txt", "3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_a_log_with_a_computed_name_is_no_input(project):
    before = """
        import logging, os, uuid
        os.makedirs("logs", exist_ok=True)
        logging.raiseExceptions = bool(open(f"logs/{uuid.uuid4()}.log", "w").close() or True)
        def f(n): return logging.INFO + n
    """
    project.recipe(FEATURES, before)
    project.build()
    assert project.rebuilt() == set()


def test_load_notices_what_a_script_read_for_its_recipe_and_nothing_else(project):
    project.write("step.txt", "2")
    project.write("other.txt", "2")
    script = """
        import polars as pl, featurekit as fk
        step, rows = int(open("step.txt").read()), pl.DataFrame({"n": [1]})
        other = open("other.txt").read()
        fk.build(fk.Recipe(name="mine", splits={"train": rows}, features={"f": pl.col("n") + step}))
    """
    project.write("script.py", script)
    subprocess.run([sys.executable, "script.py"], check=True)
    project.write("other.txt", "3")
    assert fk.load("mine")["train"].array("f").tolist() == [[3]]
    project.write("step.txt", "3")
    with pytest.raises(fk.FeaturekitError, match=r"step\.txt changed after"):
        fk.load("mine")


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


def test_a_correction_to_a_memo_that_each_call_rewrites_is_noticed(project):
    before = """
        import json, pathlib
        MEMO = pathlib.Path("memo.json")
        def f(n):
            known = json.loads(MEMO.read_text()) if MEMO.exists() else {}
            answer = known.setdefault(str(n), n)
            MEMO.write_text(json.dumps(known))
            return answer
    """
    project.write("test.csv", "id,text,n\n" + "".join(f"{n},a,{n}\n" for n in range(10, 110)))
    project.recipe(FEATURES, before)
    project.build()
    assert project.rebuilt() == set()
    project.edit("memo.json", '"15": 15', '"15": 0')  # It is none of the rows that are tried again.
    assert (project.rebuilt(), project.reasons("f")) == ({"f"}, ["memo.json changed"])
    assert project.values("f")[4:7] == [14, 0, 16]
    assert project.rebuilt() == set()
