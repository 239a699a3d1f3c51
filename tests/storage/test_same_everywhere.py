"""One corpus gives the same table, audit and export wherever it lies."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.storage.archives import spool
from pipeline.storage.archives.releases import opened
from tests.storage.test_archives import add
from tests.storage.test_in_place import PACKERS, content_of
from tests.support import SHARED, Project, needs_shared, tone


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def results(project, schema, root):
    """With the digest of each clip's content in the place of its path."""
    name = pipeline.ingest(schema, root, project.out, in_place=True).dataset_id
    table = pipeline.read(name, project.out)
    table["audio_path"] = [sha256(content_of(path)) for path in table["audio_path"]]
    (audit,) = project.json("audit", name)
    for form in ("nemo", "hf"):
        project.run("export", name, "--format", form, "--to", project.home / form)
    nemo = {file.name: list(map(json.loads, file.open())) for file in project.home.glob("nemo/*.jsonl")}
    for row in (row for rows in nemo.values() for row in rows):
        row["audio_filepath"] = sha256(Path(row["audio_filepath"]).read_bytes())
    hf = {file.name: pq.read_table(file).to_pylist() for file in project.home.glob("hf/data/*")}
    return {"table": table.to_json(), "audit": audit, "nemo": nemo, "hf": hf}


@pytest.fixture(scope="module")
def from_a_folder(tmp_path_factory):
    corpus = SHARED / "real/cv22-tw"
    return results(Project(tmp_path_factory.mktemp("folder")), corpus / "schema.yaml", corpus)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(("form", "in_bucket"), [("zip", False), ("gztar", False), ("gztar", True), ("zip", True)])
def test_real_common_voice_in_an_archive(request, project, from_a_folder, form, in_bucket):
    corpus = SHARED / "real/cv22-tw"
    archive = Path(shutil.make_archive(str(project.data / "cv22-tw"), form, corpus))
    root = f"{request.getfixturevalue('bucket').upload(project.data, 'data')}/{archive.name}" if in_bucket else archive
    assert from_a_folder["nemo"]
    assert from_a_folder["hf"]
    assert results(project, corpus / "schema.yaml", root) == from_a_folder


@pytest.fixture
def shuffled(project):
    """A .tar.gz of 12 MB whose clips are stored in neither the order of their rows nor that of their names."""
    rng = random.Random(0)
    clips = {f"{number}.wav": tone(2)[:44] + rng.randbytes(64_000) for number in range(190)}
    rows = "file,text\n" + "".join(f"{name},Clip {name}\n" for name in clips)
    stored = dict(rng.sample(sorted(clips.items()), len(clips)))
    add(project, PACKERS[".tar.gz"]({"m.csv": rows.encode()} | stored), ".tar.gz").ingest(in_place=True)
    return clips


@pytest.mark.parametrize("form", ["nemo", "hf", "webdataset", "kaldi"])
def test_an_export_reads_the_archive_once(project, shuffled, bytes_read, monkeypatch, form):
    bytes_read.clear()
    opened.cache_clear()
    monkeypatch.setattr("pipeline.export.cuts._BATCH_CUTS", 20)
    project.run("export", "set", "--format", form, "--to", project.home / "export")
    assert 0.9 < sum(bytes_read) / project.root.stat().st_size < 1.1


def test_rows_keep_their_audio_where_it_waits_in_several_portions(project, shuffled, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_MEMBERS", 70)
    project.run("export", "set", "--format", "hf", "--to", project.home / "export")
    (file,) = project.home.glob("export/data/*")
    assert [(it["path"], it["bytes"]) for it in pq.read_table(file)["audio"].to_pylist()] == list(shuffled.items())


@pytest.mark.slow
def test_workers_decode_and_a_bucket_keeps_the_index(project, shuffled, bucket):
    data = bucket.upload(project.data, "data")
    places = ["--data", data, "--out", out := data.replace("/data", "/out")]
    project.run("ingest", *places)
    assert project.json("status", *places)[0]["status"] == "published"
    assert project.json("audit", "set", "--decode", *places)[0]["seconds"] == 2 * len(shuffled)
    assert content_of(pipeline.read("set", out)["audio_path"][7], out=out) == shuffled["7.wav"]
