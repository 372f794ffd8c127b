"""Builds on a real scheduler and two worker processes, which know nothing of the project."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

import featurekit as fk

pytestmark = pytest.mark.extras

HELPERS = """
    import functools, os, signal
    import polars as pl
    import featurekit as fk

    @functools.cache
    def shout(text):
        from words.marks import MARK
        return raised(text) + MARK

    raised = functools.singledispatch(lambda value: value)
    raised.register(str, lambda text: text.upper())

    class Logged(fk.Step):
        n: fk.Input
        log: str
        deadly: int = -1

        @functools.cached_property
        def factor(self):
            return 2

        def transform(self, rows, state):
            with open(self.log, "a") as log:
                print(os.getpid(), file=log)
            if self.deadly in rows["n"]:
                die_once(self.log + ".transform")
            return rows["n"] * self.factor

    def die_once(mark):
        if not os.path.exists(mark):
            os.mkdir(mark)
            os.kill(os.getpid(), signal.SIGKILL)
"""
FEATURES = """{
    "loud": pl.col("text").map_elements(helpers.shout, return_dtype=pl.String),
    "words": fk.Tfidf("loud", ngram_range=(1, 3), max_features=500, tokenizer=lambda t: t.split()),
    "chars": fk.Tfidf("text", analyzer="char", ngram_range=(2, 4), min_df=3),
    "expensive": fk.PerRow(pl.col("n") % 50, lambda ns: [n / 2 for n in ns]),
    "given": fk.Counts("text", vocabulary=["w1", "w2"]),
    "encoded": fk.TargetEncoding(pl.col("n") % 7),
    "vocabulary": fk.Embedding(text.tokens("text")),
    "ids": fk.Sequences(text.tokens("text"), "vocabulary"),
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    from distributed import Client

    address, elsewhere = f"tcp://127.0.0.1:{free_port()}", tmp_path / "elsewhere"
    elsewhere.mkdir()
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *quiet]
    with ExitStack() as stack:
        for command in (["scheduler", "--host", address, *quiet], worker, worker):
            process = subprocess.Popen([sys.executable, "-m", "dask", *command], cwd=elsewhere)
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client


@pytest.fixture
def rows(project, monkeypatch):
    monkeypatch.setattr("featurekit.store.blocks.MOST_ROWS", 50)
    lines = (f"{n},w{n % 5} w{n % 31} x{n * n % 97},{n},{n % 3 % 2}\n" for n in range(600))
    project.write("train.csv", "id,text,n,label\n" + "".join(lines))
    project.write("helpers.py", HELPERS)
    project.write("words/__init__.py", "from words import marks")
    project.write("words/marks.py", "import words\nMARK = '!'")


def test_the_build_equals_the_local_one(project, rows, cluster):
    project.recipe(FEATURES, "import helpers\nfrom featurekit import text")
    local = project.build(cache="local")
    address = cluster.scheduler.address
    assert (
        project.command("build", "recipe.py", "--dask", address, "--json").json["build"] == local.id
    )

    project.edit("words/marks.py", "!", "?")
    assert project.build(dask=cluster)["test"].table("loud")["loud"].to_list() == ["C A?", "E?"]


def test_a_worker_killed_while_it_transforms(project, rows, cluster):
    log = project.root / "log"
    project.recipe(f'{{"twice": helpers.Logged("n", {str(log)!r}, 420)}}', "import helpers")
    twice = project.build(dask=cluster)["train"].table("twice")["twice"]
    assert twice.to_list() == list(range(0, 1200, 2))
    assert len(cluster.nthreads()) == 1
    assert len(set(log.read_text().split()) - {str(os.getpid())}) == 2


def test_a_worker_killed_while_it_holds_partitions_of_a_fit(project, rows, cluster):
    mark = project.root / "died"
    before = f"""
        import helpers
        def tokens(text):
            if text.startswith("w0 w1 x" + str(590 * 590 % 97)):
                helpers.die_once({str(mark)!r})
            return text.split()
    """
    project.recipe('{"words": fk.Tfidf("text", tokenizer=tokens, ngram_range=(1, 3))}', before)
    built = project.build(dask=cluster)
    assert len(cluster.nthreads()) == 1
    assert built.id == project.build(cache="local").id


def test_mistakes_on_a_worker_are_told_as_they_are_here(project, cluster, monkeypatch):
    def refusal(function, before=""):
        project.recipe(f'{{"x": pl.col("text").map_elements({function}, pl.String)}}', before)
        with pytest.raises(fk.FeaturekitError) as raised:
            project.build(dask=cluster)
        return str(raised.value)

    assert 'recipe.py:5: feature "x": ZeroDivisionError' in refusal("lambda t: 1 / 0")
    monkeypatch.setenv("SUFFIX", "s")
    assert 'variable "SUFFIX" differs' in refusal(
        "lambda t: t + os.getenv('SUFFIX', '')", "import os"
    )
    monkeypatch.setattr("featurekit.core.libraries.versions", lambda file: {"polars": "0.1"})
    assert "not 0.1" in refusal("lambda t: regex.escape(t)", "import regex")


def test_a_file_that_only_a_worker_read_is_followed(project, cluster, monkeypatch):
    monkeypatch.setattr("featurekit.building.trials.gives_again", lambda *_, **__: True)
    backwards = str(project.write("step.txt", "2"))[::-1]
    before = (
        f"import pathlib\ndef f(n): return n + int(pathlib.Path({backwards!r}[::-1]).read_text())"
    )
    project.recipe('{"f": pl.col("n").map_elements(f, pl.Int64)}', before)
    assert (project.rebuilt(dask=cluster), project.rebuilt(dask=cluster)) == ({"f"}, set())
    project.write("step.txt", "3")
    assert (project.rebuilt(dask=cluster), project.values("f")) == ({"f"}, [13, 23])


def test_no_scheduler(project):
    import dask

    project.recipe('{"double": pl.col("n") * 2}')
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        ran = project.command("build", "recipe.py", "--dask", f"127.0.0.1:{free_port()}")
    assert (ran.code, "cannot use the Dask cluster" in ran.err) == (1, True)
