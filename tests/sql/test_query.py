import math

import pytest

import pipeline
from tests.support import SHARED, columns, needs_shared, speech, tone, write


def rows(project, sql):
    return [tuple(row.values()) for row in project.json("query", sql)]


@pytest.fixture
def two_corpora(project):
    index = "file,text,who,split,votes\na.wav,one,ann,train,2\na.wav,one,ann,validated,2\nb.wav,two,bo,test,\n"
    mapped = speech() | {"speaker": {"source_column": "who"}} | columns("split", votes="int")
    project.add({"m.csv": index, "a.wav": tone(1), "b.wav": tone(2)}, "cv-tw", columns=mapped, language="tw")
    index = "file,said,von,bis,votes\nt.wav,hi,500,1500,many\nt.wav,bye,2000,-1,\nt.wav,lost,soon,,\n"
    mapped = {"clip": {"source_column": "file", "dtype": "file_path"}} | columns("said", "von", "bis", "votes")
    keys = {"roles": {"text": "said", "start": "von", "end": "bis"}, "time_unit": "ms", "license": "CC0-1.0"}
    project.add({"m.csv": index, "t.wav": tone(4)}, "radio", columns=mapped, **keys)
    project.add({"m.csv": "text\nno audio\n"}, "words").add(name="absent", index_file="m.csv")
    project.run("ingest")
    project.run("audit")
    return project


def test_datasets_count_each_clip_once(two_corpora):
    sql = "SELECT dataset_id, language, license, version, status, rows, clips, round(hours * 3600) FROM datasets"
    assert rows(two_corpora, sql) == [
        ("absent", None, None, None, "no_data", None, None, None),
        ("cv-tw", "tw", None, 1, "published", 3, 2, 3),
        ("radio", None, "CC0-1.0", 1, "published", 3, 1, 4),
        ("words", None, None, 1, "published", 1, None, None),
    ]


def test_utterances_have_one_shape_whatever_their_columns_are_called(two_corpora):
    assert rows(two_corpora, "SELECT * EXCLUDE (audio_path) FROM utterances") == [
        ("cv-tw", "train", None, None, 1, "one", "ann", "tw", None, "train", "2"),
        ("cv-tw", "validated", None, None, 1, "one", "ann", "tw", None, "validated", "2"),
        ("cv-tw", "test", None, None, 2, "two", "bo", "tw", None, "test", None),
        ("radio", "unsplit", 0.5, 1.5, 1, "hi", None, None, "CC0-1.0", None, "many"),
        ("radio", "unsplit", 2, 4, 2, "bye", None, None, "CC0-1.0", None, None),
        ("radio", "unsplit", None, None, None, "lost", None, None, "CC0-1.0", None, None),
    ]


def test_an_unreadable_time_does_not_pass_for_the_whole_clip(two_corpora):
    frame = pipeline.query(
        "SELECT start_time IS NULL AS whole FROM utterances WHERE transcription = 'lost'", two_corpora.out
    )
    assert frame["whole"].tolist() == [False]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM utterances", [(6,)]),
        ('SELECT sum(votes) FROM "cv-tw"', [(4,)]),
        ("SELECT #6 FROM utterances LIMIT 1", [(1,)]),
        ("SELECT w FROM words w", [({"text": "no audio"},)]),
        ("SELECT count(*) FROM utterances a JOIN utterances b USING (audio_path)", [(14,)]),
        ("SELECT count(*) FROM utterances NATURAL JOIN datasets", [(0,)]),
        ("SELECT c FROM radio AS r(a, b, c) LIMIT 1", [("500",)]),
        ("SELECT 1 WHERE false", []),
    ],
)
def test_reading_only_the_mentioned_columns_changes_no_answer(two_corpora, sql, expected):
    assert rows(two_corpora, sql) == expected


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT transcripton FROM utterances", "transcription"),
        ('SELECT * FROM "cv-twi"', "Did you mean 'cv-tw'"),
        ("SELECT * FROM cv-tw", 'double quotes: "cv-tw"'),
        ("SELECT transcription::INT FROM utterances", "Could not convert"),
        ("SELEC 1", "syntax error"),
        ("SELECT 'infinity'::DATE", "out of range"),
    ],
)
def test_an_error_names_what_was_meant(two_corpora, sql, words):
    assert words in two_corpora.run("query", sql, status=1).stderr


def test_json_loses_no_column_to_another_of_its_name(project):
    assert "'a' is given twice" in project.run("query", "SELECT 1 AS a, 2 AS a", "--json", status=1).stderr


def test_seconds_are_not_shown_for_rows_that_no_audit_has_seen(two_corpora):
    write(two_corpora.data / "cv-tw", {"m.csv": "file,text,who,split,votes\n" + "b.wav,two,bo,test,\n" * 3})
    two_corpora.run("ingest", "--force")
    assert rows(two_corpora, "SELECT DISTINCT seconds FROM utterances WHERE dataset_id = 'cv-tw'") == [(None,)]


def test_python_gets_numbers_and_only_the_output_folders_datasets(two_corpora):
    frame = pipeline.query("SELECT count(*) AS datasets, sum(rows) AS rows FROM datasets", two_corpora.out)
    assert frame.to_dict("records") == [{"datasets": 3, "rows": 7}]
    assert frame["rows"].dtype == "int64"


def test_the_table_is_cut_short_and_keeps_text_as_text(project):
    project.add({"m.csv": "text\n" + "\x1b[31mred\n" * 200}).ingest()
    shown = project.run("query", 'FROM "set"').stdout
    assert shown.count(r"\x1b[31mred") == 100
    assert "--limit 0" in shown


@needs_shared
def test_real_common_voice_has_its_true_hours(project):
    corpus = SHARED / "real/cv22-tw"
    write(project.home, {"schemas/tw.yaml": corpus / "schema.yaml", "data/cv22-tw": corpus})
    project.run("ingest")
    project.run("audit")
    ((hours,),) = rows(project, "SELECT hours FROM datasets")
    assert math.isclose(hours, 0.325, abs_tol=0.005)
    assert "497 rows, 0.33 hours" in project.run("status").stdout
    assert rows(project, "SELECT DISTINCT language FROM utterances") == [("tw",)]


def test_sql_that_is_not_utf8_gets_a_message(project):
    assert "not UTF-8" in project.run("query", "SELECT '\udce9'", status=1).output
