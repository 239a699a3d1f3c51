from http.server import BaseHTTPRequestHandler

import pytest

import pipeline
from pipeline.derive import selection
from tests.support import serving, write

pytestmark = pytest.mark.slow


@pytest.fixture
def refusal(project, corpus, add_set):
    corpus("cv", ("1.wav", "one", "ann", "train"))
    corpus("other", ("2.wav", "two", "bo", "train"))
    write(project.home, {"secret.csv": "text\nsecret\n"})

    def run(query):
        add_set(["cv"], query.replace("HOME", str(project.home)))
        said = project.run("ingest", status=1).stderr
        assert not (project.out / "set").exists()
        return said

    return run


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("FROM read_csv('HOME/secret.csv')", "'read_csv', which is not allowed"),
        ("SELECT (SELECT text FROM 'HOME/secret.csv') AS text", "not among its `datasets`"),
        ("FROM (WITH \"HOME/secret.csv\" AS (SELECT 1) SELECT 1), 'HOME/secret.csv'", "Error"),
        ("FROM query('FROM read_text(''HOME/secret.csv'')')", "'query', which is not allowed"),
        ("FROM other", "not among its `datasets`"),
        ("COPY utterances TO 'HOME/written.csv'", "not one SELECT"),
        ("SET enable_external_access = true; FROM utterances", "not one SELECT"),
        ("LOAD httpfs", "not one SELECT"),
        ("SELECT current_setting('temp_directory') AS text", "'current_setting', which is not allowed"),
        ("FROM utterances ORDER BY random()", "other rows at each run"),
        ("FROM utterances USING SAMPLE 50%", "other rows at each run"),
        ("SELECT transcripton FROM utterances", '"transcription"'),
    ],
)
def test_a_query_reaches_only_its_views(project, refusal, query, words):
    assert words in refusal(query)
    assert not (project.home / "written.csv").exists()


def test_a_query_reaches_no_server(refusal):
    asked = []

    class Server(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)

        do_GET = do_HEAD

    with serving(Server) as address:
        refusal(f"FROM (WITH \"{address}/a.csv\" AS (SELECT 1) SELECT 1), '{address}/a.csv'")
    assert asked == []


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT count(*) AS text FROM range(1000000) a, range(1000000) b WHERE hash(a, b) = 0", "time limit of 3 s"),
        ("SELECT repeat('x', 100000000 + range::INT) AS text FROM range(100)", "memory"),
        ("SELECT 1 AS text FROM range(100000000000)", "far more than its datasets have"),
    ],
)
def test_a_runaway_query_is_stopped(refusal, monkeypatch, query, words):
    monkeypatch.setattr(selection, "BASE_SECONDS", 3 if "time" in words else 30)
    monkeypatch.setattr(selection, "MEMORY_BYTES", 400_000_000)
    assert words in refusal(query).lower()


def test_a_query_that_is_longer_than_a_pipe_holds_is_run(project, corpus, add_set):
    corpus("cv", ("1.wav", "one", "ann", "train"), ("2.wav", "two", "bo", "train"))
    speakers = ", ".join(f"'speaker {number:064}'" for number in range(3_000))
    add_set(["cv"], f"FROM utterances WHERE speaker_id IN ({speakers}, 'bo')")
    project.run("ingest")
    assert list(pipeline.read("set", project.out)["transcription"]) == ["two"]
