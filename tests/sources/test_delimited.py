import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import featurekit as fk

ROWS = [(1, " Two  spaces, a comma ", 0), (2, 'She said "no"; twice', 1), (3, "two\nlines", 0)]
HEADER = ["id", "text", "label"]


def written(rows=ROWS, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return out.getvalue()


CLEAN = written()
PADDED = [(*row, None, None) for row in ROWS]
SAME_AS_CLEAN = {
    "commas": CLEAN,
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "all quoted tabs": written(quoting=csv.QUOTE_ALL, delimiter="\t"),
    "CRLF after rows": written(lineterminator="\r\n"),
    "CRLF everywhere": CLEAN.replace("\n", "\r\n"),
    "CRLF but for the end": CLEAN.replace("\n", "\r\n").rstrip(),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": written(lineterminator="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "BOM": "\ufeff" + CLEAN,
    "BOM and quotes": "\ufeff" + written(quoting=csv.QUOTE_ALL),
    "blank lines": "\n\n" + written(lineterminator="\n\n") + "  \n\n",
    "rows of separators": CLEAN + ',,\n,\n,,,,\n"","",""\n',
    "empty columns": written(PADDED, [*HEADER, "", ""]),
    "empty columns in the header": written(ROWS, [*HEADER, "", ""]),
    "empty columns in the rows": written(PADDED),
    "a title": 'Export of "May", 2024\n\n' + CLEAN,
    "a title as wide as the table": "Questions;;\n;;\n" + written(delimiter=";"),
    "a title that names a column": "Text\n" + CLEAN,
    "Excel's hint": "sep=;\n" + written(delimiter=";"),
    "spaces and case": written(header=[" ID", "Text ", " LABEL "]),
    "an index": written([(n, *row) for n, row in enumerate(ROWS)], ["", *HEADER]),
    "another order": written([row[::-1] for row in ROWS], HEADER[::-1]),
    "labels with a point": written([(i, text, f"{y}.0") for i, text, y in ROWS]),
    "labels with a comma": written([(i, text, f"{y},0") for i, text, y in ROWS], delimiter=";"),
    "quotes in an unquoted text": CLEAN.replace('"She said ""no""; twice"', ROWS[1][1]),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_form_reads_as_the_clean_file_does(files, form):
    assert files.read(SAME_AS_CLEAN[form]) == ROWS


def test_another_form_gives_the_same_build(files):
    forms = [CLEAN, SAME_AS_CLEAN["labels with a comma"], SAME_AS_CLEAN["an index"]]
    assert len({files.build(fk.read(files.write(form))).id for form in forms}) == 1


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('ab ,;\t"\nя\\', min_size=1, max_size=8), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_what_the_csv_module_writes_comes_back(files, texts, separator, quoting):
    rows = [(n, text, n % 2) for n, text in enumerate(texts)]
    assert files.read(written(rows, delimiter=separator, quoting=quoting)) == rows


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.from_regex(r'"?a("? b)*"?', fullmatch=True), min_size=1, max_size=5))
def test_a_tsv_that_was_never_quoted_is_read_or_refused_with_that_cause(files, texts):
    content = "text\tlabel\n" + "".join(f"{text}\tspam\n" for text in texts)
    try:
        read = files.texts(content, "data.tsv")
    except fk.FeaturekitError as error:
        assert "quoted=False" in str(error)
        read = files.texts(content, "data.tsv", quoted=False)
    assert read == texts


@pytest.mark.parametrize(
    ("separator", "texts"),
    [
        ("\t", ['"Ulysses" is by whom?', "plain", '"never closed']),
        ("\t", ['"All of it"', 'a 5" disk']),
        (";", ['"Ulysses" is by whom?', '"All of it"']),
    ],
)
def test_texts_that_were_plainly_never_quoted_keep_their_quotes(files, separator, texts):
    lines = [f"{n}{separator}{text}\n" for n, text in enumerate(texts)]
    assert files.texts(f"id{separator}text\n" + "".join(lines) + " \n") == texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.csv", 'id,text\n1,plain\n2,"opens\n3,closes"\n'),
        ("data.tsv", 'id\ttext\na\tplain\nb\t"opens\nc\tcloses"\n'),
        ("data.tsv", 'text\nplain\n"opens\ncloses"\n'),
    ],
)
def test_a_quote_that_could_swallow_rows_is_not_guessed_at(files, name, content):
    with pytest.raises(fk.FeaturekitError, match=r"line 3 begins with .* quoted=False"):
        files.texts(content, name)
    assert files.texts(content, name, quoted=False) == ["plain", '"opens', 'closes"']
    assert len(files.texts(content, name, quoted=True)) == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('4,"never closed,1', "line 7 opens a quote"),
        ('4,"closed" too soon,1', "line 7 opens a quote"),
        ("4,one, two,1", "line 7 has 4 fields, but the header has 3. Put quotes"),
        ("4,one,1,", "line 7 has 4 fields"),
        ("4,short", "line 7 has 2 fields"),
        ("Total", "line 7 has 1 field,"),
        ("id,text,label", "line 7 repeats the header"),
        ("4,no label,", 'line 7 of data.csv has no label in "label"'),
        ("4,no label,n/a", 'line 7 of data.csv has no label in "label"'),
        (",no id,1", 'line 7 of data.csv has no id in "id"'),
        ("2,again,1", 'id "2" is repeated, on line 3 of data.csv and line 7 of data.csv'),
    ],
)
@pytest.mark.parametrize("below", ["", '\n5,"fine, too",0\n'])
def test_a_bad_row_is_refused_by_its_line(files, row, message, below):
    with pytest.raises(fk.FeaturekitError, match=message) as caught:
        files.read(CLEAN + "\n" + row + below)
    assert "data.csv" in str(caught.value)


def test_a_bad_row_is_found_far_down_a_file(files):
    lines = [f'{n},"text, {n}",0\n' for n in range(40_000)]
    lines[33_333] = "33333,0\n"
    with pytest.raises(fk.FeaturekitError, match="line 33335 has 2 fields"):
        files.read("id,text,label\n" + "".join(lines))


def test_a_long_first_text_full_of_separators_is_read_or_refused_at_once(files):
    text = "a," * 2_000_000
    assert files.texts(f'id,text\n1,"{text}"\n') == [text]
    with pytest.raises(fk.FeaturekitError, match="line 2 has 2000002 fields"):
        files.texts(f"id,text\n1,{text}\n")


def test_a_row_shifted_into_an_empty_column_is_refused(files):
    with pytest.raises(fk.FeaturekitError, match="line 3 has 5 fields"):
        files.read("id,text,label,,\n1,fine,0,,\n2,one, two,1,\n")


def test_empty_texts_and_the_text_na_keep_their_rows(files):
    content = 'id,text\n1,\n2,""\n3,  \n4,NA\n5,null\n6,a\rb\n7,\n'
    assert files.texts(content) == [None, "", "  ", "NA", "null", "a\rb", None]


def test_one_column_keeps_its_commas_and_its_empty_rows(files):
    assert files.texts('text\na, b\n\nc; d\n""\n\n') == ["a, b", None, "c; d", ""]


def test_a_file_without_a_header_takes_names(files):
    content = "1\tHello, you\t0\n2\tYes, me, too\t1\n"
    rows = [(1, "Hello, you", 0), (2, "Yes, me, too", 1)]
    assert files.read(content, columns=HEADER) == rows
    assert files.read("id\ttext\tlabel\n" + content, columns=HEADER) == rows
    assert files.texts("x^2,1\n", columns=["text", "n"]) == ["x^2"]
    with pytest.raises(fk.FeaturekitError, match="the first line has 3 fields"):
        files.texts(content, columns=["id", "text"], separator="\t")


def test_a_given_separator_is_used(files):
    assert files.read(written(delimiter="~"), separator="~") == ROWS


def test_the_build_says_how_it_read_each_file(files):
    name = files.write(
        "Вопросы\nid;text;label\n1;Кто написал эту книгу?;0\n;;\n", encoding="cp1251"
    )
    assert files.build(fk.read(name)).outcome.sources == [
        "data.csv: 1 row, cp1251, semicolons, header on line 2, 1 empty left out"
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("id,text,text,label\n1,a,b,0\n", '2 columns are called "text"'),
        ("id,txet,label\n1,a,0\n", 'Did you mean "txet"'),
    ],
)
def test_a_bad_header_is_refused(files, content, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        files.read(content)
