import pytest

from tests.support import columns


def test_a_constant_column_takes_its_dtype(project):
    mapped = columns("t") | {"language": {"value": "no"}, "year": {"value": 2019, "dtype": "int"}}
    assert project.add({"m.csv": "t\nx\n"}, columns=mapped).rows() == [["x", "no", 2019]]


def test_extract_takes_a_part_and_reports_a_cell_without_one(project):
    mapped = {"speaker": {"source_column": "id", "extract": r"^[(\[]?(\d+)_", "dtype": "int"}}
    assert project.add({"m.csv": "id,n\n19_7,1\n(20_1,1\nx,1\n,1\n"}, columns=mapped).rows() == [
        [19],
        [20],
        [None],
        [None],
    ]
    assert project.problems("kind", "value") == [("unmatched_pattern", "x")]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ({"source_column": "t", "value": "x"}, "either source_column or value"),
        ({"dtype": "int"}, "either source_column or value"),
        ({"source_column": "t", "extract": "x"}, "one group"),
        ({"source_column": "t", "extract": "(x"}, "regular expression"),
        ({"source_column": "t", "extract": "(?=x)(x)"}, "RE2"),
    ],
)
def test_a_wrong_column_names_its_cause(project, column, words):
    assert words in project.add({"m.csv": "t\nx\n"}, columns={"a": column}).refusal()
