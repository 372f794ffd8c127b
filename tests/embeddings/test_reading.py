import gzip
import tracemalloc
import zipfile

import numpy as np
import polars as pl
import pytest

import featurekit as fk
from featurekit.sources.vectors import reading


@pytest.fixture
def read(tmp_path):
    def run(content=None, name="vectors.txt", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        features = {"vectors": fk.Vectors(tmp_path / name, **options)}
        recipe = fk.Recipe(splits={"train": pl.DataFrame({"row": [0]})}, features=features)
        state = fk.build(recipe, cache=tmp_path / "cache", progress=False).state("vectors")
        return state["words"].to_list(), state["vectors"]

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 257)


def binary(words, vectors, between=b"\n"):
    header = f"{len(words)} {len(vectors[0])}\n".encode()
    rows = np.asarray(vectors, "<f4")
    records = (f"{word} ".encode() + row.tobytes() for word, row in zip(words, rows, strict=True))
    return header + b"".join(record + between for record in records)


WORDS, VECTORS = ["the", "ёж", "7"], [[0.5, -1], [2, 0.25], [-3, 100]]
TEXT = "the 0.5 -1\nёж 2 0.25\n7 -3 1e2\n".encode()


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.rstrip(),
        b"3 2\n" + TEXT.replace(b"\n", b" \n"),
        b"\xef\xbb\xbf3 2\r\n" + TEXT.replace(b"\n", b"\r\n"),
        b"\n" + TEXT.replace(b" ", b"\t").replace(b"\n", b"\n\n"),
        binary(WORDS, VECTORS),
        binary(WORDS, VECTORS, between=b""),
    ],
)
def test_every_layout_gives_the_same(read, content):
    for name, packed in (("v.txt", content), ("v.txt.gz", gzip.compress(content))):
        words, vectors = read(packed, name)
        assert (words, vectors.tolist(), vectors.dtype) == (WORDS, VECTORS, np.float32)


def test_the_quirks_of_published_files(read):
    odd = [". . .", "at name@domain.com", "1\u00a01/2", "\u00a0", "\x85", '"', "#", "NA", "nan"]
    lines = [f"{word} {row} 0".encode() for row, word in enumerate(odd)]
    words, vectors = read(b"\n".join([*lines, b"# 50 0", b"caf\xe9 9 0", b"caf 10 0"]))
    assert words == [*odd, "caf\ufffd", "caf"]
    assert vectors[:, 0].tolist() == list(range(11))


@pytest.mark.parametrize("blank", [" ", "", "\t"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_word_may_be_blank(read, blank, place):
    words, vectors = ["cat", "cat"], [[0.5, 2], [3, 4]]
    words[place] = blank
    lines = f"{words[0]} 0.5 2\n{words[1]} 3 4\n".encode()
    for content in (lines, b"2 2\n" + lines, binary(words, vectors), binary(words, vectors, b"")):
        found = read(content)
        assert (found[0], found[1].tolist()) == (words, vectors)


def test_numbers_are_read_as_python_reads_them(read, small_chunks):
    random = np.random.default_rng(0)
    values = random.normal(size=1500) * 10.0 ** random.integers(-30, 30, 1500)
    styles = ["{:.5f}", "{!r}", "{:+.3E}", "{:.25f}", "{:.0f}."]
    fields = [styles[i % 5].format(value) for i, value in enumerate(values.tolist())]
    fields += [".5", "-0", "1e-400"]
    content = "".join(f"w{i % 400} {' '.join(fields[3 * i : 3 * i + 3])}\n" for i in range(501))
    expected = np.array(list(map(float, fields)), np.float32).reshape(-1, 3)
    assert np.array_equal(read(content.encode())[1], expected[:400])
    assert np.array_equal(read(content[content.index("w399") :].encode())[1], expected[399:])


@pytest.mark.parametrize("between", [b"", b"\n"])
def test_binary_records_may_hold_any_byte_and_cross_chunks(read, small_chunks, between):
    vectors = np.random.default_rng(0).normal(size=(300, 7)).astype(np.float32)
    vectors[::3, 0] = np.frombuffer(b"\n \n ", np.float32)
    words = [f"word{i}" for i in range(300)]
    found = read(binary(words, vectors, between))
    assert found[0] == words
    assert np.array_equal(found[1], vectors)
    assert read(limit=41)[0] == words[:41]


def test_a_member_of_a_zip(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove/glove.txt", TEXT)
        archive.writestr("news/news.bin.gz", gzip.compress(binary(["news"], [[1, 2]])))
    assert read(name="all.zip", member="glove")[0] == WORDS
    assert read(name="all.zip", member="news")[0] == ["news"]
    with pytest.raises(fk.FeaturekitError, match=r"needs member=.*glove/glove\.txt"):
        read(name="all.zip")


def test_a_member_is_not_looked_for_in_a_zip_of_one_file(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("glove.txt", TEXT)
    assert read(name="one.zip", member="news")[0] == WORDS


@pytest.mark.parametrize("line", [1, 2, 150])
@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        ("word 1 2", "must have a word and 3 numbers, but it has 2"),
        (" word 1 2", "must have a word and 3 numbers, but it has 2"),
        ("7 1 2", "must have a word and 3 numbers, but it has 2"),
        ("word 1 2 3 4", "must have a word and 3 numbers, but it has 4"),
        ("word 1,5 2 3", "must have a word and 3 numbers, but it has 2"),
        ("word 1 2 3next 4 5 6", 'has "3next"'),
        ("word 1 nan 3", 'has "nan"'),
        ("word 1 2 1e39", 'has "1e39"'),
        ("word 1 - 3", 'has "-"'),
        ("word 1 2e 3", 'has "2e"'),
    ],
)
def test_a_damaged_line_is_named(read, small_chunks, line, damaged, message):
    lines = [f"w{i} 1 2 3" for i in range(150)]
    lines[line - 1] = damaged
    with pytest.raises(fk.FeaturekitError, match=rf"vectors\.txt: line {line} {message}"):
        read("\n".join(lines).encode())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.vec", b"4 2\n" + TEXT, "announces 4 words, but 3 follow"),
        ("v.vec", b"3 2\n\n" + TEXT.replace(b" -1", b""), "line 3 must have"),
        ("v.vec", b"3 5\n" + TEXT, "line 2 must have a word and 5 numbers"),
        ("v.bin", binary(WORDS, VECTORS)[:-3], "record 3 is cut short"),
        ("v.bin", binary(WORDS, [[1, 2], [np.nan, 2], [1, 2]]), "record 2 holds a NaN"),
        ("v.bin", binary(WORDS, VECTORS).replace(b"3 2", b"3 1"), "record 2 does not start"),
        ("v.bin", (793712314).to_bytes(4, "little") + bytes(50), "whole fastText model"),
        ("v.gz", gzip.compress(TEXT, mtime=0)[:-9], "cannot be unpacked"),
        ("v.zip", TEXT, "cannot be unpacked"),
        ("v.txt", TEXT.replace(b"\n", b"\r"), "CR alone"),
        ("v.txt", b"", "it is empty"),
        ("v.txt", b"0 300\n", "has no words"),
        ("v.txt", b"only\nwords\n", 'starts with "only"'),
        ("v.txt", TEXT.decode().encode("utf-16"), "UTF-16"),
    ],
)
def test_other_damage_is_explained(read, name, content, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        read(content, name)


def test_the_vectors_never_lie_in_memory(read, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 1 << 14)
    read(TEXT)
    (tmp_path / "big.txt").write_text("".join(f"w{i}{' 1' * 1000}\n" for i in range(10_000)))
    tracemalloc.start()
    _, vectors = read(name="big.txt")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 2


@pytest.mark.parametrize("is_binary", [False, True])
def test_it_reads_what_gensim_writes(read, tmp_path, is_binary):
    model = pytest.importorskip("gensim.models").KeyedVectors(20)
    vectors = np.random.default_rng(0).normal(size=(50, 20)).astype(np.float32)
    model.add_vectors([f"слово{i}" if i != 7 else " " for i in range(50)], vectors)
    model.save_word2vec_format(tmp_path / "vectors.txt", binary=is_binary)
    words, found = read()
    assert words == model.index_to_key
    assert np.array_equal(found, vectors)
