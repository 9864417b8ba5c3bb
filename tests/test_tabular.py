import gzip

import pytest

from tabular.cells import key, number
from tabular.errors import TableError
from tabular.table import open_table

CLEAN = 'id,text\n1,"Café, “déjà vu”"\n2,"two\nlines"\n3,a 5" nail\n'
TEXTS = ["Café, “déjà vu”", "two\nlines", 'a 5" nail']


def rows(tmp_path, content, name="rows.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row for row in open_table(path, lambda columns: "text" in columns, **options).rows() if row.is_data]


def texts(*arguments, **options):
    return [row.values["text"] for row in rows(*arguments, **options)]


def delimited(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"é{delimiter}", "é,")


SAVED = {
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "spaces after commas": delimited(", "),
    "excel's hint": "sep=;\n" + delimited(";"),
    "a title": 'Text\n"Exported, today",\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n2", "\n\n,\n2") + " \n",
    "capitals": CLEAN.replace("id,text", "ID, TEXT "),
    "trailing commas": CLEAN.replace('"\n', '",,\n'),
    "a repeated header": CLEAN.replace("\n3", "\n\ufeffid,text\n3"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert texts(tmp_path, content) == TEXTS


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_endings_are_not_part_of_a_cell(tmp_path, newline):
    assert texts(tmp_path, f"id,text{newline}1,a{newline}2,b") == ["a", "b"]


def test_a_lone_column_may_hold_commas(tmp_path):
    assert texts(tmp_path, 'text\nSlow, cold; sad\n"Fine, thanks"\n') == ["Slow, cold; sad", "Fine, thanks"]
    assert texts(tmp_path, 'text\nDear Ann,\n,\n"Padded",\nBye\n') == ["Dear Ann,", "Padded", "Bye"]


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    lines = ['"Fresh" fish', '"Never again', "plain", 'he said"']
    assert texts(tmp_path, "text\tid\n" + "".join(f"{line}\t1\n" for line in lines), "rows.tsv") == lines


def test_a_broken_row_does_not_swallow_the_next(tmp_path):
    found = rows(tmp_path, 'id,text\n1,"open, and\n2,too,many\n3,fine\n')
    assert [row.line for row in found] == [2, 3, 4]
    assert "not closed" in found[0].problem
    assert "3 cells and the header has 2" in found[1].problem
    assert found[2].values == {"id": "3", "text": "fine"}


def test_the_kind_of_a_txt_file_comes_from_its_content(tmp_path):
    assert texts(tmp_path, "id\ttext\n1\ta\n", "rows.txt", may_be_text=True) == ["a"]
    assert texts(tmp_path, '{"Text": "a"}\n', "rows.txt", may_be_text=True) == ["a"]
    assert texts(tmp_path, 'Well, "no"\ntext\n', "rows.txt", may_be_text=True) == ['Well, "no"', "text"]
    assert texts(tmp_path, "Call, text\nor write\n", "rows.txt", may_be_text=True) == ["Call, text", "or write"]
    assert texts(tmp_path, "a, b\nc, d\n", "rows.txt", may_be_text=True, has_header=False) == ["a, b", "c, d"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text\ncafé\n".encode() + b"caf\xe9\n", "line 3: it is not UTF-8"),
        ("text\nпривет\n".encode("cp1251"), "line 2: .*--encoding"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        (b'[\n{"text": "a"}]', "line 1: it is one JSON array"),
        (b"PK\x03\x04...", "save it as CSV"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(TableError, match=cause):
        rows(tmp_path, content)


def test_another_encoding_can_be_named(tmp_path):
    assert texts(tmp_path, "text\nпривет\n".encode("cp1251"), encoding="cp1251") == ["привет"]


def test_numbers_and_names_are_read_as_typed():
    assert [number(typed) for typed in ("-1,5", " +2 ", "−.5", "1E0", "(2)", "2-", "２")] == [
        -1.5,
        2,
        -0.5,
        1,
        -2,
        -2,
        2,
    ]
    assert {number(typed) for typed in ("nan", "1,000.5", "1_0", "", True, 10**400)} == {None}
    assert key(" Source-Label ") == key("source label") == "source_label"
