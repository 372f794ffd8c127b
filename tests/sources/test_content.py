import gzip
import io
import zipfile

import pytest

import featurekit as fk
from featurekit.sources import archives, table

RUSSIAN = ["Кто написал «Войну и мир»?", "Сколько ног у паука — шесть или восемь?"]
WESTERN = ["Is the café on the corner open?", "It’s £5 for a crème brûlée"]
JAPANESE = ["明日は雨が降るでしょうか", "駅までの道を教えてください"]


def as_csv(texts):
    return "id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("utf-16", RUSSIAN),
        ("utf-16-le", ["plain", "ASCII"]),
        ("utf-16-be", JAPANESE),
        ("cp1251", RUSSIAN),
        ("cp1252", WESTERN),
        ("shift_jis", JAPANESE),
    ],
)
@pytest.mark.parametrize("above", [0, 20_000])
def test_an_encoding_is_told_from_the_file(files, encoding, texts, above):
    texts = ["How do I get to the station?"] * above + texts
    assert files.texts(as_csv(texts).encode(encoding)) == texts


def test_a_given_encoding_is_used(files):
    assert files.texts(as_csv(["żółw"]).encode("cp1250"), encoding="cp1250") == ["żółw"]
    with pytest.raises(fk.FeaturekitError, match='no encoding "cp0"'):
        files.texts(as_csv(["a"]), encoding="cp0")


def test_a_spoilt_byte_does_not_turn_utf8_into_a_code_page(files):
    with pytest.raises(fk.FeaturekitError, match="line 4 is not valid utf-8"):
        files.texts(as_csv(RUSSIAN).encode() + b"2,\xd0\n")


def test_packed_files_are_read_by_what_they_hold(files):
    content = as_csv(RUSSIAN).encode()
    assert files.texts(gzip.compress(content), "data.csv.gz") == RUSSIAN
    assert files.texts(gzip.compress(b'{"text": "a"}'), "data.jsonl.gz") == ["a"]
    from_a_mac = zipped({"in/data.csv": content, "__MACOSX/in/._data.csv": b"\0"})
    assert files.texts(from_a_mac, "data.zip") == RUSSIAN


def test_a_zip_of_several_files_needs_a_member(files):
    packed = zipped({"train.csv": as_csv(["a"]), "test.csv": as_csv(["b"])})
    assert files.texts(packed, "data.zip", member="test.csv") == ["b"]
    with pytest.raises(fk.FeaturekitError, match=r"needs member=.*train\.csv, test\.csv"):
        files.texts(packed, "data.zip")


@pytest.mark.parametrize("name", ["data.csv.gz", "data.zip"])
def test_a_download_that_broke_off_is_refused(files, name):
    content = as_csv(RUSSIAN).encode()
    packed = gzip.compress(content) if name.endswith("gz") else zipped({"data.csv": content})
    with pytest.raises(fk.FeaturekitError, match="cannot be unpacked"):
        files.texts(packed[:-30], name)


@pytest.mark.parametrize("name", ["data.csv.gz", "data.zip", "data.xlsx"])
def test_what_unpacks_past_the_limit_is_refused(files, monkeypatch, name):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 1 << 20)
    content = b"text\n" + b"a" * (2 << 20)
    packed = gzip.compress(content) if name.endswith("gz") else zipped({"sheet.xml": content})
    with pytest.raises(fk.FeaturekitError, match="more than the limit of 1 MiB"):
        files.texts(packed, name)


def test_a_text_past_the_limit_is_refused(files, monkeypatch):
    monkeypatch.setattr(table, "LONGEST_TEXT", 1 << 20)
    assert files.texts(as_csv(["a" * (1 << 20), "b"]))[1] == "b"
    with pytest.raises(fk.FeaturekitError, match=r"line 3 of data\.csv is longer than .* 1 MiB"):
        files.texts(as_csv(["b", "a" * (1 << 20) + "a"]))
