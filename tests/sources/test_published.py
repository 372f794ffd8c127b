"""Files as data sets are published. The samples are model-written."""

import bz2
import csv
import datetime
import io
import json
import lzma
import random
import tarfile
import zipfile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import featurekit as fk

REVIEWS = {
    "cp1254": ["Kumaşı yumuşak, dikişleri sağlam", "Ağır bir çanta, taşıması güç değil"],
    "cp1250": ["Słuchawki są świetne, dźwięk czysty", "Żałuję zakupu, pękła już rączka"],
    "iso8859-2": ["Słuchawki są świetne, dźwięk czysty", "Żałuję zakupu, pękła już rączka"],
    "cp1256": ["وصل الطلب في الموعد والتغليف جيد", "البطارية ضعيفة ولا أنصح بهذا الهاتف"],
    "cp874": ["อาหารอร่อยมาก พนักงานบริการดี", "ห้องพักสะอาด แต่เสียงดังตอนกลางคืน"],
    "cp1253": ["Το δωμάτιο ήταν καθαρό και ήσυχο", "Η παραγγελία άργησε δύο εβδομάδες"],
    "cp1255": ["החדר היה נקי והצוות נחמד מאוד", "ההזמנה הגיעה באיחור של שבועיים"],
    "cp1252": ["Please call the number below to claim your prize of å£900", "I can‰Û÷t be there"],
}


@pytest.mark.parametrize("encoding", REVIEWS)
def test_a_code_page_is_told_from_the_file(files, encoding):
    texts = REVIEWS[encoding] * 3
    assert files.texts("\n".join(texts).encode(encoding), "data.txt") == texts


def test_an_encoding_that_cannot_be_told_is_refused_with_two_readings(files):
    with pytest.raises(fk.FeaturekitError, match=r'reads ".+" in .+, and ".+" in .+ encoding='):
        files.texts(b"text\n\xf0\n")


@pytest.mark.parametrize(
    ("name", "pack"), [("a.train", bytes), ("a.txt.bz2", bz2.compress), ("a.xz", lzma.compress)]
)
def test_fasttext_lines_are_a_label_and_a_text(files, name, pack):
    content = b'__label__2 "Fine", I said\n\n__label__1\tno, not  at all\nat the end __label__2\n'
    assert files.rows(fk.read(files.write(pack(content), name)), id=None) == [
        (0, '"Fine", I said', 2),
        (1, "no, not  at all", 1),
        (2, "at the end", 2),
    ]


def test_several_fasttext_labels_are_a_list(files):
    source = fk.read(files.write("__label__a __label__b one\n__label__b two\n", "a.train"))
    assert files.build(source, id=None)["train"].target.tolist() == [[1, 1], [0, 1]]


def test_a_label_and_a_space_need_their_options(files):
    name = files.write('LOC:city Where, "if so" ?\nHUM:ind Who  is it ?\n', "a.label")
    with pytest.raises(fk.FeaturekitError, match=r'columns=.*separator=" "'):
        files.rows(fk.read(name), id=None)
    assert files.rows(fk.read(name, columns=["label", "text"], separator=" "), id=None) == [
        (0, 'Where, "if so" ?', "LOC:city"),
        (1, "Who  is it ?", "HUM:ind"),
    ]


def test_text_in_unnamed_columns_is_kept_and_noted(files):
    content = "label,text,,,\n0,see you at the gate,,,\n1,you have won a prize, ring us,,\n"
    source, unnamed = fk.read(files.write(content)), ["Unnamed: 2", "Unnamed: 4"]
    assert files.rows(source, ["text", *unnamed], id=None) == [
        (0, "see you at the gate", None, None, 0),
        (1, "you have won a prize", " ring us", None, 1),
    ]
    assert "unnamed columns hold text" in files.build(source, id=None).outcome.sources[0]


def test_a_text_that_spills_into_its_label_is_refused(files):
    content = "id,text,label,\n1,fine,good,\n2,dull,bad,\n"
    assert files.read(f"{content}3,so so,bad,ask again\n")[2] == (3, "so so", "bad")
    with pytest.raises(fk.FeaturekitError, match="line 4 has 4 fields"):
        files.read(f"{content}3,dull, and slow,bad\n")


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONE])
def test_backslash_escapes_read_as_the_csv_module_wrote_them(files, separator, quoting):
    draw = random.Random(0)
    texts = ["".join(draw.choices('ab \\",\t', k=draw.randint(1, 8))) for _ in range(200)]
    written = io.StringIO()
    dialect = {"delimiter": separator, "escapechar": "\\", "doublequote": False}
    csv.writer(written, quoting=quoting, **dialect).writerows(enumerate(texts))
    told = {"escaped": True} if quoting == csv.QUOTE_NONE else {}
    assert files.texts(f"id{separator}text\r\n{written.getvalue()}", **told) == texts


def test_a_backslash_before_a_closing_quote_stays(files):
    assert files.texts('text,id\n"C:\\dir\\",1\n"say \\""hi\\""",2\n') == [
        "C:\\dir\\",
        'say \\"hi\\"',
    ]


def test_a_header_alone_is_no_training_split(files):
    with pytest.raises(fk.FeaturekitError, match=r'"train" has no rows.*\n.*data\.csv: 0 rows'):
        files.read("id,text,label\n")


@pytest.mark.parametrize("name", ["data.jsonl", "data.json"])
def test_json_gives_what_the_same_csv_gives(files, name):
    nan, inf = float("nan"), float("inf")
    rows = [
        {"id": 2**64 - 1, "text": "NaN, cut \ud83d", "label": "good ", "n": 2.5, "x": nan},
        {"id": 10**40, "text": "\\ud83d 😀 \udc00", "label": "good", "n": "n/a", "x": inf},
        {"id": 3, "text": "-Infinity", "label": " bad", "n": 1, "x": -inf},
    ]
    content = json.dumps(rows, indent=1) if name.endswith("n") else "\n".join(map(json.dumps, rows))
    assert files.rows(fk.read(files.write(content, name)), ["text", "n", "x"]) == [
        (str(2**64 - 1), "NaN, cut \ufffd", 2.5, None, "good"),
        (str(10**40), "\\ud83d 😀 \ufffd", None, inf, "good"),
        ("3", "-Infinity", 1.0, -inf, "bad"),
    ]


def test_json_strings_stay_text_and_wide_integers_keep_their_digits(files):
    content = f'{{"id": {2**63}, "text": "12", "label": 0}}\n{{"id": 1, "text": "7", "label": 1}}'
    assert files.read(content, "data.jsonl") == [(str(2**63), "12", 0), ("1", "7", 1)]


@pytest.mark.parametrize("depth", [100, 900, 100_000])
def test_deep_nesting_is_refused(files, depth):
    with pytest.raises(fk.FeaturekitError, match=r"nested .*deep"):
        files.texts(f'{{"text": {"[" * depth}{"]" * depth}}}', "data.jsonl")


def test_parquet_maps_and_json_columns_are_read(files):
    pairs = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    notes = pa.array(['{"a": 1}', None], pa.json_() if hasattr(pa, "json_") else pa.string())
    pq.write_table(pa.table({"pairs": pairs, "notes": notes}), "data.parquet")
    assert files.rows(fk.read("data.parquet"), ["pairs", "notes"], id=None, target=None) == [
        (0, [{"key": "a", "value": 1}], '{"a": 1}'),
        (1, None, None),
    ]


def test_a_workbook_gives_its_visible_sheet_with_times_as_times(files):
    rows = [
        (datetime.time(13, 5, 7), datetime.timedelta(hours=30), datetime.date(1931, 1, 2)),
        (datetime.time(0, 0), datetime.timedelta(days=400), datetime.date(2024, 1, 2)),
    ]
    with xlsxwriter.Workbook("data.xlsx") as book:
        old, sheet = book.add_worksheet("Old"), book.add_worksheet("New")
        sheet.activate()
        old.hide()
        for each in (old, sheet):
            each.write_row(0, 0, ["at", "took", "day"])
        old.write_row(1, 0, [1, 2, 3])
        forms = [book.add_format({"num_format": f}) for f in ("hh:mm:ss", "[h]:mm", "yyyy-mm-dd")]
        for place, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                sheet.write_datetime(place, column, cell, forms[column])
    roles = {"columns": ["at", "took", "day"], "id": None, "target": None}
    assert files.rows(fk.read("data.xlsx"), **roles) == [
        (0, "13:05:07", "30:00:00", "1931-01-02 00:00:00"),
        (1, "00:00:00", "9600:00:00", "2024-01-02 00:00:00"),
    ]
    assert files.rows(fk.read("data.xlsx", member="Old"), **roles) == [(0, 1, 2, 3)]


def test_a_glob_passes_over_hidden_files_unless_it_names_them(files):
    for name in ("a.csv", "._a.csv", ".ipynb_checkpoints/a-checkpoint.csv", "__MACOSX/a.csv"):
        files.write(f"text\n{name}\n", f"in/{name}")
    for pattern, text in {"in/**/*.csv": "a.csv", "in": "a.csv", "in/._*": "._a.csv"}.items():
        assert files.rows(fk.read(pattern), id=None, target=None) == [(0, text)]


def test_an_arrow_stream_file_is_read(files):
    pl.DataFrame({"id": [1], "text": ["a"], "label": [0]}).write_ipc_stream("data.arrow")
    assert files.rows(fk.read("data.arrow")) == [(1, "a", 0)]


@pytest.mark.parametrize("name", ["data.tar", "data.tar.gz", "data.tgz"])
def test_a_tar_is_read_by_what_it_holds(files, name):
    with tarfile.open(name, "w" if name.endswith("tar") else "w:gz") as archive:
        for split in ("train", "test"):
            archive.add(files.write(f"id,text,label\n1,{split},0\n", f"in/{split}.csv"))
    assert files.rows(fk.read(name, member="test")) == [(1, "test", 0)]
    with pytest.raises(fk.FeaturekitError, match="needs member="):
        files.rows(fk.read(name))


def test_zstandard_is_unpacked(files):
    assert files.texts(pa.compress(b'{"text": "a"}', "zstd", asbytes=True), "a.jsonl.zst") == ["a"]


@pytest.mark.parametrize("content", ['{"data": [{"text": "a"}]}', '{\n "data": []\n}'])
def test_another_layout_of_json_gets_its_cure(files, content):
    with pytest.raises(fk.FeaturekitError, match="give the split as a frame"):
        files.texts(content, "data.json")


def test_too_few_names_for_the_columns_are_refused_as_such(files):
    with pytest.raises(fk.FeaturekitError, match="2 names, but the first line has 3 fields"):
        files.texts('"1","a, b","c"\n', columns=["label", "text"])


def test_another_member_than_the_only_one_is_refused(files):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("train.csv", "id,text,label\n1,a,0\n")
    with pytest.raises(fk.FeaturekitError, match="fits 0 files"):
        files.rows(fk.read("data.zip", member="test.csv"))


def test_a_member_is_limited_by_its_own_packed_size(files, monkeypatch):
    monkeypatch.setattr("featurekit.sources.archives._ALWAYS_ALLOWED", 0)
    with zipfile.ZipFile("data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", f"id,text,label\n1,{'a' * 500_000},0\n")
        archive.writestr("noise.bin", random.Random(0).randbytes(10_000))
    with pytest.raises(fk.FeaturekitError, match="unpacks to more than the limit"):
        files.rows(fk.read("data.zip", member="train.csv"))


def test_spaces_between_quoted_fields_are_separators(files):
    options = {"columns": ["label", "text"], "separator": " "}
    assert files.texts('1 "a b"\n0 c\n', **options) == ["a b", "c"]
    assert files.texts('1 "a b"\n0 c\n', quoted=False, **options) == ['"a b"', "c"]
    assert files.texts('1 "a b"\n0 c d\n', **options) == ['"a b"', "c d"]


def test_named_columns_keep_their_order_beside_a_fasttext_label(files):
    source = fk.read(files.write("hello there\t__label__a\n", "a.tsv"), columns=["text", "label"])
    assert files.rows(source, id=None) == [(0, "hello there", "__label__a")]


def test_a_date_in_1900_leaves_a_column_dates(files):
    days = [datetime.date(1900, 1, 2), datetime.date(1941, 5, 6)]
    with xlsxwriter.Workbook("data.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet().write_column(2, 1, ["text", *days])
    assert files.rows(fk.read("data.xlsx"), id=None, target=None) == [
        (0, "1900-01-02 00:00:00"),
        (1, "1941-05-06 00:00:00"),
    ]
