"""Ways in which a row could vanish with nothing reported."""

import pytest

from tests.support import columns

PAIR = columns("id", "text")
FILLER = "".join(f"z{n}.wav,fine\n" for n in range(6))


@pytest.mark.parametrize("separator", "\t|")
def test_a_quotation_over_rows_shows_that_quotes_are_text(project, separator):
    rows = [["a", '"Off we'], ["b7", "went, and"], ["c", 'came back."'], ["d", '"a ""big"" day"']]
    content = "".join(separator.join(row) + "\n" for row in [["id", "text"], *rows])
    assert project.add({"m.txt": content}, separator=separator, columns=PAIR).rows() == rows


@pytest.mark.parametrize(
    "quotation",
    [
        'a.wav,"Off we\nb.wav,went."\n',
        'a.wav,"Off we\r\nb.wav,went."\r\n',
        '1,"Off, off we\n2,went, he said."\n',
        'ann,"Off we\nbob,went."\n',
        '"Off we,a.wav\nwent.",b.wav\n',
    ],
)
def test_each_csv_row_under_a_quotation_is_reported(project, quotation):
    assert len(project.add({"m.csv": f"id,text\n{quotation}{FILLER}"}, columns=PAIR).rows()) == 6
    assert project.problems("line", "value") == list(enumerate(quotation.splitlines(), 2))


@pytest.mark.parametrize("key", ["a.wav", "17", "a"])
@pytest.mark.parametrize("cell", ["Dear Ann\ncome soon, do.", "Well, Ann,\n\nso it is, then\nBob", "one\ntwo"])
def test_a_cell_of_several_lines_is_one_cell(project, key, cell):
    assert project.add({"m.csv": f'id,text\n{key},"{cell}"\n'}, columns=PAIR).rows() == [[key, cell]]


def test_declared_quoting_settles_a_cell_that_looks_like_rows(project):
    project.add({"m.csv": 'id,text\n1,"a\n2,b"\n'}, columns=PAIR, quoting="minimal")
    assert project.rows() == [["1", "a\n2,b"]]


def test_a_tsv_that_needs_its_quotes_reports_the_rows_under_a_quotation(project):
    project.add({"m.tsv": 'id\ttext\n1\t"a\nb"\n2\t"c\n3\td"\n4\te\n5\tf\n'}, columns=PAIR)
    assert project.rows() == [["1", "a\nb"], ["4", "e"], ["5", "f"]]
    assert project.problems("line") == [(4,), (5,)]


@pytest.mark.parametrize(
    ("name", "content", "keys", "warnings"),
    [
        ("m.tsv", 'id\ttext\n1\t7" reel\n2\t"a ""b"""\n', {}, 1),
        ("m.csv", 'id,text\n1,7" reel\n2,"a"\n', {}, 1),
        ("m.tsv", 'id\ttext\n1\t7" reel\n2\t"a ""b"""\n', {"quoting": "none"}, 0),
        ("m.tsv", 'id\ttext\n1\t7" reel\n2\t"a"\n', {}, 0),
        ("m.csv", 'id,text\n1,"a ""b"""\n', {}, 0),
    ],
)
def test_only_a_file_with_both_kinds_of_quotes_says_how_it_was_read(project, name, content, keys, warnings):
    report = project.add({name: content}, columns=PAIR, **keys).ingest()
    assert sum("quoting" in warning for warning in report.warnings) == warnings


@pytest.mark.parametrize("above", ["a,one,", "a,one", "a.wav,,", "12", ",one,"])
def test_a_row_above_the_header_is_no_title(project, above):
    project.add({"m.csv": f"Takes of May,,\n{above}\nid,text,note\nx,two,\ny,three,\n"}, columns=PAIR).ingest()
    assert project.problems("kind", "line") == [("malformed_row", 2)]


def test_a_row_above_the_header_of_a_single_column(project):
    project.add({"m.csv": "an apple\ntext\nthe end\nup\n"}, columns=columns("text")).ingest()
    assert project.problems("kind", "line") == [("malformed_row", 1)]


@pytest.mark.parametrize(
    "record", ['{"a.b": "x", "a": {"b": "y"}}', '{"a.b": "x", "a.b": "y"}', '{"a": {"b": "x", "b": "y"}}']
)
@pytest.mark.parametrize("keys", [{}, {"columns": columns("a.b")}])
def test_a_json_key_with_two_values_is_reported_with_both(project, record, keys):
    assert project.add({"m.jsonl": record + '\n{"a.b": "z"}' * 2}, **keys).rows() == [["z"], ["z"]]
    assert project.problems("line", "value") == [(1, record)]


def test_a_repeated_json_key_that_hides_nothing_in_use(project):
    project.add({"m.jsonl": '{"t": "x", "t": "x", "n": 1, "n": 2, "l": [{"k": 1, "k": 2}]}'}, columns=columns("t", "l"))
    assert project.rows() == [["x", '[{"k": 1, "k": 2}]']]


def test_a_repeated_list_of_records_is_reported(project):
    files = {"1.json": '{"r": [{"t": "a"}], "r": [{"t": "b"}]}', "2.json": {"r": [{"t": "c"}] * 2}}
    keys = {"root_strategy": "paired_glob", "format": "json", "file_pattern": "*.json", "record_path": "r"}
    project.add(files, columns=columns("t"), **keys).ingest()
    assert project.problems("kind", "file") == [("unreadable_file", "1.json")]


def test_a_glob_takes_no_speaker_or_language_from_where_the_dataset_is_kept(project):
    project.add(dict.fromkeys(["a.wav", "en/b.wav", "s/en/c.wav"], ""), root_strategy="glob", file_pattern="*.wav")
    assert project.rows() == [["a.wav", None, None], ["en/b.wav", "en", None], ["s/en/c.wav", "en", "s"]]
