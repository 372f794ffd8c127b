import os
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
from fsspec.core import url_to_fs

import featurekit as fk
from featurekit.store.remote.remote import Remote

FEATURES = '{"words": fk.Counts("text", token_pattern=r"\\w"), "double": pl.col("n") * 2}'


@pytest.fixture
def built(project):
    project.recipe(FEATURES)
    return project.build()


def files_at(url):
    files, root = url_to_fs(url)
    files.invalidate_cache()
    return files, root, files.find(root)


def assert_same(found, built):
    assert found.id == built.id
    assert found["test"].matrix("words", "double").toarray().tolist() == [
        [1, 0, 1, 0, 20],
        [0, 0, 0, 0, 40],
    ]


def after_some_files(monkeypatch, method, count, act):
    """Call `act` once, when `count` of a build's files have travelled."""
    original, moved = getattr(Remote, method), []

    def move(self, *arguments, **options):
        if "callback" in options and len(moved) == count:
            moved.append(None)
            act()
        result = original(self, *arguments, **options)
        moved.extend([arguments] * ("callback" in options))
        return result

    monkeypatch.setattr("featurekit.store.remote.transfer.AT_ONCE", 1)
    monkeypatch.setattr(Remote, method, move)


def interrupt():
    raise KeyboardInterrupt


def test_a_pulled_build_loads_and_only_missing_files_travel(project, built, url):
    pushed = project.command("push", "recipe", url, "--json").json
    assert (pushed["build"], fk.push("recipe", url).files) == (built.id, 0)
    assert project.command("pull", "recipe", url, "--cache", "other", "--json").json == pushed
    assert_same(fk.load("recipe", "other"), built)
    assert project.command("verify", "--cache", "other").code == 0
    assert {f.status for f in project.build(cache="other").outcome.features.values()} == {"cached"}

    project.edit("recipe.py", "* 2", "* 3")
    newer = project.build()
    assert (fk.push("recipe", url).files, fk.pull("recipe", url, "other").files) == (2, 2)
    assert fk.load("recipe", "other").id == newer.id
    assert fk.pull(built.id[:-4], url, "third").build == built.id


def test_neither_source_texts_nor_local_paths_travel(project, built, url):
    fk.push("recipe", url)
    files, _, names = files_at(url)
    everything = b"".join(files.cat_file(name) for name in names)
    assert b"A c c" in b"".join(path.read_bytes() for path in (project.cache / "objects").iterdir())
    assert b"A c c" not in everything
    assert os.fsencode(project.root) not in everything


def test_pulling_ones_own_build_keeps_the_check_of_its_sources(project, built, url):
    fk.push("recipe", url)
    fk.pull("recipe", url)
    project.edit("train.csv", "b a", "b b")
    with pytest.raises(fk.FeaturekitError, match="changed after"):
        fk.load("recipe")


def test_an_interrupted_push_shows_no_build_and_resumes(built, url, monkeypatch, tmp_path):
    total = fk.push("recipe", tmp_path / "whole").files
    after_some_files(monkeypatch, "upload", 3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fk.push("recipe", url)
    with pytest.raises(fk.FeaturekitError, match="no single build"):
        fk.pull("recipe", url, "other")
    assert fk.push("recipe", url).files <= total - 3
    fk.pull("recipe", url, "other")
    assert_same(fk.load("recipe", "other"), built)


def test_an_interrupted_pull_resumes(built, url, monkeypatch):
    total = fk.push("recipe", url).files
    after_some_files(monkeypatch, "download", 3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fk.pull("recipe", url, "other")
    with pytest.raises(fk.FeaturekitError, match="no build"):
        fk.load("recipe", "other")
    assert fk.pull("recipe", url, "other").files <= total - 3
    assert_same(fk.load("recipe", "other"), built)


def test_pushes_at_once_lose_nothing(project, built, url):
    project.edit("recipe.py", "* 2", "* 3")
    builds = [built.id, project.build().id] * 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda build: fk.push(build, url), builds))
    assert [fk.pull(build, url, "other").build for build in builds] == builds
    assert project.command("verify", "--cache", "other").code == 0


def test_an_altered_file_is_not_pulled(project, built, url):
    fk.push("recipe", url)
    files, _, names = files_at(url)
    matrix = next(name for name in names if name.endswith(".npz"))
    files.pipe_file(matrix, files.cat_file(matrix)[::-1])
    with pytest.raises(fk.FeaturekitError, match=r"\.npz in .* is damaged"):
        fk.pull("recipe", url, "other")
    assert project.command("list", "--cache", "other").out.count("recipe@") == 0


def test_a_newer_format_is_refused(built, url):
    with fsspec.open(f"{url}/featurekit.json", "w") as marker:
        marker.write('{"format": 99}')
    with pytest.raises(fk.FeaturekitError, match="format 99"):
        fk.push("recipe", url)


@pytest.mark.parametrize("address", ["nowhere://me:hunter2@host/x", "memory://x?token=hunter2"])
def test_credentials_in_an_address_are_not_printed(project, address):
    ran = project.command("pull", "recipe", address)
    assert (ran.code, "shared cache" in ran.err, "hunter2" in ran.err) == (1, True, False)


@pytest.mark.extras
def test_listings_of_more_than_one_page(built, bucket):
    fk.push("recipe", bucket)
    files, root, _ = files_at(bucket)
    early = [f"objects/{n:040x}.npy" for n in range(1001)] + [
        f"builds/a@{n:012x}.json" for n in range(1001)
    ]
    files.pipe({f"{root}/{name}": b"" for name in early}, batch_size=16)
    assert fk.push("recipe", bucket).files == 0
    assert fk.pull("recipe", bucket, "other").build == built.id


@pytest.mark.extras
def test_what_a_teammate_pushes_later_is_seen(project, built, bucket):
    fk.push("recipe", bucket)
    fk.pull("recipe", bucket, "other")
    project.edit("recipe.py", "* 2", "* 3")
    newer = project.build()
    assert project.python("-m", "featurekit", "push", "recipe", bucket).code == 0
    assert fk.pull("recipe", bucket, "other").build == newer.id


@pytest.mark.extras
def test_a_lost_connection_is_made_again(project, built, sftp, sftp_server):
    fk.push("recipe", sftp)
    sftp_server.hang_up()
    stopped = project.command("pull", "recipe", sftp, "--cache", "other")
    assert (stopped.code, sftp_server.password in stopped.err) == (1, False)
    assert fk.pull("recipe", sftp, "other").build == built.id


@pytest.mark.extras
def test_a_server_that_stops_midway(project, built, bucket, s3_server, monkeypatch):
    after_some_files(monkeypatch, "upload", 3, s3_server.kill)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    stopped = project.command("push", "recipe", bucket)
    s3_server.start()
    assert (stopped.code, "cannot use the shared cache" in stopped.err) == (1, True)
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in stopped.err
    assert project.command("pull", "recipe", bucket, "--cache", "other").code == 1
    resumed = fk.push("recipe", bucket).files
    assert resumed < fk.pull("recipe", bucket, "other").files
    assert_same(fk.load("recipe", "other"), built)


def test_a_build_fetches_what_a_teammate_has_computed(project, built, url):
    fk.push("recipe", url)
    project.edit("recipe.py", "* 2", "* 3")
    ran = project.command("build", "recipe.py", "--remote", url, "--cache", "other", "--json")
    words, double = ran.json["features"].values()
    assert (words["status"], words["reasons"]) == ("cached", ["fetched from the shared cache"])
    assert (double["status"], ran.json["build"]) == ("built", project.build().id)


def test_a_build_computes_what_is_damaged_in_the_shared_cache(project, built, url):
    fk.push("recipe", url)
    files, _, names = files_at(url)
    files.pipe({name: b"rubbish" for name in names if name.endswith(".npz")})
    assert_same(project.build(cache="other", remote=url), built)
