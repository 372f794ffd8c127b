"""Folders, URLs, databases and other libraries' tables. Each is keyed by its content."""

import functools
import http.server
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import threading
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path

import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import featurekit as fk

ROWS = [(1, "one", 0), (2, "two", 1)]
CSV = "id,text,label\n1,one,0\n2,two,1\n"
TABLE = pa.table({"id": [1, 2], "text": ["one", "two"], "label": [0, 1]})


def status(files, source, **roles):
    return files.build(source, **roles).outcome.features["columns"].status


def load(files):
    return fk.load("conftest", cache=files.project.cache)


def test_a_folder_of_documents_has_a_class_for_each_subfolder(files):
    files.write("Спасибо, всё пришло вовремя\r\nи в целости".encode("cp1251"), "docs/good/10.txt")
    files.write("très bien".encode("utf-16"), "docs/good/9.txt")
    files.write("", "docs/poor/1")
    files.write("about the data", "docs/README")
    files.write(b"\0\1", "docs/poor/.DS_Store")
    assert files.rows(fk.read("docs")) == [
        ("good/9.txt", "très bien", "good"),
        ("good/10.txt", "Спасибо, всё пришло вовремя\nи в целости", "good"),
        ("poor/1", "", "poor"),
    ]
    files.write(b"\x89PNG\0", "docs/poor/photo.png")
    with pytest.raises(fk.FeaturekitError, match=r'"poor/photo\.png" is not a text'):
        files.rows(fk.read("docs"))
    assert len(files.rows(fk.read("docs/*/*.txt", format="documents"))) == 2


def test_a_document_moved_to_another_class_is_noticed(files):
    for name in ("a/1.txt", "a/2.txt", "b/3.txt"):
        files.write(name[2], f"docs/{name}")
    files.build(fk.read("docs"), id=None)
    load(files)
    Path("docs/a/2.txt").rename("docs/b/2.txt")
    with pytest.raises(fk.FeaturekitError, match="changed after"):
        load(files)
    assert files.rows(fk.read("docs"), id=None) == [(0, "1", "a"), (1, "2", "b"), (2, "3", "b")]


def test_a_folder_of_tables_and_other_files_is_refused(files):
    files.write(CSV, "in/a.csv")
    files.write("about", "in/README.md")
    with pytest.raises(fk.FeaturekitError, match=r"different kinds.*glob"):
        files.rows(fk.read("in"))


@pytest.mark.parametrize("pattern", ["lake", "lake/**/*.parquet"])
def test_hive_partitions_are_columns(files, pattern):
    table = TABLE.append_column("shop", pa.array(["a/b c", None]))
    pq.write_to_dataset(table, "lake", partition_cols=["label", "shop"])
    files.write("", "lake/_SUCCESS")
    assert files.rows(fk.read(pattern), ["text", "shop"]) == [
        (1, "one", "a/b c", 0),
        (2, "two", None, 1),
    ]
    Path("lake/label=1").rename("lake/label=2")
    assert files.rows(fk.read(pattern)) == [(1, "one", 0), (2, "two", 2)]


@pytest.fixture
def memory():
    held = fsspec.filesystem("memory")
    yield held
    held.store.clear()


def test_a_url_is_keyed_by_its_content(files, memory):
    memory.pipe_file("/in/data.csv", CSV.encode())
    source = fk.read("memory://in/data.csv")
    assert files.rows(source) == ROWS
    assert status(files, source) == "cached"
    memory.pipe_file("/in/data.csv", CSV.replace("one", "won").encode())
    assert files.rows(source)[0] == (1, "won", 0)
    assert files.build(source).transform(source).table("columns")["text"][0] == "won"


@pytest.mark.parametrize("url", ["memory://lake", "memory://lake/", "memory://lake/*/*.csv"])
def test_a_url_may_be_a_folder_or_a_glob(files, memory, url):
    for id, text, label in ROWS:
        memory.pipe_file(f"/lake/label={label}/part.csv", f"id,text\n{id},{text}\n".encode())
    memory.pipe_file("/lake/label=0/._part.csv", b"\0")
    assert files.rows(fk.read(url)) == ROWS


def test_a_web_address_is_read_and_its_secrets_are_not_shown(files):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    pq.write_table(TABLE, "my data.parquet")
    handler = functools.partial(Quiet, directory=files.project.root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        assert files.rows(fk.read(f"{root}/my%20data.parquet?token=hush")) == ROWS
        with pytest.raises(fk.FeaturekitError, match=r"cannot read .*absent\.csv") as refusal:
            files.rows(fk.read(f"{root}/absent.csv?token=hush"))
        server.shutdown()
    assert "hush" not in str(refusal.value)
    stored = (path for path in files.project.cache.rglob("*.json"))
    assert not any("hush" in path.read_text() for path in stored)


def test_an_sqlite_query_is_keyed_by_its_rows(files):
    def run(script):
        with closing(sqlite3.connect("shop.db")) as connection:
            connection.executescript(script)

    source = fk.query("select * from t where text not like '%:x' order by id", "sqlite:///shop.db")
    with pytest.raises(fk.FeaturekitError, match=r'no file "shop\.db"'):
        files.rows(source)
    run("create table t (id, text, label, n); insert into t values (1, '007', 0, 2.5)")
    run("insert into t values (2, 'two', 1, 'n/a'), (3, 'a:x', 1, 1)")
    assert files.rows(source, ["text", "n"]) == [(1, "007", 2.5, 0), (2, "two", None, 1)]
    run("update t set label = 0 where id = 3")
    assert status(files, source, columns=["text", "n"]) == "cached"
    run("update t set text = 'one' where id = 1")
    with pytest.raises(fk.FeaturekitError, match=r"shop\.db changed"):
        load(files)
    assert files.rows(source) == ROWS
    for sql, said in {"select * from u": "no such table", "drop table t": "readonly"}.items():
        with pytest.raises(fk.FeaturekitError, match=f"the query failed: .*{said}"):
            files.rows(fk.query(sql, "sqlite:///shop.db"))
    assert files.rows(source) == ROWS


@pytest.fixture(scope="module")
def postgres():
    """A server on loopback. `initdb` and `pg_ctl` must be on the PATH, and never run as root."""
    folder, user = Path(tempfile.mkdtemp()), "nobody" if os.geteuid() == 0 else None
    shutil.chown(folder, user or os.geteuid())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run = functools.partial(subprocess.run, check=True, cwd=folder, user=user)
    run(["initdb", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
    run(["pg_ctl", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''", "start"])
    yield f"postgresql+psycopg://tester:hush@127.0.0.1:{port}/postgres"
    run(["pg_ctl", "-D", "data", "-m", "immediate", "stop"])
    shutil.rmtree(folder)


@pytest.mark.extras
def test_a_postgresql_query_is_keyed_by_its_rows(files, postgres):
    import psycopg

    def run(script):
        with psycopg.connect(postgres.replace("+psycopg", "")) as connection:
            connection.execute(script)

    id = "00000000-0000-0000-0000-00000000000a"
    run(f"""
        drop table if exists t;
        create table t (
            id uuid, text text, label boolean, price numeric, day date, tags text[], more jsonb
        );
        insert into t values ('{id}', '100%', true, 1.50, '2024-01-02', '{{a}}', '{{"é": 1}}')
    """)
    source = fk.query("select * from t where text::text like '%0%'", postgres)
    assert files.rows(source, ["text", "price", "day", "tags", "more"]) == [
        (id, "100%", 1.5, date(2024, 1, 2), ["a"], '{"é": 1}', True)
    ]
    run("update t set price = 2")
    assert status(files, source) == "built"
    assert status(files, source) == "cached"
    run("update t set text = '0'")
    assert files.rows(source) == [(id, "0", True)]
    with pytest.raises(fk.FeaturekitError, match=r'"absent" does not exist') as refusal:
        files.rows(fk.query("select 1", postgres.replace("/postgres", "/absent")))
    assert "hush" not in str(refusal.value)
    assert not any("hush" in path.read_text() for path in files.project.cache.rglob("*.json"))


def test_an_arrow_stream_is_read_once_and_builds_again(files):
    source = fk.read(TABLE.to_reader())
    assert files.rows(source) == files.rows(source) == files.rows(TABLE) == ROWS
    assert files.build(TABLE).transform(TABLE).table("columns")["text"].to_list() == ["one", "two"]


@pytest.mark.extras
def test_a_hugging_face_dataset_keeps_its_selection(files):
    import datasets

    rows = datasets.Dataset(TABLE).cast_column("label", datasets.ClassLabel(names=["no", "yes"]))
    assert files.rows(rows.select([1, 0])) == ROWS[::-1]
    unlabelled = rows.map(lambda row: {"label": -1})
    assert files.build(rows, test=unlabelled)["test"].target is None


def test_a_url_may_hold_the_list_of_a_step(files, memory):
    def listed(items):
        memory.pipe_file("/list.csv", f"word\n{items}\n".encode())
        among = fk.IsIn("text", fk.read("memory://list.csv"))
        recipe = fk.Recipe(splits={"train": pl.DataFrame(TABLE)}, features={"is": among})
        return fk.build(recipe, cache=files.project.cache)["train"].array("is").ravel().tolist()

    assert (listed("one"), listed("two")) == ([1, 0], [0, 1])


def test_a_linked_folder_is_a_class_and_a_deeper_one_is_refused(files):
    files.write("one", "docs/a/1.txt")
    files.write("two", "elsewhere/2.txt")
    Path("docs/b").symlink_to("../elsewhere")
    assert files.rows(fk.read("docs")) == [("a/1.txt", "one", "a"), ("b/2.txt", "two", "b")]
    files.write("three", "docs/a/deeper/3.txt")
    with pytest.raises(fk.FeaturekitError, match="subfolders are the classes"):
        files.rows(fk.read("docs"))


def test_a_pandas_frame_edited_in_place_is_read_again(files):
    frame = TABLE.to_pandas()
    source = fk.read(frame)
    assert files.rows(source) == ROWS
    frame["text"] = "new"
    assert files.rows(source) == [(1, "new", 0), (2, "new", 1)]


# Older releases of fsspec leave the zip open.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_chain_of_file_systems_keeps_nothing_from_an_earlier_build(files, memory):
    for text in ("one", "won"):
        with memory.open("/a.zip", "wb") as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("a.csv", CSV.replace("one", text))
        assert files.rows(fk.read("zip://a.csv::simplecache::memory://a.zip"))[0] == (1, text, 0)


@pytest.mark.parametrize("rows", [{"txt": "a"}, {}, pl.DataFrame({"txt": ["a"]})])
def test_new_rows_with_none_of_the_columns_are_refused_by_name(files, rows):
    with pytest.raises(fk.FeaturekitError, match='no column "text"'):
        files.build(TABLE).transform(rows)


def test_a_query_changes_nothing_through_an_sqlite_engine(files):
    engine = sqlalchemy.create_engine("sqlite:///shop.db")
    with engine.begin() as connection:
        connection.exec_driver_sql("create table t (id, text, label)")
    with pytest.raises(fk.FeaturekitError, match="the query failed"):
        files.rows(fk.query("drop table t", engine))
    with engine.begin() as connection:
        connection.exec_driver_sql("insert into t values (1, 'a', 0)")
    assert files.rows(fk.query("select * from t", engine)) == [(1, "a", 0)]
    engine.dispose()
