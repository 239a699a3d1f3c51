"""Output folders as released code wrote them. Never regenerate one: a new format adds its own."""

import json
import os
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from tests.support import REPO, columns, speech, write

pytestmark = pytest.mark.filterwarnings("ignore:.*which is gone")
STORED = ["one", "null", "three"]


def transcripts(project, **options):
    return pipeline.read("stored", project.out, **options)["transcription"].tolist()


@pytest.fixture
def format_1(project):
    shutil.copytree(REPO / "tests/stored/v1", project.out)
    return project


def test_format_1_opens_as_version_1(format_1):
    assert transcripts(format_1) == STORED
    assert [(it["kind"], it["count"]) for it in format_1.json("problems", "stored")] == [("unresolved_path", 1)]
    assert [line["rows"] for line in format_1.json("status")] == [2, 1]
    assert [(it["version"], it["rows"]) for it in format_1.json("history", "stored")] == [(1, 3)]


def test_format_1_opens_for_someone_who_may_only_read(format_1, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *arguments, **options: False)
    before = sorted(format_1.out.rglob("*"))
    assert transcripts(format_1) == STORED
    assert format_1.json("diff", "stored")["added"] == 3
    assert sorted(format_1.out.rglob("*")) == before


def test_format_1_outlives_the_next_publish(format_1):
    format_1.add({"m.csv": "transcription\nnew\nrows\nhere\n"}, "stored", columns=columns("transcription"))
    format_1.run("ingest", "--force")
    assert transcripts(format_1) == ["new", "rows", "here"]
    assert transcripts(format_1, version=1) == STORED
    format_1.run("rollback", "stored", 1)
    assert sorted(pd.read_parquet(format_1.out / "stored")["transcription"]) == sorted(STORED)


def test_a_format_1_publish_that_was_killed_is_finished_first(format_1):
    (staging := format_1.out / ".work/stored/staging").mkdir(parents=True)
    (format_1.out / "stored/train.parquet").rename(staging / "1.tmp")
    (staging / "journal").write_text(json.dumps({"moves": {"1.tmp": "train.parquet"}, "removals": []}))
    assert transcripts(format_1) == STORED


def test_a_problem_that_format_1_worded_otherwise_adds_no_version(project):
    project.add({"m.csv": "file,text\na.wav,one\nb.wav,two\n", "a.wav": ""}, columns=speech()).ingest()
    for folder in ("_versions", "_files"):
        shutil.rmtree(project.out / "set" / folder)
    for path in list(project.out.glob("set/**/*.parquet")):
        footer = json.loads(pq.read_metadata(path).metadata[b"dataset_catalog"])
        table = pq.read_table(path)
        if "message" in table.column_names:
            table = table.set_column(table.column_names.index("message"), "message", pa.array(["not in './'"]))
        path.unlink()
        with pq.ParquetWriter(path, table.schema) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(
                {"dataset_catalog": json.dumps(footer | {"format_version": 1, "fingerprint": "0" * 32})}
            )
    report = project.ingest()
    assert (report.status, report.version) == ("unchanged", 1)


def test_root_is_refused_where_format_1_had_inner_archives(project):
    write(project.home / "inner", {"a.wav": ""})
    shutil.make_archive(project.root / "clips", "tar", project.home / "inner")
    project.add({"m.csv": "file,text\na.wav,one\n"}, columns=speech(), extract_files=["clips.tar"]).ingest()
    manifest = json.loads((path := project.out / "set/_versions/1.json").read_text())
    path.unlink()
    path.write_text(json.dumps(manifest | {"schema_keys": None}))
    with pytest.raises(pipeline.CatalogError, match="inner archives"):
        pipeline.read("set", project.out, root=project.root)


@pytest.fixture
def format_2(project):
    """Two versions with a rollback to the first, its audit, and a training set. The data is not there."""
    shutil.copytree(REPO / "tests/stored/v2", project.out)
    return project


def test_format_2_opens_with_its_history(format_2):
    assert transcripts(format_2) == STORED
    assert transcripts(format_2, version=2) == ["uno", "null", "three"]
    assert [(it["version"], it["current"]) for it in format_2.json("history", "stored")] == [(1, True), (2, False)]
    assert format_2.json("diff", "stored", 1, 2)["changed"] == 1
    assert [(it["kind"], it["count"]) for it in format_2.json("problems", "stored")] == [("unresolved_path", 1)]


def test_format_2_keeps_descriptions_lengths_and_sets(format_2):
    found = pipeline.query("SELECT dataset_id, language, seconds FROM utterances WHERE seconds > 0", format_2.out)
    assert found.values.tolist() == [["stored", "tw", 1.0], ["stored", "tw", 2.0]]
    assert pipeline.read("stored-set", format_2.out)["transcription"].tolist() == ["null"]


def test_format_2_outlives_the_next_publish(format_2):
    format_2.add({"m.csv": "transcription\nnew\nrows\nhere\n"}, "stored", columns=columns("transcription"))
    format_2.run("ingest", "stored", "--force")
    format_2.run("prune", "--keep", 1)
    assert transcripts(format_2) == ["new", "rows", "here"]
    assert transcripts(format_2, version=1) == STORED
