"""Code in other files: a user's modules, libraries, and featurekit itself."""

import shutil
import sys
from pathlib import Path

import pytest

import featurekit as fk

FEATURES = '{"f": pl.col("n").map_elements(f, return_dtype=pl.Int64), "other": pl.col("n") * 2}'
IMPORTS = {
    "from helpers import add as f": "helpers.py",
    "from helpers import *\nf = add": "helpers.py",
    "import helpers\ndef f(n): return helpers.add(n)": "helpers.py",
    "import helpers\ndef f(n): return n + helpers.STEP": "helpers.py",
    "def f(n):\n  import helpers\n  return helpers.add(n)": "helpers.py",
    "def f(n):\n  from helpers import STEP\n  return n + STEP": "helpers.py",
    "import tools.sums\ndef f(n): return tools.sums.add(n)": "tools/sums.py",
    "def f(n):\n  import tools.sums as s\n  return s.add(n)": "tools/sums.py",
    "def f(n):\n  from tools import sums\n  return sums.add(n)": "tools/sums.py",
    "from tools import relay as f": "tools/sums.py",
    "from bare.sums import add as f": "bare/sums.py",
    "import os, sys\nsys.path.append(os.path.abspath('lib'))\nfrom z import add as f": "lib/z.py",
}
HELPER = "STEP = 2\ndef add(n): return n + STEP\ndef unused(): return 'old'\n"


@pytest.mark.parametrize(("before", "file"), IMPORTS.items())
def test_only_what_is_taken_from_a_module_counts(project, before, file):
    project.write("tools/__init__.py", "def relay(n):\n  from .sums import add\n  return add(n)")
    project.write(file, HELPER)
    project.recipe(FEATURES, before)
    search_path = sys.path.copy()
    project.build()
    project.edit(file, "'old'", "'new'")
    assert project.rebuilt() == set()

    project.edit(file, "STEP = 2", "STEP = 3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]
    assert project.reasons("f") == [f"{Path(file).name}, STEP changed"]
    assert sys.path == search_path


def test_a_module_used_as_a_whole_counts_as_a_whole(project):
    project.write("helpers.py", HELPER)
    project.recipe(FEATURES, "import helpers\ndef f(n): return getattr(helpers, 'a' + 'dd')(n)")
    project.build()
    project.edit("helpers.py", "n + STEP", "n - STEP")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [8, 18]


def test_a_function_that_moves_to_another_module_or_is_reformatted_stays_cached(project):
    project.recipe(FEATURES, "def f(n):\n  if n and n > 1: return n + len(u'ab')\n  return 0")
    project.build()
    reformatted = '''
        def f(n: int) -> int:
            """Add two."""
            if (
                n  # a comment
                and n > 1
            ):
                return n + len("ab")

            return 0x0
    '''
    project.write("helpers.py", reformatted)
    project.edit("helpers.py", "\n", "\r\n")
    project.recipe(FEATURES, "from helpers import f")
    assert project.rebuilt() == set()


def test_two_closures_of_one_factory_are_two_features(project):
    before = "def plus(k): return pl.col('n').map_elements(lambda n: n + k, return_dtype=pl.Int64)"
    project.recipe('{"a": plus(1), "b": plus(2)}', before)
    assert project.rebuilt() == {"a", "b"}
    assert (project.values("a"), project.values("b")) == ([11, 21], [12, 22])


def test_numbas_cache_on_disk_does_not_hide_an_edit(project):
    project.write("helpers.py", "STEP = 2")
    project.write(
        "fast.py",
        "import numba, helpers\n@numba.njit(cache=True)\ndef f(n): return n + helpers.STEP",
    )
    project.recipe(FEATURES, "from fast import f")
    project.build()
    project.edit("helpers.py", "2", "3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_a_package_in_an_editable_install_is_followed_like_any_helper(project, monkeypatch):
    project.write("src/mine/__init__.py", HELPER)
    project.write("site-packages/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(project.root / "site-packages")
    monkeypatch.syspath_prepend(project.root / "src")
    project.recipe(FEATURES, "from mine import add as f")
    project.build()
    project.edit("src/mine/__init__.py", "STEP = 2", "STEP = 3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_the_programs_that_find_a_shared_library_are_not_data(project):
    before = "from ctypes.util import find_library\ndef f(n): return n + len(find_library('c'))"
    project.recipe(FEATURES, before)
    assert project.build().manifest.features["f"].lineage.observed == {}


def install_into(project, folder, name, version=1):
    """Leave what `pip install --target` leaves."""
    project.write(f"{folder}/{name}/__init__.py", HELPER)
    about = f"{folder}/{name}-{version}.dist-info"
    project.write(f"{about}/METADATA", f"Name: {name}\nVersion: {version}\n")
    project.write(f"{about}/RECORD", f"{name}/__init__.py,,\n")


@pytest.mark.parametrize("folder", ["libs", "."])
def test_a_library_in_a_target_folder_counts_by_its_version(project, folder):
    install_into(project, folder, "targeted", version=7)
    project.write(f"{folder}/helpers.py", "import targeted\ndef f(n): return targeted.add(n)")
    project.recipe(FEATURES, f"import sys; sys.path.append({folder!r})\nfrom helpers import f")
    try:
        assert project.build().manifest.features["f"].lineage.libraries["targeted"] == "7"
        project.edit(f"{folder}/helpers.py", "add(n)", "add(n) + 1")
        assert project.rebuilt() == {"f"}
        assert project.values("f") == [13, 23]
    finally:
        sys.modules.pop("targeted", None)


@pytest.mark.parametrize("listing", ["mine.egg-info/top_level.txt", "mine-1.dist-info/RECORD"])
def test_a_projects_own_metadata_does_not_make_it_a_library(project, listing):
    project.write("mine/__init__.py", HELPER)
    about = project.write(listing, "mine\nmine/__init__.py,,\n").parent
    if about.suffix == ".dist-info":  # as after `pip install --target . .`
        project.write(about / "direct_url.json", f'{{"url": "{project.root.as_uri()}"}}')
    project.recipe(FEATURES, "from mine import add as f")
    project.build()
    project.edit("mine/__init__.py", "STEP = 2", "STEP = 3")
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [13, 23]


def test_a_library_or_featurekits_own_code_changes(project):
    site = project.root / "site-packages"
    shutil.copytree(Path(fk.__file__).parent, site / "featurekit")
    for name in ("released", "needed", "from_git"):
        project.write(f"site-packages/{name}.py", "def add(n): return n + 2")
        about = f"site-packages/{name}-1.dist-info"
        project.write(f"{about}/METADATA", f"Name: {name}\nVersion: 1\nRequires-Dist: needed\n")
        project.write(f"{about}/RECORD", f"{name}.py,sha256=old,24\n")
    project.write("site-packages/from_git-1.dist-info/direct_url.json", '{"vcs_info": {}}')
    before = """
        from from_git import add
        def inside(n):
            import released
            return released.add(n)
        class Mine(fk.Step):
            n: fk.Input
            def transform(self, rows, state): return rows["n"]
    """
    mapped = 'pl.col("n").map_elements({}, return_dtype=pl.Int64)'.format
    features = f'{{"a": {mapped("inside")}, "b": {mapped("add")}, "mine": Mine("n")}}'
    project.recipe(features, before)

    def reasons():
        ran = project.python(
            "-m", "featurekit", "build", "recipe.py", "--json", PYTHONPATH=str(site)
        )
        return {name: done["reasons"] for name, done in ran.json["features"].items()}

    reasons()
    project.edit("site-packages/needed-1.dist-info/METADATA", "Version: 1", "Version: 2")
    project.edit("site-packages/from_git-1.dist-info/RECORD", "old", "new")
    project.edit("site-packages/featurekit/steps/columns.py", "\nclass ", "\nEDITED = 1\nclass ")
    project.edit("site-packages/featurekit/store/upkeep.py", "\nimport ", "\nimport os, ")
    found = reasons()
    assert found["a"] == ["featurekit's code for it changed", "needed 1 → 2"]
    assert found["b"][1].startswith("from-git 1+")
    assert found["mine"] == []


def test_an_expression_depends_on_no_library_that_does_not_compute_it(project):
    project.recipe('{"twice": pl.col("n") * 2}')
    libraries = project.build().manifest.features["twice"].lineage.libraries
    assert {name.partition("-")[0].partition(".")[0] for name in libraries} == {
        "featurekit",
        "numpy",
        "polars",
        "python",
    }
