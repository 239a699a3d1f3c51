import datetime
import io
import sys

import openpyxl
import pytest

from tests.readers.workbooks import edited, ods, ods_cell, xlsx
from tests.support import columns, speech, tone, write

ROWS = [["id", "text"], ["a", "One"], ["b", "Two"]]
BOTH = columns("id", "text")


def test_each_kind_of_cell_becomes_the_text_that_was_typed(project):
    texts = {
        7: "7",
        7.5: "7.5",
        123456789012: "123456789012",
        "007": "007",
        " Ɛte\nsɛn ": " Ɛte\nsɛn ",
        True: "TRUE",
        datetime.date(2020, 1, 2): "2020-01-02",
        datetime.datetime(2020, 1, 2, 3, 4, 50): "2020-01-02 03:04:50",
        datetime.time(0, 1, 2, 500_000): "00:01:02.5",
        datetime.timedelta(hours=36, seconds=10): "36:00:10",
    }
    project.add({"m.xlsx": xlsx([["cell"], *([value] for value in texts)])}, columns=columns("cell"))
    assert project.rows() == [[text] for text in texts.values()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.XLSX", xlsx(ROWS)),
        ("m.xls", xlsx(ROWS)),
        ("m.ods", ods(ROWS)),
        ("m.xlsx", xlsx([["Recordings of May"], [], *ROWS], merged=["A1:B1"])),
        ("m.xlsx", xlsx([[], *([None, None, *row] for row in ROWS)])),
        ("m.xlsx", xlsx([[" ID", "Text "], ROWS[1], [" ", ""], ROWS[2]])),
        ("m.xlsx", xlsx([ROWS[0], [], *ROWS[1:]], merged=["A1:A2", "B1:B2"])),
        ("m.xlsx", xlsx(Empty=[], Data=ROWS, Lists=[["x"]], hidden=["Lists"])),
    ],
    ids=["upper case", "misnamed", "ods", "title", "margins", "spacing", "tall header", "other sheets"],
)
def test_ordinary_variants_give_the_same_rows(project, name, content):
    assert project.add({name: content}, columns=BOTH).rows() == ROWS[1:]
    assert project.problems() == []


def test_without_a_header_positions_count_from_column_a(project):
    project.add({"m.xlsx": xlsx([[None, "a"]])}, has_header=False, columns={"id": {"source_column": 1}})
    assert project.rows() == [["a"]]


def test_a_row_above_the_header_is_reported_by_its_number(project):
    project.add({"m.xlsx": xlsx([[], ["z", "Zero"], *ROWS])}, columns=BOTH).ingest()
    assert project.problems() == [("malformed_row", "m.xlsx", 2)]


def test_with_no_columns_a_title_is_refused(project):
    assert "looks like a title" in project.add({"m.xlsx": xlsx([["May"], *ROWS])}).refusal()


def test_several_sheets_need_one_to_be_named(project):
    files = {"m.xlsx": xlsx(Notes=[["Read me"]], Data=ROWS)}
    assert "it has the sheets 'Notes', 'Data'" in project.add(files).refusal()
    assert "expected the sheet 'Rows'" in project.add(files, sheet="Rows").refusal()
    assert project.add(files, sheet="data").rows() == ROWS[1:]


def test_a_hidden_sheet_that_is_not_read_is_named(project):
    project.add({"m.xlsx": xlsx(Data=ROWS, Old=ROWS, hidden=["Old"])})
    assert "hidden sheets were not read: 'Old'" in project.run("ingest", "set").output


@pytest.mark.parametrize(
    "content",
    [
        xlsx([*ROWS[:2], [None, "Two"]], merged=["A2:A3"]),
        ods(
            [
                ROWS[0],
                [ods_cell("a", 'office:value-type="string" table:number-rows-spanned="2"'), "One"],
                ["<table:covered-table-cell/>", "Two"],
            ]
        ),
    ],
    ids=["xlsx", "ods"],
)
def test_a_merged_cell_belongs_to_each_of_its_rows(project, content):
    assert project.add({"m.xlsx": content}).rows() == [["a", "One"], ["a", "Two"]]


ODS_ERROR = 'office:value-type="string" office:string-value="" calcext:value-type="error"'


@pytest.mark.parametrize(
    "content",
    [
        xlsx([*ROWS, ["c", "#NAME?"]]),
        xlsx([*ROWS, ["c", "=B2"]]),
        xlsx([*ROWS, ["=A2", "=B2"]]),
        edited(xlsx([*ROWS, ["c", "=B2"]]), b"</f><v", b"</f><v>0</v><v"),
        ods([*ROWS, ["c", ods_cell("#N/A", ODS_ERROR)]]),
        ods([*ROWS, ["c", '<table:table-cell table:formula="of:=[.B2]"/>']]),
    ],
    ids=["error", "no result", "only formulas", "stand-in result", "ods error", "ods no result"],
)
def test_a_row_whose_cell_has_no_value_is_reported(project, content):
    assert project.add({"m.xlsx": content}, columns=BOTH).rows() == ROWS[1:]
    assert project.problems() == [("malformed_row", "m.xlsx", 4)]


def test_an_error_in_an_optional_column_is_kept_as_text(project):
    project.add({"m.xlsx": xlsx([ROWS[0], ["a", "#N/A"]])}, columns=columns("id", text={"optional": True}))
    assert project.rows() == [["a", "#N/A"]]


def test_an_ods_cell_with_no_type_keeps_its_text(project):
    assert project.add({"m.ods": ods([ROWS[0], ["a", ods_cell("One", "")]])}).rows() == [["a", "One"]]


@pytest.mark.parametrize(
    "content",
    [b"", xlsx(ROWS)[:-200], edited(xlsx(ROWS), b"</sheetData>", b"<row><c"), b"\xd0\xcf\x11\xe0" + bytes(600)],
    ids=["empty", "cut short", "broken sheet", "xls"],
)
def test_a_damaged_file_is_refused(project, content):
    assert "cannot be read as a spreadsheet" in project.add({"m.xlsx": content}).refusal()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_stray_cell_in_the_far_corner_does_not_take_the_machines_memory(project):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CA1000000"] = "text", "stray"
    book.save(content := io.BytesIO())
    assert "stray cell" in project.add({"m.xlsx": content.getvalue()}).refusal()


def test_a_sheet_that_expands_like_a_bomb_is_refused(project):
    content = edited(xlsx(ROWS), b"</sheetData>", b" " * 101_000_000 + b"</sheetData>")
    assert "like a bomb" in project.add({"m.xlsx": content}).refusal()


def test_a_point_in_a_number_is_never_taken_for_thousands(project):
    project.add({"m.xlsx": xlsx([["n"], [1.234]])}, columns=columns(n="float"), decimal=",")
    assert project.rows() == [[1.234]]


def test_numbers_name_clips(project):
    files = {"m.xlsx": xlsx([["file", "text"], [7, "Seven"]]), "7.wav": tone(0.1)}
    assert project.add(files, columns=speech(file_extension=".wav")).rows() == [["7.wav", "Seven"]]


def test_init_finds_the_sheet_and_the_header(project):
    rows = [[f"clip{at}.wav", f"This is sentence {at}.", "#N/A"] for at in range(5)]
    notes = [[f"Note {at} on the recordings."] for at in range(9)]
    book = xlsx(Notes=notes, Data=[["Recordings"], ["Made by", "Ann"], ["File", "Sentence", "Score"], *rows])
    write(project.root, {"list.xlsx": book, "~$list.xlsx": b"lock"} | {f"wav/{row[0]}": tone(0.1) for row in rows})
    project.run("init", project.root, "--write")
    assert [row[:2] for row in project.rows()] == [[f"wav/{clip}", text] for clip, text, _ in rows]
