import pytest

import pipeline
from tests.support import columns

BAD = "bad"


@pytest.mark.parametrize(
    ("dtype", "decimal", "expected"),
    [
        ("int", None, {"3.0": 3, "-4 ": -4, "1e3": 1000, "NA": None, "9223372036854775807": 2**63 - 1, "1 200": 1200}),
        ("int", None, {"2.5": BAD, "0x10": BAD, "1_000": BAD, "9223372036854775808": BAD, "1,234": BAD, "inf": BAD}),
        ("int", None, {"2.000": BAD, "２．０": 2, "1.000.000": 10**6}),
        (
            "float",
            None,
            {"1,5": 1.5, "0,123": 0.123, "1.234": 1.234, "1,234.5": 1234.5, "1.234,5": 1234.5, "n/a": None},
        ),
        ("float", None, {"1,234": BAD, "1,234,567": 1234567.0, "1e999": BAD, "2 s": BAD, "−2": -2.0, ".5": 0.5}),
        ("float", ",", {"1,234": 1.234, "1.234": 1234.0, "2.5": BAD, "7": 7.0}),
        ("float", ".", {"1,234": 1234.0, "1.234": 1.234, "2,5": BAD}),
    ],
)
def test_numbers_as_people_write_them(project, dtype, decimal, expected):
    project.add({"m.tsv": "n\n" + "\n".join(expected)}, columns=columns(n=dtype), decimal=decimal)
    assert project.rows() == [[None if value == BAD else value] for value in expected.values()]
    assert project.problems("kind", "value") == [("bad_number", text) for text in expected if expected[text] == BAD]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["1", "", "-20"], "Int64"),
        (["0.5", "3", "12.25"], "float64"),
        (["9.50", "2.25"], "float64"),
        (["1.10", "1.2"], "str"),
        (["007", "8"], "str"),
        (["+15550100", "2"], "str"),
        (["1e3", "2"], "str"),
        (["NA", "2"], "str"),
        (["9007199254740993", "0.5"], "str"),
        (["", ""], "str"),
        (["1"] * 200_000 + ["01"], "str"),
    ],
)
def test_an_undeclared_column_is_numeric_only_without_loss(project, values, dtype):
    project.add({"m.csv": "key,n,\n" + "".join(f"k,{value},\n" for value in values)})
    assert pipeline.load(project.schema, project.root).dtypes.astype(str).to_dict() == {"key": "str", "n": dtype}
