import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import featurekit as fk

TEXTS = [f"text {n}" for n in range(300)]
LOGGED = """
    import os, time
    def f(texts):
        if "text 250" in texts and os.path.exists("stop"):
            os._exit(9)
        with open("calls.log", "a") as log:
            print(*texts, sep="\\n", file=log)
        time.sleep(0.03)
        return [len(text) for text in texts]
"""


def lengths(texts):
    if lengths.failing in texts:
        raise RuntimeError("no credit left")
    lengths.given += texts
    return [text and len(text) for text in texts]


@pytest.fixture
def computed(project):
    """Build, check the values, and give the rows that the function was called with."""
    lengths.failing = "none"

    def build(*texts, column="text", options=None, **arguments):
        lengths.given = []
        splits = {
            str(n): pl.DataFrame({column: own}, {column: pl.String}) for n, own in enumerate(texts)
        }
        step = fk.PerRow(column, lengths, version=1, **options or {})
        build.recipe = fk.Recipe(splits=splits, features={"n": step}, name=column)
        built = fk.build(build.recipe, progress=False, **arguments)
        for split, own in zip(built.values(), texts, strict=True):
            assert split.table("n")["n"].to_list() == [text and len(text) for text in own]
        return lengths.given

    return build


def test_a_distinct_row_is_computed_once_whatever_is_edited(computed):
    assert computed(TEXTS[:200] * 2, [None, *TEXTS[100:]], []) == [*TEXTS[:200], None, *TEXTS[200:]]
    assert computed([*TEXTS[::-2], "new"]) == ["new"]
    assert computed(TEXTS, column="other", options={"batch_size": 7, "dtype": pl.Int16}) == []
    longer = computed.recipe.replace(splits={"0": pl.DataFrame({"other": [*TEXTS, "a", "b"]})})
    said = fk.status(longer).features["n"]
    assert said.status == "build" and "2 of 302 rows are new in 0" in said.reasons


@pytest.mark.parametrize("workers", [1, 3])
def test_an_error_loses_one_batch_and_gc_keeps_the_rest(computed, project, workers):
    lengths.failing, options = TEXTS[-1], {"batch_size": 10, "workers": workers}
    with pytest.raises(fk.FeaturekitError, match='"n": RuntimeError: no credit'):
        computed(TEXTS, options=options)
    project.command("gc")
    lengths.failing = "none"
    assert computed(TEXTS, options=options) == TEXTS[-10:]


def test_calls_run_at_once(project):
    together = threading.Barrier(3, timeout=10)
    step = fk.PerRow(
        "n", lambda ns: [together.wait() * 0 + n for n in ns], 1, batch_size=1, workers=3
    )
    built = fk.build(
        fk.Recipe(splits={"train": pl.DataFrame({"n": range(6)})}, features={"f": step})
    )
    assert built["train"].array("f").ravel().tolist() == list(range(6))
    assert built.transform({"n": [7, 8, 9]}).array("f").ravel().tolist() == [7, 8, 9]


@pytest.mark.slow
def test_a_kill_loses_little_and_two_builders_share_the_work(project):
    project.write(
        "train.csv", "id,text,label\n" + "".join(f"{n},{t},0\n" for n, t in enumerate(TEXTS))
    )
    project.recipe('{"n": fk.PerRow("text", f, version=1, batch_size=4)}', LOGGED)
    project.write("stop", "")
    assert project.python("-m", "featurekit", "build", "recipe.py").code == 9
    Path("stop").unlink()
    Path("calls.log").unlink()
    command = [sys.executable, "-m", "featurekit", "build", "recipe.py"]
    assert [run.wait() for run in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    again = Path("calls.log").read_text().splitlines()
    assert len(again) == len(set(again)) < 200
    assert fk.load("recipe")["train"].array("n").ravel().tolist() == list(map(len, TEXTS))


@pytest.mark.slow
def test_daily_appends_are_merged_and_a_damaged_shard_is_computed_again(computed, project):
    for day in range(1, 31):
        assert computed(TEXTS[: day * 10]) == TEXTS[day * 10 - 10 : day * 10]
    entries = (json.loads(path.read_bytes())["record"] for path in project.cache.glob("entries/*"))
    (shards,) = (entry["values"] for entry in entries if entry["absorbed"] is not None)
    assert len(shards) <= 2 * 12
    assert project.command("gc", "--max-size=0").code == project.command("verify").code == 0
    assert computed(TEXTS[::-1]) == []
    last = [stored for name, stored in shards.items() if name.endswith("keys")][-1]
    (project.cache / "objects" / last["file"]).write_bytes(b"")
    assert len(computed(TEXTS[1:] + TEXTS[:1])) == last["shape"][1] < 300


def test_rows_are_shared_and_merged_through_a_remote(computed):
    computed(TEXTS[:100], cache="first")
    computed(TEXTS[100:200], cache="second")
    for cache in ("first", "second"):
        fk.push("text", "shared", cache)
    assert computed(TEXTS, cache="third", remote="shared") == TEXTS[200:]
    fk.pull("text", "shared", "first")
    assert computed(TEXTS[50:210], cache="first") == TEXTS[200:210]


def test_without_a_version_its_code_and_its_files_count(project):
    project.write("step.txt", "2")
    project.recipe(
        '{"f": fk.PerRow("n", f)}',
        "from pathlib import Path\n"
        "def f(ns): return [n * int(Path('step.txt').read_text()) for n in ns]",
    )
    project.build()
    project.write("step.txt", "3")
    project.edit("test.csv", "6,e,20", "6,e,30")
    assert (project.rebuilt(), project.values("f")) == ({"f"}, [30, 90])
    project.edit("recipe.py", "n *", "n +")
    assert (project.rebuilt(), project.values("f")) == ({"f"}, [13, 33])


def test_a_step_of_ones_own_asks_in_one_line(project):
    before = """
        class Sum(fk.Step):
            terms: fk.Input
            per_row = True
            def transform(self, rows, state):
                with open("calls.log", "a") as log: print(len(rows), file=log)
                return rows.matrix("terms") * 2
    """
    project.write("test.csv", "id,text\n5,d\n6,e\n7,e\n")
    project.recipe('{"h": fk.Hashed("text", analyzer="char"), "f": Sum("h")}', before)
    test = project.build()["test"]
    assert (test.matrix("f") != test.matrix("h") * 2).nnz == 0
    assert Path("calls.log").read_text().split() == ["4", "1"]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([None, 1, 2.5], [None, 1.0, 2.5]),
        ([[], None, ["a"]], [[], None, ["a"]]),
        ([{"a": 1}, None, {"b": [2]}], [{"a": 1, "b": None}, None, {"a": None, "b": [2]}]),
        ([np.float32(1), np.int64(2), 3], [1, 2, 3]),
        ([np.ones(2, "f4"), None, np.zeros(2, "f4")], [[1, 1], None, [0, 0]]),
    ],
)
def test_results_of_any_form_make_one_column(project, results, expected):
    step = fk.PerRow(["a", "b"], lambda a, b: [results[a[0] + b[0]]], batch_size=1)
    splits = {"train": pl.DataFrame({"a": [0, 1, 1], "b": [0, 0, 1]})}
    built = fk.build(fk.Recipe(splits=splits | {"test": splits["train"][1]}, features={"f": step}))
    assert built["train"].table("f")["f"].to_list() == expected
    if isinstance(results[0], np.ndarray):
        np.testing.assert_array_equal(built["train"].array("f"), [[1, 1], [np.nan] * 2, [0, 0]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("lambda ns: ns[1:]", "returned 3 for 4"),
        ("lambda ns: [{} for n in ns]", "always empty"),
        ("lambda ns: [1.7 for n in ns], dtype=pl.Int64", "cut off"),
        ("lambda ns: 7", "must return a list"),
        ("lambda ns: [object() for n in ns]", "without pickle"),
        ("lambda ns: [n if n > 2 else 'few' for n in ns]", "do not fit one column"),
        ("lambda ns: [n if n < 10 else 0.5 for n in ns]", "others need Float64"),
    ],
)
def test_misuse(project, function, message):
    project.recipe(f'{{"f": fk.PerRow("n", {function})}}')
    with pytest.raises(fk.FeaturekitError, match=message):
        project.build()


def test_preview_save_and_restore_make_no_paid_call(project):
    project.recipe('{"n": fk.PerRow("text", f, version=1)}', LOGGED)
    project.command("preview", "recipe.py")
    project.build().save("saved")
    restored = fk.restore("saved")
    assert len(Path("calls.log").read_text().splitlines()) == 6
    assert restored.transform({"text": "abc"}).array("n").item() == 3


def test_a_version_stands_for_one_function_and_not_for_its_parameters(project):
    features = '{"f": fk.PerRow("n", f, version=1)}'
    code = 'BY = fk.param("by", 2)\ndef f(ns): return [n * BY for n in ns]'
    project.recipe(features, code)
    project.build()
    project.recipe(features, code, file="copy.py")
    assert project.rebuilt("copy.py") == set()
    assert (project.rebuilt(params={"by": 3}), project.values("f")) == ({"f"}, [30, 60])
    project.edit("recipe.py", "n * BY", "BY * n")
    assert project.rebuilt() == set()
    project.recipe(features, code.replace("*", "-"), file="other.py")
    with pytest.raises(fk.FeaturekitError, match=r"other\.py:6.* another name or version"):
        project.build("other.py")


def test_files_that_rows_name_count(project):
    project.write("test.csv", "id,text,n\n5,x.csv,1\n")
    project.write("x.csv", "a\n1\n")
    code = "def f(paths): return [pl.read_csv(p).item() if '.' in p else 0 for p in paths]"
    project.recipe('{"f": fk.PerRow("text", f)}', code)
    project.build()
    project.write("x.csv", "a\n22\n")
    assert (project.rebuilt(), project.values("f")) == ({"f"}, [22])


def test_results_of_mixed_forms_can_be_had_as_text(project):
    project.recipe(
        '{"f": fk.PerRow("n", lambda ns: [[n] if n > 10 else "few" for n in ns], dtype=pl.String)}'
    )
    assert (project.rebuilt(), project.values("f")) == ({"f"}, ["few", "[20]"])


@pytest.mark.slow
def test_ctrl_c_keeps_the_calls_that_are_under_way(project):
    before = LOGGED.replace("os._exit(9)", "os.remove('stop'), os.kill(os.getpid(), 2)")
    rows = "".join(f"{n},{text},0\n" for n, text in enumerate(TEXTS))
    project.write("train.csv", "id,text,label\n" + rows)
    project.recipe('{"n": fk.PerRow("text", f, version=1, batch_size=5, workers=4)}', before)
    project.write("stop", "")
    slower = "time.sleep(0.03 + 0.5 * ('text 250' in texts))"
    project.edit("recipe.py", "time.sleep(0.03)", slower)
    codes = [project.python("-m", "featurekit", "build", "recipe.py").code for _ in range(2)]
    called = Path("calls.log").read_text().splitlines()
    assert codes == [130, 0] and len(called) - len(set(called)) < 20
    assert called.count("text 250") == 1
