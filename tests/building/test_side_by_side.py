"""Built-in features share the cores, and nothing but the time shows it."""

import threading
import time

import numpy as np
import polars as pl
import pytest

import featurekit as fk
from featurekit.building import schedule
from featurekit.errors import PACKAGE
from featurekit.recipe.plan import Plan

ROWS = pl.DataFrame({"n": np.arange(60) % 7, "m": np.arange(60), "y": np.arange(60) % 3 % 2})


@pytest.fixture(autouse=True)
def cores(monkeypatch):
    monkeypatch.setattr(schedule, "thread_count", lambda: 4)


@pytest.fixture
def build(tmp_path):
    def built(features, cache="cache"):
        recipe = fk.Recipe(splits={"train": ROWS}, target="y", features=features)
        return fk.build(recipe, cache=tmp_path / cache, progress=False)

    return built


def before_scaling(monkeypatch, call):
    fit = fk.Scaled.fit
    monkeypatch.setattr(fk.Scaled, "fit", lambda step, rows: (call(step), fit(step, rows))[1])


def patch_before_planning_ends(monkeypatch, call):
    """A patch that the keys saw would make `Scaled` a user's code, which runs alone."""
    lanes_for = schedule.lanes_for
    monkeypatch.setattr(
        schedule, "lanes_for", lambda t: before_scaling(monkeypatch, call) or lanes_for(t)
    )


def test_two_features_run_at_once(build, monkeypatch):
    both = threading.Barrier(2, timeout=20)
    patch_before_planning_ends(monkeypatch, lambda _: both.wait())
    assert build({"a": fk.Scaled("n"), "b": fk.Scaled("m")}).names == ["a", "b"]


def test_which_steps_run_alone(tmp_path):
    from sklearn.linear_model import Ridge

    features = {
        "words": fk.Tfidf("text"),
        "linear": fk.Linear("words"),
        "near": fk.Neighbors("words"),
        "ridge": fk.OutOfFold("words", Ridge()),
        "after": fk.Scaled("ridge"),
        "own": pl.col("n").map_elements(lambda n: n, return_dtype=pl.Int64),
        "after_own": pl.col("own") + 1,
    }
    plan = Plan(fk.Recipe(splits={"train": ROWS}, target="y", features=features), tmp_path)
    sharing = {node.name for node in schedule._sharing(plan)}
    assert sharing & features.keys() == {"words", "linear", "after_own"}
    assert "near.vectors" not in sharing


def test_no_other_code_limits_blas():
    """Add the steps of any that does to `schedule.LIMITING_BLAS`."""
    files = (path for path in PACKAGE.rglob("*.py") if b"threadpoolctl" in path.read_bytes())
    assert {path.relative_to(PACKAGE).as_posix() for path in files} == {
        "engines/neighbors/dense.py",
        "steps/models/fitting.py",
    }


def test_the_manifest_is_that_of_one_after_another(build, monkeypatch):
    features = {
        "shifted": pl.col("n") + 1,
        "rate": fk.TargetEncoding("shifted"),
        "a": fk.Scaled(["rate", "m"]),
        "b": fk.Scaled(["rate", "n"]),
    }
    together = build(features).manifest
    monkeypatch.setattr(schedule, "_MOST_ROWS", len(ROWS))
    assert build(features, "other").manifest == together


def test_a_users_code_runs_alone_on_the_callers_thread(build):
    class Counted(fk.Step):
        n: fk.Input
        version = 1

        def transform(self, rows, state):
            names = [thread.name for thread in threading.enumerate()]
            is_main = threading.current_thread() is threading.main_thread()
            return [is_main and not any(schedule.__name__ in name for name in names)] * len(rows)

    features = {"a": pl.col("n") + 1, "b": pl.col("n") + 2, "own": Counted("n"), "c": -pl.col("n")}
    assert build(features)["train"].table("own")["own"].all()


def test_the_first_error_in_the_recipe_is_the_one_told(build, monkeypatch):
    def fail(step):
        time.sleep(0.05 * (step.features == "n"))
        raise ValueError(step.features)

    patch_before_planning_ends(monkeypatch, fail)
    with pytest.raises(fk.FeaturekitError, match='feature "a": ValueError: n'):
        build({"a": fk.Scaled("n"), "b": fk.Scaled("m")})


INTERRUPTED = """
import signal, threading, time
import polars as pl, featurekit as fk
from featurekit.building import schedule

# A job in a shell's background starts with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
both, ended = threading.Barrier(2, timeout=20), []

def slow(step, rows):
    if not both.wait():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    for _ in range(2000):
        time.sleep(0.005)
    ended.append(step)

# A patch that the keys saw would make `Scaled` a user's code, which runs alone.
schedule.lanes_for = lambda _: setattr(fk.Scaled, "fit", slow) or 2
rows, features = pl.DataFrame({"n": [1], "m": [2]}), {"a": fk.Scaled("n"), "b": fk.Scaled("m")}
try:
    fk.build(fk.Recipe(splits={"train": rows}, features=features))
except KeyboardInterrupt:
    print(ended, [each.name for each in threading.enumerate() if schedule.__name__ in each.name])
"""


def test_ctrl_c_stops_every_feature_under_way(project):
    """In a process of its own, since other tests leave their libraries' signal handling behind."""
    ran = project.python("-c", INTERRUPTED)
    assert (ran.code, ran.out) == (0, "[] []\n")
