import pytest

from tests.support import columns

PAIR = columns("id", "text")
BY_POSITION = {"has_header": False, "columns": {"id": {"source_column": 0}, "text": {"source_column": 1}}}
CLEAN = 'id,text\n1,déjà vu\n2,"so, ""yes"""\n'


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace("\n", "\r", 2), {}),
        (CLEAN.rstrip(), {}),
        ("\ufeff" + CLEAN, {}),
        ("Spring takes,\n\nsep=,\n" + CLEAN, {}),
        (CLEAN.replace("\n", ",,\n") + ",,,\n   \n", {}),
        (CLEAN.replace("id,text", " ID , Text ").replace("1,", "1,   ").replace("2,", "2, "), {}),
        ('"id","text"\n"1","déjà vu" \n"2","so, ""yes"""\n', {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ('id\ttext\n1\tdéjà vu\n2\tso, "yes"\n', {"separator": "\\t"}),
        ('id ¦ text\n1 ¦ déjà vu\n2 ¦ "so, ""yes"""\n', {"separator": " ¦ "}),
    ],
)
def test_however_it_was_saved(project, content, keys):
    assert project.add({"m.csv": content}, columns=PAIR, **keys).rows() == [["1", "déjà vu"], ["2", 'so, "yes"']]
    assert project.problems() == []


@pytest.mark.parametrize(
    ("name", "body", "texts"),
    [
        ("m.tsv", '1\t"All of it."\n', ['"All of it."']),
        ("m.tsv", '1\t"From here\n2\tto here"\n', ['"From here', 'to here"']),
        ("m.tsv", '1\t"a ""b"""\n2\t5" tape\n', ['"a ""b"""', '5" tape']),
        ("m.tsv", '1\t"a ""b"""\n2\t"c"\n', ['a "b"', "c"]),
        ("m.tsv", '1\t"From\n2\tto"\n3\t""\n', ['"From', 'to"', '""']),
        ("m.csv", '1,"a\rb\rc\rd\re\rf\rg"\n', ["a\rb\rc\rd\re\rf\rg"]),
        ("m.tsv", '1\t"a\tb"\n', ["a\tb"]),
        ("m.tsv", '1\t"a\n\nb"\n', ["a\n\nb"]),
        ("m.tsv", "1\ta\rb \n2\tnull\n", ["a\rb ", "null"]),
        ("m.csv", '1,5" tape\n2,"So" he said\n3," x "\n', ['5" tape', '"So" he said', " x "]),
    ],
)
def test_quotes(project, name, body, texts):
    header = "id\ttext\n" if name == "m.tsv" else "id,text\n"
    assert [text for _, text in project.add({name: header + body}, columns=PAIR).rows()] == texts


@pytest.mark.parametrize(
    ("name", "content", "keys", "words"),
    [
        ("m.csv", 'id,text\n1,a\n2,"open\n3,b\n', {}, "line 3: a quote"),
        ("m.csv", 'id,text\n1,"open\n2,b\n3,"c, d"\n', {}, "line 2: a quote"),
        ("m.csv", "id;text\n1;a, b\n", {}, '`separator: ";"`'),
        ("m.csv", "id\ttext\n1\ta\n", {"columns": {}}, '`separator: "\\t"`'),
        ("m.csv", "1|a, b\n2|c\n", BY_POSITION, '`separator: "|"`'),
        ("m.csv", "1|a, b\n2|c, d\n", BY_POSITION, '`separator: "|"`'),
        ("m.csv", '1|So,"a\n2|No, b\n', BY_POSITION, '`separator: "|"`'),
        ("m.txt", "id,text\n1,a\n", {}, "`separator`"),
        ("m.csv", "id,text,text\n1,a,b\n", {}, "positions 1 and 2"),
        ("m.csv", "id,words\n1,a\n", {}, "expected the column 'text', found 'id', 'words'"),
        ("m.csv", "Title\nid,text\n1,a\n", {"strict": True}, "found 'Title'"),
        ("m.csv", "Title,\nid,text\n1,a\n", {"columns": {}}, "title"),
        ("m.csv", b"id,text\n1,a\n2,caf\xe9\n", {}, "line 3: expected utf-8"),
        ("m.csv", "1,a\n".encode("utf-16-le"), BY_POSITION, "`encoding`"),
        ("m.csv", "id,text\n1,a\n".encode("utf-16")[:-1], {"encoding": "utf-16"}, "`encoding`"),
        ("m.csv", "a.wav,one\nb.wav,two\n", {"columns": {}}, "has_header: false"),
        ("m.csv", "", {}, "no rows"),
        ("m.csv", "id,text\n1,a\n2,b,c\n3,d,e\n", {}, "2 of 3 rows would be left out.*m.csv:3"),
    ],
)
def test_refusals_name_their_cause(project, name, content, keys, words):
    said = project.add({name: content}, **{"columns": PAIR} | keys).refusal()
    assert name in said
    for part in words.split(".*"):
        assert part in said


def test_ragged_rows_are_reported_with_their_lines(project):
    project.add({"m.csv": 'id,text,note\n1,"a\nb",x\n\n2,c\n3\n4,d,e,f\n5,g,h,,\n'}, columns=PAIR)
    assert project.rows() == [["1", "a\nb"], ["2", "c"], ["5", "g"]]
    assert sorted(project.problems("line", "kind", "row", "value")) == [
        (5, "short_row", 1, "2,c"),
        (6, "malformed_row", None, "3"),
        (7, "malformed_row", None, "4,d,e,f"),
    ]


def test_a_stray_separator_does_not_hide_in_a_spreadsheets_empty_column(project):
    project.add({"m.csv": "id,text,\n1,a,\n2,b, c,\n3,d,a note\n"}, columns=PAIR)
    assert project.rows() == [["1", "a"], ["3", "d"]]
    assert project.problems() == [("malformed_row", "m.csv", 3)]


def test_a_headerless_file_whose_first_row_is_the_ragged_one(project):
    assert project.add({"m.psv": "1|a|b\n2|c\n3|d\n"}, **BY_POSITION).rows() == [["2", "c"], ["3", "d"]]
    assert project.problems() == [("malformed_row", "m.psv", 1)]


@pytest.mark.parametrize(
    ("last", "first_text"), [('9\t"a ""b"""\n', "early"), ('9\t"a ""b"""\n9\t5" tape\n', '"early"')]
)
def test_the_end_of_a_large_file_decides_its_quoting(project, last, first_text):
    filler = f"1\t{'word ' * 200}\n" * 12_000
    assert project.add({"m.tsv": f'id\ttext\n0\t"early"\n{filler}{last}'}, columns=PAIR).rows()[0] == ["0", first_text]


def test_lines_stay_right_across_blocks_of_multiline_cells(project):
    text = "é\n" * 300 + '"'
    row = '1,"' + text.replace('"', '""') + '"\n'
    project.add({"m.csv": f"id,text\n{row * 12_000}stray\n{row}"}, columns=PAIR)
    assert project.rows() == [["1", text]] * 12_001
    assert project.problems() == [("malformed_row", "m.csv", 2 + 301 * 12_000)]


def test_rows_above_the_header_are_reported(project):
    assert len(project.add({"m.csv": "Title\n1,a\nid,text\n2,b\n"}, columns=PAIR).rows()) == 1
    assert project.problems() == [("malformed_row", "m.csv", 2)]


def test_one_short_row_does_not_make_literal_quotes_swallow_others(project):
    project.add({"m.tsv": 'id\ttext\tn\n1\t"From\n2\tvia\tx\n3\tto"\tx\n4\tend\tx\n'}, columns=PAIR)
    assert [text for _, text in project.rows()] == ['"From', "via", 'to"', "end"]


def test_literal_quotes_further_apart_than_the_row_limit(project):
    filler = f"1\t{'word ' * 200}\n" * 17_000
    assert project.add({"m.tsv": f'id\ttext\n0\t"From\n{filler}2\tto"\n'}, columns=PAIR).ingest().rows == 17_002


def test_a_declared_separator_is_believed_where_it_gives_the_columns(project):
    assert project.add({"m.csv": "1,a; b\n2,c; d\n"}, format="csv", **BY_POSITION).rows()[0] == ["1", "a; b"]
    assert project.add({"n.txt": "So, a\nNo, b\n"}, separator="\t", has_header=False).rows()[0] == ["So, a"]
