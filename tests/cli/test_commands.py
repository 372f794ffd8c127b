import os
import time
from pathlib import Path

import polars as pl
import pytest

import featurekit as fk

BEFORE = """
    from helpers import fix_quotes
    print("the recipe runs")
    class Head(fk.Step):
        text: fk.Input
        length: int
        def transform(self, rows, state): return rows.text().str.head(self.length)
"""
FEATURES = """{
    "clean": pl.col("text").map_elements(fix_quotes, return_dtype=pl.String),
    "size": pl.col("clean").str.len_chars(),
    "head": Head("text", fk.param("length", 1)),
}"""


@pytest.fixture
def first(project):
    project.write("helpers.py", "def fix_quotes(text): return text.translate({171: 34})")
    project.recipe(FEATURES, BEFORE)
    return project.build().id


@pytest.fixture
def second(project, first):
    return project.build(params={"length": 2}).id


def builds(project):
    return {each["build"]: each for each in project.command("list", "--json").json["builds"]}


def test_build_prints_a_table_and_lines_that_load_it_from_anywhere(project, first, monkeypatch):
    ran = project.command("build", "recipe.py", "--set", "length=2")
    rows = [line.split() for line in ran.out.splitlines()]
    assert rows[0] == ["feature", "shape", "status", "time", "size"]
    assert rows[1][:7] == ["clean", "4", "+", "2", "×", "1", "cached"]
    assert ran.err == "the recipe runs\n[3/3] head: train\n"

    monkeypatch.chdir("/")
    notebook = {}
    exec("\n".join(line.strip() for line in ran.out.splitlines()[-2:]), notebook)
    assert notebook["features"]["test"].table("head").rows() == [("c ",), ("e",)]
    assert notebook["features"].id in ran.out


def test_status_says_why_without_building_and_build_says_the_same(project, first):
    project.edit("helpers.py", "171", "187")
    files = {path: path.stat().st_mtime_ns for path in project.cache.rglob("*")}
    status = project.command("status", "recipe.py", "--set", "length=2", "--json").json
    assert {name: f["status"] for name, f in status["features"].items()} == {
        "clean": "build",
        "size": "maybe",
        "head": "build",
    }
    said = [project.command("status", "recipe.py", "--set", "length=2").out]
    assert {path: path.stat().st_mtime_ns for path in project.cache.rglob("*")} == files

    said.append(project.command("build", "recipe.py", "--set", "length=2").out)
    for text in said:
        assert "clean: helpers.py, fix_quotes changed\n" in text
        assert "head: length 1 → 2\n" in text


def test_status_of_a_recipe_that_was_never_built_creates_no_cache(project):
    project.recipe('{"a": pl.col("n") + 1, "b": pl.col("a") + 1}')
    features = project.command("status", "recipe.py", "--json").json["features"]
    assert [(f["status"], f["reasons"]) for f in features.values()] == [("build", ["new"])] * 2
    assert not project.cache.exists()


def test_list(project, first, second):
    assert {name: b["latest"] for name, b in builds(project).items()} == {
        first: False,
        second: True,
    }
    assert first in project.command("list").out


def test_show_gives_lineage_and_files_that_polars_reads(project, first):
    head = project.command("show", "recipe", "--json").json["features"]["head"]
    assert pl.read_parquet(head["outputs"]["test"]["path"]).rows() == [("c",), ("e",)]
    assert head["outputs"]["test"]["shape"] == [2, 1]
    text = project.command("show", first).out
    for fact in ("length=1", f"polars {pl.__version__}", "code: recipe.py, Head.transform\n"):
        assert fact in text


def test_diff(project, first, second):
    features = project.command("diff", first, second, "--json").json["features"]
    assert features["head"] == {"status": "changed", "reasons": ["length 1 → 2"]}
    assert features["clean"] == {"status": "same", "reasons": []}
    assert "length 1 → 2" in project.command("diff", first, "recipe").out


def test_gc_keeps_pinned_and_latest_builds(project, first, second):
    assert project.command("pin", first, "--json").json == {"build": first, "pinned": True}
    assert project.command("gc", "--max-size", "0", "--json").json["builds"] == []
    assert project.rebuilt() == set()

    project.command("unpin", first)
    project.build(params={"length": 2})
    would = project.command("gc", "--max-size", "0", "--dry-run", "--json").json
    assert set(builds(project)) == {first, second}
    assert project.command("gc", "--max-size", "0", "--json").json == would | {"dry_run": False}
    assert set(builds(project)) == {second}
    assert project.rebuilt(params={"length": 2}) == set()
    assert project.rebuilt() == {"head"}


def test_gc_by_age_or_size_takes_the_oldest_first(project, first, second):
    third = project.build(params={"length": 3}).id
    os.utime(project.cache / "builds" / f"{first}.json", (0, time.time() - 3 * 86_400))
    assert project.command("gc", "--older-than", "4d", "--json").json["builds"] == []
    kept = project.command("gc", "--json").json["kept"]
    for limit in (["--older-than", "2d"], ["--max-size", kept - 1]):
        assert project.command("gc", *limit, "--dry-run", "--json").json["builds"] == [first]
    project.command("gc", "--older-than", "2d")
    assert set(builds(project)) == {second, third}
    assert fk.load(second)["test"].table("head").rows() == [("c ",), ("e",)]


@pytest.mark.parametrize("folder", ["objects", "entries", "builds"])
def test_gc_skips_what_it_cannot_delete(project, first, second, monkeypatch, folder):
    def unlink(path, **options):
        if path.parent.name in (folder, "locks"):
            raise PermissionError(13, "The file is being used by another process", str(path))
        original(path, **options)

    def size():
        held = (project.cache / name for name in ("objects", "entries", "builds"))
        return sum(path.stat().st_size for each in held for path in each.iterdir())

    would = project.command("gc", "--max-size", "0", "--dry-run", "--json").json
    original, before = Path.unlink, size()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink)
        swept = project.command("gc", "--max-size", "0", "--json").json
        assert "could not be deleted" in project.command("gc", "--max-size", "0").out
    assert (swept["freed"], swept["kept"]) == (before - size(), size())
    assert swept["files"] + len(swept["skipped"]) == would["files"]
    assert swept["builds"] == ([] if folder == "builds" else [first])
    # A record that stays keeps all that it names.
    assert any("objects" in name for name in swept["skipped"])
    assert project.command("verify").code == 0
    assert project.command("gc", "--max-size", "0", "--json").json["kept"] == would["kept"]


def test_gc_deletes_only_what_the_store_wrote(project, first, second):
    names = ["a.txt", "objects/a.parquet", "entries/a.json", "builds/a.json", "latest/a.json"]
    names += ["work/a/claims", f"work/{'0' * 32}/a.txt", "locks/a.lock", "stamps/a", "pins/a"]
    mine = [project.write(f"cache/{name}", "mine") for name in names]
    assert project.command("gc", "--max-size", "0", "--json").json["builds"] == [first]
    assert [path.read_text() for path in mine] == ["mine"] * len(names)
