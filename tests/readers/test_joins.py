import pytest

import pipeline
from pipeline.readers.delimited import Delimited
from tests.support import columns, write

INDEX = {"m.csv": "text,who\none,ann\ntwo,bo\nthree,cy\nfour,\n"}
SPEAKERS = {"about/speakers.tsv": "ID\tage\ttext\nann \t31\tkind\nbo\t40\tx\nbo\t41\tx\ndi\t9\tx\n\t0\tx\n"}
BY_SPEAKER = {"file": "speakers.tsv", "key": "who", "file_key": "id"}
PAIRS = {"format": "lines", "join": {"file": "${stem}.tw", "format": "lines", "name": "twi"}}
TWO_TEXTS = {"en": {"source_column": "text"}, "tw": {"source_column": "twi.text"}}


def test_a_missing_or_repeated_key_is_reported_and_multiplies_no_row(project):
    mapped = columns("text", "speakers.text", age="int")
    assert project.add(INDEX | SPEAKERS, columns=mapped, join=[BY_SPEAKER]).rows() == [
        ["one", "kind", 31],
        ["two", None, None],
        ["three", None, None],
        ["four", None, None],
    ]
    assert project.problems("kind", "row", "line", "value") == [
        ("unmatched_key", 1, 3, "bo"),
        ("unmatched_key", 2, 4, "cy"),
        ("unmatched_key", 3, 5, None),
    ]


@pytest.mark.parametrize("more", [{}, {"distinct": ["age", "town"]}])
def test_a_short_row_of_the_joined_file_is_reported_where_its_cells_are_missed(project, more):
    files = {"m.csv": "who\nann\nbo\ncy\nbo\n", "people.csv": "who,age,town,note\nann,31,Ho\nbo,40\ncy,9,,x\n"}
    project.add(files, columns=columns("age", "town"), join={"file": "people.csv", "key": "who"} | more)
    assert project.rows() == [["31", "Ho"], ["40", None], ["9", None], ["40", None]]
    assert project.problems("kind", "row", "file", "line") == [("short_row", row, "people.csv", 3) for row in (1, 3)]


def test_a_key_that_is_not_found_points_to_the_joined_files_unreadable_rows(project):
    files = {"m.csv": "who\nann\nbo\n", "people.csv": "who,town\nann,Ho\nbo,Wa,Ghana\n"}
    project.add(files, columns=columns("town"), join={"file": "people.csv", "key": "who"}).ingest()
    ((message,),) = project.problems("message")
    assert "people.csv:3: expected 2 cells, found 3" in message


@pytest.mark.parametrize("keys", [{"join": BY_SPEAKER}, {"root_strategy": "index", "index_files": "m.csv"}])
def test_a_new_version_of_an_inner_reader_reads_the_files_again(project, monkeypatch, keys):
    project.add(INDEX | SPEAKERS, columns=columns("text"), **keys).ingest()
    monkeypatch.setattr(Delimited, "version", Delimited.version + 1)
    assert {line["status"] for line in project.json("status")} == {"stale"}


def test_without_columns_every_joined_column_is_published(project):
    project.add(INDEX | SPEAKERS, join=BY_SPEAKER | {"file_key": "ID"}).ingest()
    assert list(pipeline.read("set", project.out)) == ["text", "who", "age", "speakers.text"]


def test_an_edit_to_the_joined_file_is_noticed_by_every_split(project):
    files = {"a.tsv": "who\nann\n", "b.tsv": "who\nann\n", "ages.csv": "ann,31\n"}
    join = {"file": "ages.csv", "key": "who", "file_key": 0, "has_header": False}
    project.add(files, root_strategy="multi_split", splits=["a", "b"], join=join, columns=columns("ages.1")).ingest()
    write(project.root, {"ages.csv": "ann,32\n"})
    assert project.rows() == [["32", "a"], ["32", "b"]]


def test_each_index_joins_the_file_of_its_own_folder(project):
    files = {f"{code}/m.csv": "clip\n1\n" for code in ("fi", "sw", "tw")}
    files |= {"fi/ms.csv": "clip,ms\n1,100\n", "tw/ms.csv": "clip,ms\n1,300\n"}
    keys = {"root_strategy": "index", "index_files": "m.csv", "join": {"file": "ms.csv", "key": "clip"}}
    assert project.add(files, columns=columns("ms"), **keys).rows() == [["100"], [None], ["300"]]


def test_a_blank_line_on_either_side_shifts_no_pair(project):
    files = {"a.en": "one\n\nthree\nfour\n", "a.tw": "baako\r\nmmienu\r\n\r\nnan"}
    assert project.add(files, columns=TWO_TEXTS, **PAIRS).rows() == [["one", "baako"], ["three", None], ["four", "nan"]]
    assert project.problems() == [("unmatched_key", "a.en", 3), ("malformed_row", "a.tw", 2)]


def test_files_of_different_lengths_are_not_paired(project):
    files = {"a.en": "one\ntwo\nthree\n", "a.tw": "baako\nmmiɛnsa\n"}
    assert "it ends on line 2, and 'a.en' on line 3" in project.add(files, columns=TWO_TEXTS, **PAIRS).refusal()


@pytest.mark.parametrize(
    ("join", "words"),
    [
        (BY_SPEAKER | {"file": "gone.tsv"}, "found no 'gone.tsv'"),
        (BY_SPEAKER | {"file_key": "name"}, "expected the column 'name'"),
        (BY_SPEAKER | {"key": "person"}, "'person'"),
        (BY_SPEAKER | {"file": "../speakers.tsv"}, "inside the dataset"),
        (BY_SPEAKER | {"fil_key": "id"}, "Did you mean 'file_key'"),
    ],
)
def test_a_wrong_join_names_its_cause(project, join, words):
    assert words in project.add(INDEX | SPEAKERS, columns=columns("text", "age"), join=join).refusal()


def test_a_part_of_the_key_is_looked_up_among_distinct_rows(project):
    chapters = "who | sex | book\n7 | F | a\n7 |  F | b\n8 | F | c\n8 | M | d\n"
    files = {"m.csv": "clip\n7_1\n8_1\nnobody\n", "chapters.psv": chapters}
    join = {"file": "chapters.psv", "key": "clip", "extract": r"^(\d+)_", "file_key": "who", "distinct": ["sex"]}
    assert project.add(files, columns=columns("sex"), join=join).rows() == [["F"], [None], [None]]
    assert project.problems("kind", "row") == [("unmatched_key", 1), ("unmatched_key", 2)]


def test_the_stem_may_lose_its_end(project):
    files = {"a.en.txt": "one\n", "a.tw.txt": "baako\n", "b.en.txt": "two\n", "b.tw.txt": "mmienu\n"}
    join = {"file": "${stem%.en}.tw.txt", "format": "lines", "name": "twi"}
    keys = {"root_strategy": "index", "index_files": "*.en.txt", "format": "lines", "join": join}
    assert project.add(files, columns=TWO_TEXTS, **keys).rows() == [["one", "baako"], ["two", "mmienu"]]
