"""Kills, full disks, crowds, damage and other people's caches."""

import errno
import json
import os
import resource
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import featurekit as fk
from featurekit.core.digests import digest, file_digest
from featurekit.sources.splits import read_splits
from featurekit.store import records, writers
from featurekit.store.session import gate
from featurekit.store.store import Store

pytestmark = pytest.mark.slow

STEP = """
    import os, signal, time
    import numpy as np
    class Wide(fk.Step):
        n: fk.Input
        width: int = 2
        version = 1  # So that the files by which a test steers it are no inputs.
        def transform(self, rows, state):
            {also}
            return np.outer(rows["n"], np.ones(self.width, np.float32))
"""
FEATURES = '{{"twice": pl.col("n") * 2, "wide": Wide("twice", {})}}'
LARGE = 200_000  # columns that make a file whose hash is remembered


def recipe(project, also="", width=2):
    project.recipe(FEATURES.format(width), STEP.format(also=also))


def wide(features):
    return features["test"].array("wide")[:, -1].tolist()


def stored(project, features):
    return project.cache / "objects" / features.manifest.features["wide"].outputs["test"].file


@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_killed_build_keeps_what_it_finished(project, name, code):
    kill = f"signal.raise_signal(signal.{name})"
    recipe(project, f"if os.path.exists('die') and len(rows) == 2: {kill}")
    project.write("die", "")
    ran = project.python("-m", "featurekit", "build", "recipe.py")
    assert ran.code == code
    assert "Traceback" not in ran.err

    (project.root / "die").unlink()
    assert project.rebuilt() == {"wide"}
    assert project.features.outcome.features["wide"].computed == ["test"]
    assert wide(project.features) == [20, 40]
    assert list((project.cache / "work").iterdir()) == []


def test_the_scraps_of_a_build_killed_before_it_marked_the_store_are_cleared(project):
    recipe(project)
    project.write(f"cache/work/{'0' * 32}/claims", "")
    project.build()
    assert list((project.cache / "work").iterdir()) == []


def test_a_full_disk(project):
    recipe(project, width=LARGE)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    code = f"import resource as r, runpy; r.setrlimit(r.RLIMIT_FSIZE, (500_000, {limits[1]}))"
    ran = project.python("-c", f"{code}; runpy.run_module('featurekit')", "build", "recipe.py")
    assert ran.code == 1
    assert "cannot write to the cache cache: File too large. Finished features" in ran.err
    assert list((project.cache / "work").iterdir()) == []
    assert project.rebuilt() == {"wide"}
    assert wide(project.features) == [20, 40]


def test_a_failure_elsewhere_is_not_blamed_on_the_cache(project, monkeypatch):
    def fail(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    recipe(project)
    monkeypatch.setattr("featurekit.store.writers.write", fail)
    assert project.command("build", "recipe.py").err.endswith("] Too many open files\n")


def test_eight_builds_at_once_compute_each_feature_once(project):
    recipe(
        project, "with open('calls.log', 'a') as log: print(len(rows), file=log); time.sleep(0.2)"
    )
    # Forking after the imports starts all eight at the same moment.
    code = """if True:
        import os, featurekit.cli.building, featurekit as fk
        for _ in range(7):
            if not os.fork():
                break
        os.write(1, f"{fk.build('recipe.py').id}\\n".encode())
    """
    ids = project.python("-c", code).out.split()
    assert ids == [fk.load("recipe").id] * 8
    assert (project.root / "calls.log").read_text().split() == ["4", "2"]
    assert wide(fk.load("recipe")) == [20, 40]


def test_a_reader_does_not_wait_for_any_lock(project):
    recipe(project)
    project.build()
    with ThreadPoolExecutor(1) as pool, gate(Store()):
        assert wide(pool.submit(fk.load, "recipe").result(timeout=30)) == [20, 40]


def test_gc_during_a_build_loses_nothing(project):
    recipe(project, "while len(rows) == 2 and not os.path.exists('swept'): time.sleep(0.01)")
    with ThreadPoolExecutor(1) as pool:
        building = pool.submit(project.build)
        while len(list(project.cache.glob("entries/*"))) < 4 and not building.done():
            time.sleep(0.01)
        swept = project.command("gc", "--max-size", "0", "--json")
        project.write("swept", "")
    assert swept.json["files"] == 0 < swept.json["kept"]
    assert wide(fk.load("recipe")) == [20, 40]
    assert project.rebuilt() == set()
    assert project.command("verify").code == 0


def test_gc_takes_nothing_from_a_reader(project):
    recipe(project, width=LARGE)
    old = project.build()
    recipe(project)
    project.build()
    assert project.command("gc", "--max-size", "0", "--json").json["builds"] == [old.id]
    assert not stored(project, old).exists()
    assert wide(old) == [20, 40]


def test_a_source_edited_during_a_build_does_not_reach_it(project):
    edit = "with open('test.csv', 'w') as file: file.write('id,text,n\\\\n5,c a,1\\\\n6,e,2\\\\n')"
    recipe(project, f"if os.path.exists('edit'):\n                {edit}".replace("\\\\", "\\"))
    original = (project.root / "test.csv").read_text()
    project.write("edit", "")
    assert wide(project.build()) == [20, 40]
    (project.root / "edit").unlink()
    with pytest.raises(fk.FeaturekitError, match=r"test\.csv changed"):
        fk.load("recipe")
    assert wide(project.build()) == [2, 4]
    project.write("test.csv", original)
    assert project.rebuilt() == set()
    assert wide(project.features) == [20, 40]


def test_a_source_edited_between_its_hash_and_its_reading_is_not_stored(project, monkeypatch):
    def read_late(*arguments, **options):
        project.edit("test.csv", "20", "30")
        read = read_splits(*arguments, **options)
        project.edit("test.csv", "30", "20")
        return read

    recipe(project)
    with monkeypatch.context() as patch:
        patch.setattr("featurekit.recipe.source_rows.read_splits", read_late)
        with pytest.raises(fk.FeaturekitError, match=r"test\.csv changed while the build"):
            project.build()
    assert wide(project.build()) == [20, 40]


@pytest.mark.parametrize("name", ["a.txt", "new.txt"])
def test_a_declared_file_edited_or_added_during_a_build_is_not_stored(project, name):
    project.write("lists/a.txt", "1")
    before = f"""
        import os
        LISTS = fk.file("lists")
        class Add(fk.Step):
            n: fk.Input
            def transform(self, rows, state):
                if os.path.exists("edit"): (LISTS.path / "{name}").write_text("5")
                return rows["n"] + sum(int(path.read_text()) for path in LISTS.contents())
    """
    project.recipe('{"f": Add("n")}', before)
    project.write("edit", "")
    with pytest.raises(fk.FeaturekitError, match=f"{name} changed while the build"):
        project.build()
    for path in ("edit", f"lists/{name}"):
        (project.root / path).unlink()
    project.write("lists/a.txt", "1")
    assert project.rebuilt() == {"f"}
    assert project.values("f", "train") == [2, 3, 4, 7]


def test_a_lazy_frame_whose_file_is_edited_during_a_build_is_not_stored(project):
    project.write("steps.csv", "step\n1\n")
    before = """
        import pathlib
        STEPS = pl.scan_csv("steps.csv")
        class Add(fk.Step):
            n: fk.Input
            def transform(self, rows, state):
                pathlib.Path("steps.csv").write_text("step\\n5\\n")
                return rows["n"] + STEPS.collect().item()
    """
    project.recipe('{"f": Add("n")}', before)
    with pytest.raises(fk.FeaturekitError, match="lazy frame gives changed while the build"):
        project.build()
    assert project.rebuilt() == {"f"}
    assert project.values("f") == [15, 25]


def flip_last_byte(path):
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\x01")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGES = {
    "was altered": flip_last_byte,
    "is cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "is missing": os.unlink,
}


@pytest.mark.parametrize("width", [2, LARGE])
@pytest.mark.parametrize("fault", DAMAGES)
def test_a_damaged_file_is_named_by_load_and_recomputed_by_build(project, fault, width):
    recipe(project, width=width)
    built = project.build()
    DAMAGES[fault](stored(project, built))
    with pytest.raises(fk.FeaturekitError, match=f'feature "wide" of {built.id}.*{fault}.*build'):
        fk.load("recipe")
    ran = project.command("verify", "--json")
    assert ran.code == 1
    assert 'feature "wide"' in ran.json["faults"][0]

    assert project.rebuilt() == {"wide"}
    assert project.reasons("wide") == ["its stored copy is damaged"]
    assert wide(fk.load("recipe")) == [20, 40]
    assert project.command("verify").code == 0


@pytest.mark.parametrize("fault", ["was altered", "is cut short"])
@pytest.mark.parametrize("folder", ["entries", "builds", "latest"])
def test_damaged_records_are_mended_by_a_build(project, folder, fault):
    recipe(project)
    built = project.build()
    for path in (project.cache / folder).iterdir():
        DAMAGES[fault](path)
    if folder != "entries":
        with pytest.raises(fk.FeaturekitError, match=r"is damaged.*featurekit build"):
            fk.load("recipe")
    assert (project.command("verify").code, project.command("list").code) == (1, 0)
    assert project.build() == built
    assert wide(fk.load("recipe")) == [20, 40]
    assert project.command("verify").code == 0


def without_privileges(project, code):
    """File modes do not bind root, unless it gives up that right."""
    dropping = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*dropping, sys.executable, "-c", f"import featurekit as fk\n{code}"]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


def test_a_read_only_cache_loads_and_a_read_only_data_folder_builds(project, tmp_path):
    recipe(project, width=LARGE)
    project.build()
    project.recipe('{"new": pl.col("n") + 1}', file="other.py")
    paths = [project.root, *project.root.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    code = f"""if True:
        print(fk.load("recipe")["test"].array("wide")[1, 0])
        print(fk.build("recipe.py")["test"].array("wide")[1, 0])
        print(fk.build("other.py", cache={str(tmp_path / "mine")!r})["test"].array("new")[1, 0])
        print(fk.load("recipe", "../project/cache").transform({{"n": 1}}).array("wide")[0, 0])
        fk.build("other.py", cache="../project/cache")
    """
    ran = without_privileges(project, code)
    for path in paths:
        path.chmod(0o755)
    assert ran.stdout.split() == ["40.0", "40.0", "21.0", "2.0"]
    assert "cannot write to the cache cache: Permission denied" in ran.stderr


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_files_follow_the_umask(project, umask):
    recipe(project, width=LARGE)
    before = os.umask(umask)
    try:
        project.command("pin", project.build().id)
    finally:
        os.umask(before)
    for path in [project.cache, *project.cache.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask


def rewrite_manifest(project, old, new):
    """Edit a manifest as its maker could, with a checksum that holds."""
    (path,) = (project.cache / "builds").iterdir()
    record = json.loads(path.read_text().replace(old, new))["record"]
    path.write_text(json.dumps({"checksum": digest(record), "record": record}))


def test_a_pickle_in_a_cache_is_never_loaded(project):
    class Marks:
        def __reduce__(self):
            return os.mkdir, (str(project.root / "unpickled"),)

    recipe(project, width=LARGE)
    path = stored(project, project.build())
    np.save("pickled.npy", np.array([[Marks()] * 10**6]))
    os.truncate("pickled.npy", max(path.stat().st_size, os.path.getsize("pickled.npy")))  # noqa: PTH202
    pickled = project.root / "pickled.npy"
    name = pickled.rename(path.with_stem(file_digest(pickled))).name
    rewrite_manifest(project, path.name, name)
    with pytest.raises(fk.FeaturekitError, match="Python objects"):
        wide(fk.load("recipe"))
    assert not (project.root / "unpickled").exists()


def test_a_manifest_cannot_name_a_file_outside_the_store(project):
    recipe(project)
    rewrite_manifest(project, stored(project, project.build()).name, "../../train.csv")
    with pytest.raises(records.DamagedError):
        fk.load("recipe")


def test_a_recipes_names_never_become_paths(project, tmp_path):
    splits = '{"../../s": fk.read("train.csv")}'
    project.recipe('{"../../f": pl.col("n")}', splits=splits)
    assert project.build()["../../s"].table("../../f").height == 4
    outside = {p.name for p in tmp_path.rglob("*") if not p.is_relative_to(project.cache)}
    assert outside == {"project", "recipe.py", "train.csv", "test.csv"}


def test_a_link_out_of_the_store_is_refused(project, tmp_path):
    project.cache.mkdir()
    (project.cache / "objects").symlink_to(tmp_path)
    recipe(project)
    with pytest.raises(fk.FeaturekitError, match="is a link"):
        project.build()


def test_a_newer_format_is_refused(project):
    recipe(project)
    project.build()
    project.write("cache/featurekit.json", '{"format": 2}')
    for arguments in (["build", "recipe.py"], ["show", "recipe"], ["gc"]):
        assert "format 2, which is newer" in project.command(*arguments).err


def test_a_matrix_whose_indices_point_outside_it_is_never_loaded(project):
    project.recipe('{"words": fk.Counts("text", token_pattern=r"\\w")}')
    features = project.build()
    path = project.cache / "objects" / features.manifest.features["words"].outputs["train"].file
    forged = features["train"].matrix("words")
    forged.indices[0] = 10**6
    draft = project.root / "forged"
    writers.write(draft, [forged])
    rewrite_manifest(project, path.name, draft.rename(path.with_stem(file_digest(draft))).name)
    with pytest.raises(records.DamagedError, match="altered"):
        fk.load("recipe")


def test_many_features_need_few_descriptors(project):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))"
    project.recipe('{f"plus_{k}": pl.col("n") + k for k in range(60)}', limit)
    assert project.python("-m", "featurekit", "build", "recipe.py").code == 0


def test_a_forked_child_reads_a_build_and_is_refused_what_would_hang(project):
    project.recipe(FEATURES.format(3), STEP.format(also=""), folds="fk.Folds(2)")
    project.build()
    code = """if True:
        import multiprocessing, featurekit as fk
        features = fk.load("recipe")
        def read(_=None):
            train = features["train"]
            found = [train.ids, train.target, train.array("twice", "wide"), train.folds()[0][0]]
            found += [matrix.toarray() for _, matrix in train.batches("twice", size=3)]
            return [each.tolist() for each in found], train.table("twice", "wide").rows()
        def transform(_):
            try:
                features.transform({"n": 1})
            except fk.FeaturekitError as error:
                return "spawn" in str(error)
        own = read()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(read).get(20) == own, pool.apply_async(transform, [0]).get(20))
    """
    ran = project.python("-c", code)
    assert ran.out.split() == ["True", "True"], ran.err


def test_many_matrices_need_few_descriptors(project):
    features = '{f"w{k}": Wide(pl.col("n") + k) for k in range(50)}'
    project.recipe(features, STEP.format(also=""))
    code = """if True:
        import resource, featurekit as fk
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        built = fk.build("recipe.py")
        print(fk.load("recipe")["test"].array(*built.names)[0, -1])
    """
    ran = project.python("-c", code)
    assert ran.out.split() == ["59.0"], ran.err


def test_a_file_is_on_the_disk_before_it_has_its_name(project, monkeypatch):
    flushed, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.add(os.fstat(fd).st_ino) or fsync(fd))
    recipe(project, width=LARGE)
    project.build()
    kept = [*project.cache.glob("[obel][!o]*/*"), project.cache / "featurekit.json"]
    assert len(kept) > 10
    assert {path.stat().st_ino for path in kept} <= flushed


def test_a_damaged_marker_mends_itself(project):
    recipe(project)
    built = project.build()
    (project.cache / "featurekit.json").write_bytes(bytes(13))
    assert fk.load("recipe") == built
    assert project.rebuilt() == set()
    assert json.loads((project.cache / "featurekit.json").read_bytes()) == {"format": 1}
