"""Each command, with data and output in a bucket."""

import io
import json
import shutil
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import pipeline
from benchmarks.s3 import BUCKET, boto_client
from pipeline.storage.addresses import read_address
from tests.buckets.conftest import CLIPS
from tests.export.reading import lines
from tests.support import SHARED, needs_shared, speech, tone

pytestmark = pytest.mark.slow


def plain_table(bucket, name):
    return pq.read_table(pa.BufferReader(bucket.get(name)))


def test_an_ingest_publishes_plain_tables_and_leaves_no_local_folder(cloud, bucket, tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    assert cloud.json("ingest")[0]["status"] == "published"
    assert plain_table(bucket, "out/set/test.parquet")["audio_path"].to_pylist() == [f"{cloud.root}/clips/c.wav"]
    assert cloud.json("ingest")[0]["status"] == "unchanged"
    assert list(here.iterdir()) == []


@pytest.mark.parametrize("option", ["--data", "--out", "--root", "--schemas"])
@pytest.mark.parametrize("url", ["gs://bucket/x", "https://host/x"])
def test_another_scheme_is_refused(project, option, url, monkeypatch):
    monkeypatch.chdir(project.schemas)
    assert "not supported" in project.run("ingest", "set", option, url, status=1).stderr
    assert list(project.schemas.iterdir()) == []


def test_versions_can_be_compared_rolled_back_and_pruned(cloud, bucket):
    for text in ("first", "second", "third"):
        cloud.release(text)
        cloud.ingest()
    assert cloud.json("diff", "set")["changed"] == 3
    cloud.run("rollback", "set", 2)
    assert plain_table(bucket, "out/set/test.parquet")["transcription"].to_pylist() == ["second c"]
    assert cloud.json("prune", "--keep", 1)[0]["versions"] == [1]
    assert [(it["version"], it["current"]) for it in cloud.json("history", "set")] == [(2, True), (3, False)]
    assert cloud.texts(version=3) == ["third a", "third b", "third c"]
    assert not bucket.names("out/set/_files/1-")[2:]  # Only its two tables of problems are still in use.


def test_status_follows_the_data_and_the_audit(cloud, bucket):
    assert cloud.json("status")[0]["status"] == "pending"
    cloud.ingest()
    cloud.run("audit")
    assert [(it["status"], round(it["hours"] * 3600, 2)) for it in cloud.json("status")] == [("published", 0.75)] * 2
    bucket.put("data/set/clips/a.wav", tone(2))
    assert cloud.json("status")[0]["hours"] is None
    assert cloud.json("audit")[0]["seconds"] == 3
    bucket.delete("data/set/clips/a.wav")
    assert cloud.json("status")[0]["status"] == "stale"


def test_another_machine_sees_the_last_failure(cloud, bucket, tmp_path, monkeypatch):
    bucket.put("data/set/index.csv", "file,text,split\nx.wav,one,train\n")
    cloud.run("ingest", status=1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))
    assert cloud.json("status")[0]["status"] == "failed"
    assert "x.wav" in cloud.run("problems", "set").stdout
    cloud.release("mended")
    cloud.ingest()
    assert cloud.json("status")[0]["status"] == "published"


def test_an_audit_reads_a_clip_once_and_the_next_reads_none(cloud, proxy):
    cloud.ingest()
    for expected in (["GET"] * 3, []):
        proxy.requests.clear()
        cloud.run("audit", "set")
        assert [it.method for it in proxy.requests if it.target.endswith(".wav")] == expected


def test_of_a_long_recording_only_parts_are_read(cloud, bucket, proxy):
    bucket.put("data/set/clips/a.wav", content := tone(200))
    cloud.ingest()
    assert cloud.json("audit")[0]["seconds"] == 201
    assert sum(it.answer_bytes for it in proxy.requests) < len(content) / 4


def test_an_ingest_costs_few_requests_beside_its_listing(cloud, proxy):
    cloud.run("ingest")
    assert len(proxy.requests) < 50
    assert not [it for it in proxy.requests if it.target.endswith(".wav")]


def test_markers_of_folders_are_no_files(bucket):
    for marker in ("set/", "set/v1.0/", "set/texts/", "set/empty/"):
        boto_client(bucket.endpoint).put_object(Bucket=BUCKET, Key=f"{bucket.prefix}/{marker}", Body=b"")
    for name, content in {"v1.0/a.wav": tone(), "texts/b.wav": tone()}.items():
        bucket.put(f"set/{name}", content)
    schema = {"dataset_id": "set", "root_strategy": "glob", "file_pattern": "**/*"}
    assert list(pipeline.load(schema, f"{bucket.url}/set")["audio_path"]) == [
        f"{bucket.url}/set/texts/b.wav",
        f"{bucket.url}/set/v1.0/a.wav",
    ]


def test_an_index_may_name_its_clips_by_their_addresses(cloud, bucket):
    bucket.put("data/set/index.csv", f"file,text,split\n{cloud.root}/clips/b.wav,one,train\n")
    cloud.ingest()
    assert list(pipeline.read("set", cloud.out)["audio_path"]) == [f"{cloud.root}/clips/b.wav"]


def test_read_puts_the_paths_under_a_bucket_that_the_data_moved_to(project, bucket):
    project.add({"index.csv": "file,text\na.wav,one\n", "a.wav": tone()}, columns=speech()).ingest()
    moved = bucket.upload(project.root, "moved")
    assert list(pipeline.read("set", project.out, root=moved)["audio_path"]) == [f"{moved}/a.wav"]


def test_output_that_would_overwrite_the_source_is_refused(cloud, bucket):
    assert "into the source" in cloud.run("ingest", "--out", f"{bucket.url}/data", status=1).stderr


def test_init_drafts_from_a_bucket(cloud):
    assert yaml.safe_load(cloud.run("init", cloud.root).stdout)["index_file"] == "index.csv"


def test_a_local_export_holds_copies_of_the_clips(cloud, tmp_path):
    cloud.ingest()
    cloud.run("export", "set", "--format", "nemo", "--to", to := tmp_path / "to")
    rows = lines(to / "train.jsonl")
    assert all(row["audio_filepath"].startswith(f"{to}/audio/") for row in rows)
    assert {row["text"]: read_address(row["audio_filepath"]) for row in rows} == {
        "first a": CLIPS["a"],
        "first b": CLIPS["b"],
    }


def test_an_export_to_a_bucket_stands_alone(project, bucket):
    project.add({"index.csv": "file,text\na.wav,one\n", "a.wav": tone()}, columns=speech()).ingest()
    project.run("export", "set", "--format", "nemo", "--to", f"{bucket.url}/to")
    assert bucket.get("to/" + json.loads(bucket.get("to/unsplit.jsonl"))["audio_filepath"]) == tone()


def test_an_export_to_a_bucket_replaces_the_earlier_one(cloud, bucket):
    export = ["export", "set", "--format", "lhotse", "--to", f"{bucket.url}/to"]
    cloud.ingest()
    cloud.run(*export)
    bucket.put("data/set/clips/c.wav", tone(2))
    cloud.run(*export)
    (cloud.project.home / "r.gz").write_bytes(bucket.get("to/recordings_test.jsonl.gz"))
    (source,) = lines(cloud.project.home / "r.gz")[0]["sources"]
    assert source["type"] == "url"
    assert read_address(source["source"]) == tone(2)
    assert len(bucket.names("to/audio/")) == 3
    assert bucket.names("to/.catalog-export/staging") == []


def test_an_export_embeds_clips_from_a_bucket_into_a_bucket(cloud, bucket):
    cloud.ingest()
    cloud.run("export", "set", "--format", "hf", "--to", f"{bucket.url}/to")
    table = plain_table(bucket, "to/data/train-00000-of-00001.parquet")
    assert [audio["bytes"] for audio in table["audio"].to_pylist()] == [CLIPS["a"], CLIPS["b"]]


def test_an_export_refuses_a_prefix_with_other_objects(cloud, bucket):
    cloud.ingest()
    bucket.put("to/notes.txt", "mine")
    cloud.run("export", "set", "--format", "nemo", "--to", f"{bucket.url}/to", status=1)
    assert bucket.names("to/") == ["notes.txt"]


def test_a_refused_export_leaves_nothing_in_the_bucket(cloud, bucket):
    bucket.put("data/set/clips/c.wav", "no audio")
    cloud.ingest()
    cloud.run("export", "set", "--format", "nemo", "--to", f"{bucket.url}/to", status=1)
    assert bucket.names("to/") == []


def test_embedded_audio_goes_into_the_bucket_with_its_table(bucket, tmp_path):
    audio = [{"bytes": content, "path": f"{name}.wav"} for name, content in CLIPS.items()]
    pq.write_table(pa.table({"file": audio, "text": list(CLIPS)}), shard := io.BytesIO())
    bucket.put("set/shard.parquet", shard.getvalue())
    schema = {"dataset_id": "set", "index_file": "shard.parquet", "columns": speech()}
    pipeline.ingest(schema, f"{bucket.url}/set", out := f"{bucket.url}/out")
    shutil.rmtree(tmp_path / "cache")
    assert list(map(read_address, pipeline.read("set", out)["audio_path"])) == list(CLIPS.values())
    assert pipeline.ingest(schema, f"{bucket.url}/set", out).status == "unchanged"
    moved = pipeline.read("set", out, root=f"{bucket.url}/set")
    assert list(map(read_address, moved["audio_path"])) == list(CLIPS.values())


@needs_shared
@pytest.mark.parametrize(
    "sample", ["elan", "kaldi-plain", "kaldi-segments", "librispeech", "stm", "textgrid-words", "webvtt"]
)
@pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")
def test_a_real_sample_is_drafted_and_read_as_from_a_folder(project, bucket, sample):
    folder = (SHARED / "formats" / sample).resolve()
    url = bucket.upload(folder, sample)
    drafted = project.run("init", url).stdout
    assert drafted == project.run("init", folder).stdout
    tables = [pipeline.load(yaml.safe_load(drafted), root).to_csv().replace(str(root), "") for root in (url, folder)]
    assert tables[0] == tables[1]


def test_a_local_archive_is_read_in_place_when_the_output_is_in_a_bucket(project, bucket, tmp_path):
    project.add({"index.csv": "file,text\na.wav,one\n", "a.wav": tone()}, columns=speech())
    archive = shutil.make_archive(str(tmp_path / "set"), "gztar", project.root)
    pipeline.ingest(project.schema, archive, out := f"{bucket.url}/out")
    shutil.rmtree(tmp_path / "cache")
    (path,) = pipeline.read("set", out)["audio_path"]
    assert path.startswith("tar://")
    with pipeline.open(path, out) as file:
        assert file.read() == tone()


def test_a_training_set_over_two_prefixes_is_built_queried_and_audited(cloud, bucket, proxy):
    clips = {f"data/more/{number}.wav": tone(1 + number / 10) for number in range(3)}
    bucket.put_all(clips | {"data/more/index.csv": "file,text\n0.wav,x\n1.wav,y\n2.wav,z\n"})
    cloud.project.add(name="more", index_file="index.csv", columns=speech())
    query = "SELECT * FROM utterances ORDER BY hash(transcription)"
    cloud.project.add(name="both", root_strategy="query", task="ASR", datasets=["set", "more"], query=query)
    cloud.run("ingest")
    assert cloud.json("query", 'SELECT count(*) AS n FROM "both"') == [{"n": 6}]
    proxy.requests.clear()
    assert cloud.json("audit", "both")[0]["seconds"] == pytest.approx(4.8)
    assert not [it for it in proxy.requests if it.method == "HEAD" and it.target.endswith(".wav")]


@pytest.mark.parametrize(
    ("keys", "suffix", "content"),
    [
        ({}, "csv", "text\nwords\n"),
        ({"format": "festival", "columns": {"text": {"source_column": "text"}}}, "data", '( id "words" )\n'),
        ({}, "jsonl", '{"a": "b"}\n'),
    ],
)
def test_many_small_files_are_fetched_together(bucket, proxy, keys, suffix, content):
    bucket.put_all({f"set/{number}.{suffix}": content for number in range(8)})
    awaited, all_asked_for = {f"{number}.{suffix}" for number in (5, 6, 7)}, threading.Barrier(3, timeout=30)

    def hold_until_all_are_asked_for(request):
        if (name := request.target.rpartition("/")[2]) in awaited:
            awaited.discard(name)
            all_asked_for.wait()

    proxy.meddle = hold_until_all_are_asked_for
    assert len(pipeline.load({"dataset_id": "set", "index_files": f"*.{suffix}", **keys}, f"{bucket.url}/set")) == 8
    assert not awaited
    assert not all_asked_for.broken


def test_a_small_index_file_is_fetched_once(bucket, proxy):
    bucket.put_all({f"set/{number}.csv": f"text,votes\nwords,{number}\n" for number in range(100)})
    table = pipeline.load({"dataset_id": "set", "index_files": "*.csv"}, f"{bucket.url}/set")
    assert sorted(table["votes"]) == list(range(100))
    assert len([it for it in proxy.requests if it.target.endswith(".csv")]) < 150
