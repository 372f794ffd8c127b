import polars as pl
import pytest
import xlsxwriter

import featurekit as fk

ROWS = [(7, ' "Quoted", and\nbroken ', 1), (8, "NA", 0), (9, None, 1)]
FRAME = pl.DataFrame(ROWS, ["id", "text", "label"], orient="row")
WRITERS = {
    "data.csv": pl.DataFrame.write_csv,
    "data.parquet": pl.DataFrame.write_parquet,
    "data.feather": pl.DataFrame.write_ipc,
    "data.jsonl": pl.DataFrame.write_ndjson,
    "data.json": pl.DataFrame.write_json,
    "data.XLSX": pl.DataFrame.write_excel,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_build_that_a_frame_gives(files, name):
    WRITERS[name](FRAME, name)
    assert files.rows(fk.read(name)) == ROWS
    assert files.build(fk.read(name)).id == files.build(FRAME).id


@pytest.mark.parametrize("name", ["data.parquet", "data.feather", "data.xlsx"])
def test_a_file_that_is_not_what_its_name_says_is_refused(files, name):
    with pytest.raises(fk.FeaturekitError, match=f"{name}: it is not a sound"):
        files.read("id,text,label\n1,a,0\n", name)
    assert files.read("id,text,label\n1,a,0\n", name, format="csv") == [(1, "a", 0)]


def test_a_workbook_is_read_below_its_title_and_behind_its_cover(files):
    with xlsxwriter.Workbook("data.xlsx") as book:
        book.add_worksheet("About").write("A1", "Collected in May")
        sheet = book.add_worksheet("Rows")
        sheet.write("B2", "Questions")
        sheet.write_row("B4", ["ID", "Text", "Price", "Label"])
        sheet.write_row("B5", ["007", "first", 1.5e-12, 1])
        sheet.write_row("B7", ["008", 1984, 3])
    rows = files.rows(fk.read("data.xlsx"), ["text", "price"], target=None)
    assert rows == [("007", "first", 1.5e-12), ("008", "1984", 3.0)]
    with pytest.raises(fk.FeaturekitError, match=r"row 7 of data\.xlsx has no label"):
        files.rows(fk.read("data.xlsx"))
    with pytest.raises(fk.FeaturekitError, match="The columns are Collected in May"):
        files.rows(fk.read("data.xlsx", member="About"))


def test_each_line_of_plain_text_is_a_row_as_written(files):
    lines = ["x^2, and so on", "", ' "quoted" ', "a\tb\u2028c", "007"]
    assert files.texts("\r\n".join(lines), "data.txt") == lines
    source = fk.read(files.write("a,b\n", "data.log"), format="lines", columns=["line"])
    assert files.rows(source, ["line"], id=None, target=None) == [(0, "a,b")]


def test_a_table_saved_as_txt_is_a_table(files):
    content = "Title\r\nid\ttext\tlabel\r\n1\tа, б\t0\r\n".encode("utf-16")
    assert files.read(content, "data.txt") == [(1, "а, б", 0)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": 2, "text": "b', "line 3 is not one JSON object"),
        ("[2]", "line 3 is not one JSON object"),
        ('{"id": 2, "text": "b"}', "line 3 of data.jsonl has no label"),
    ],
)
def test_a_bad_json_line_is_refused_by_its_number(files, line, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        files.read('{"id": 1, "text": "a", "label": 0}\n\n' + line, "data.jsonl")


def test_a_glob_is_read_in_the_order_of_its_numbers(files):
    files.write("id,text,label\n1,ten,0\n", "part-10.csv")
    files.write("label;id;text\n1;2;two\n", "part-2.csv")
    pl.DataFrame({"id": [3], "text": ["one"], "label": [1]}).write_parquet("part-1.parquet")
    assert files.rows(fk.read("part-*")) == [(3, "one", 1), (2, "two", 1), (1, "ten", 0)]


def test_a_glob_keeps_files_of_one_name_from_several_folders(files, tmp_path):
    for month in ("1", "2"):
        (tmp_path / month).mkdir()
        (tmp_path / month / "rows.csv").write_text(f"id,text,label\n{month},a,0\n")
    assert files.rows(fk.read(tmp_path / "?" / "rows.csv")) == [(1, "a", 0), (2, "a", 0)]


def test_a_glob_names_the_file_at_fault(files):
    files.write("id,text,label\n1,a,0\n", "a.csv")
    files.write("id,text,label\n2,b,0\n3,c,\n", "b.csv")
    with pytest.raises(fk.FeaturekitError, match=r"line 3 of b\.csv has no label"):
        files.rows(fk.read("?.csv"))
    files.write("id,text\n2,b\n", "b.csv")
    with pytest.raises(fk.FeaturekitError, match=r'only one of a\.csv and b\.csv has "label"'):
        files.rows(fk.read("?.csv"))


def test_a_name_with_brackets_is_a_file_before_it_is_a_glob(files):
    assert files.texts("text\na\n", "data [1].csv") == ["a"]


def test_a_missing_file_is_named_with_its_neighbours(files):
    with pytest.raises(
        fk.FeaturekitError, match=r'no file "trian\.csv".*Did you mean "train\.csv"'
    ):
        files.rows(fk.read("trian.csv"))


@pytest.mark.parametrize(
    "options", [{"format": "xml"}, {"separator": "::"}, {"columns": ["a", "a"]}]
)
def test_a_bad_option_is_refused_where_it_is_written(options):
    with pytest.raises(fk.FeaturekitError, match=r"test_formats\.py:\d+: "):
        fk.read("data.csv", **options)
