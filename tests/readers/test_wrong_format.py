import pytest

from pipeline.schema.formats import FORMATS
from tests.packing import zipped
from tests.readers.test_recognising import TEXTS
from tests.readers.workbooks import xlsx
from tests.support import columns

CONTENTS = TEXTS | {
    "xlsx": xlsx([["file", "text"]]),
    "parquet": b"PAR1\0",
    "pdf": b"%PDF-1.7\n",
    "docx": zipped({"word/document.xml": ""}),
}


@pytest.mark.parametrize("name", [name for name in FORMATS if name in CONTENTS])
def test_a_file_of_another_format_is_told_which_would_read_it(project, name):
    declared = "json" if name == "xlsx" else "xlsx"
    project.add({"index.dat": CONTENTS[name]}, format=declared)
    assert f"`format: {name}`" in project.refusal()


@pytest.mark.parametrize("name", [name for name in FORMATS if name in CONTENTS and name not in ("csv", "tsv", "pipe")])
def test_a_file_that_is_named_like_a_table_is_told_so_too(project, name):
    project.add({"index.tsv": CONTENTS[name]}, columns=columns("file", "text"))
    assert f"`format: {name}`" in project.refusal()


def test_json_lines_that_are_named_json_are_told_so(project):
    assert "`format: jsonl`" in project.add({"m.json": TEXTS["jsonl"]}).refusal()


def test_a_file_that_only_looks_like_another_format_is_read(project):
    assert project.add({"m.tsv": "a_1 b\nc_2 d\n"}).rows() == [["c_2 d"]]
