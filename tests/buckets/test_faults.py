"""Kills, races and a bad network lose nothing, and a bucket that gives no answer is never taken for an empty one."""

import itertools
import random
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from benchmarks.proxy import Spoil
from benchmarks.s3 import ACCESS_KEY, SECRET_KEY, free_port
from pipeline.storage.buckets import connection, listing
from pipeline.support.places import parse_place
from tests.buckets.conftest import CLIPS
from tests.support import CATALOG, serving, wait_for

pytestmark = pytest.mark.slow


def texts_of(release):
    return [f"{release} {name}" for name in CLIPS]


def shown(bucket):
    tables = [pq.read_table(pa.BufferReader(bucket.get(f"out/set/{name}.parquet"))) for name in ("train", "test")]
    return [text for table in tables for text in table["transcription"].to_pylist()]


def once(proxy, is_moment, action):
    """Holds the first request that `is_moment` picks until `action` is done. Its result may spoil the request."""
    first = threading.Lock()

    def meddle(request):
        if is_moment(request) and first.acquire(blocking=False):
            return action()
        return None

    proxy.meddle = meddle


def is_commit(request):
    return request.is_commit


def is_copy(request):
    return "x-amz-copy-source" in request.headers


def publish_elsewhere(cloud, *releases):
    for release in releases:
        cloud.release(release)
        assert cloud.elsewhere("ingest").wait() == 0


def test_the_loser_of_a_race_finds_the_work_done(cloud, bucket, proxy):
    once(proxy, is_commit, lambda: publish_elsewhere(cloud, "first"))
    assert cloud.ingest().status == "unchanged"
    assert cloud.texts() == texts_of("first")
    assert len(bucket.names("out/set/_files/")) == 4
    assert cloud.json("status")[0]["status"] == "published"


def test_another_machine_leaves_the_files_that_are_about_to_be_committed(cloud, proxy):
    cloud.ingest()
    cloud.release("second")
    statuses = []
    once(proxy, is_commit, lambda: statuses.append(cloud.elsewhere("prune", "--keep", "1").wait()))
    assert cloud.ingest().version == 2
    assert statuses == [0]
    assert cloud.texts() == texts_of("second")


def test_a_slow_machine_cannot_commit_a_number_that_was_pruned(cloud, proxy):
    def overtake():
        publish_elsewhere(cloud, "second", "third")
        cloud.elsewhere("prune", "--keep", "1").wait()

    once(proxy, is_commit, overtake)
    report = cloud.ingest()
    assert (report.status, report.version) == ("unchanged", 2)
    assert [it["version"] for it in cloud.json("history", "set")] == [2]
    assert cloud.texts() == texts_of("third")


def test_a_slow_machine_does_not_leave_its_older_version_showing(cloud, bucket, proxy):
    once(proxy, is_copy, lambda: publish_elsewhere(cloud, "second"))
    cloud.ingest()
    assert shown(bucket) == texts_of("second")


def test_prune_spares_a_version_that_another_machine_has_just_rolled_back_to(cloud, proxy):
    cloud.ingest()
    cloud.release("second")
    cloud.ingest()

    def roll_back():
        cloud.elsewhere("rollback", "set", "1").wait()

    once(proxy, lambda request: request.target.endswith(".pruned"), roll_back)
    assert cloud.json("prune", "--keep", 1)[0]["versions"] == []
    assert cloud.texts() == texts_of("first")


def test_a_kill_at_any_write_leaves_a_whole_version(cloud, bucket, proxy):
    cloud.ingest()
    for fatal in itertools.count():
        before = cloud.texts()
        cloud.release(release := f"release {fatal}")
        writes = itertools.count()
        run = cloud.elsewhere("ingest", AWS_ENDPOINT_URL=proxy.endpoint)
        once(proxy, lambda it, writes=writes, fatal=fatal: it.method == "PUT" and next(writes) == fatal, run.kill)
        if run.wait() == 0:
            break
        assert cloud.texts() in (before, texts_of(release))
        cloud.ingest()
        assert shown(bucket) == texts_of(release)
    assert fatal > 5


@pytest.mark.parametrize("spoil", [Spoil.DROP_REQUEST, Spoil.DROP_ANSWER, Spoil.UNAVAILABLE])
def test_a_commit_that_meets_a_fault_is_made_once(cloud, proxy, spoil):
    once(proxy, is_commit, lambda: spoil)
    report = cloud.ingest()
    assert (report.status, report.version) == ("published", 1)


def test_a_bad_network_changes_no_result(cloud, bucket, proxy):
    draw = random.Random(0)
    faults = [Spoil.UNAVAILABLE, Spoil.DROP_REQUEST, Spoil.DROP_ANSWER, Spoil.CUT_ANSWER]
    proxy.meddle = lambda request: draw.choice(faults) if draw.random() < 0.2 else None
    cloud.run("ingest")
    (audit,) = cloud.json("audit", "--decode")
    cloud.run("export", "set", "--format", "nemo", "--to", f"{bucket.url}/to")
    assert shown(bucket) == texts_of("first")
    assert (audit["seconds"], audit["bad_audio"]) == (1.5, 0)
    assert {bucket.get(f"to/audio/{name}") for name in bucket.names("to/audio/")} == set(CLIPS.values())


def test_a_listing_that_breaks_off_gives_each_object_once(bucket, proxy):
    names = sorted(f"{number:04}.wav" for number in range(1_010))
    bucket.put_all(dict.fromkeys(names, b"x"))
    once(proxy, lambda it: "continuation-token" in it.target, lambda: Spoil.CUT_ANSWER)
    assert [name for name, _ in listing.objects_below(parse_place(bucket.url))] == names
    assert "start-after" in proxy.requests[-1].target


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(connection._RETRIES, "max_retries", 0)


def test_a_clip_that_cannot_be_fetched_fails_the_audit_and_is_no_finding(cloud, proxy, impatient):
    cloud.ingest()
    proxy.meddle = lambda request: Spoil.UNAVAILABLE if request.target.endswith("b.wav") else None
    assert "b.wav: the server answered" in cloud.run("audit", status=1).stderr
    assert cloud.json("status")[0]["hours"] is None


@pytest.mark.parametrize("command", [["status"], ["ingest"], ["audit"], ["prune", "--keep", "1"], ["history", "set"]])
@pytest.mark.parametrize(
    ("fault", "words"), [("denied", "access is denied"), ("missing", "does not exist"), ("down", "cannot be reached")]
)
def test_a_bucket_that_gives_no_answer_is_an_error(cloud, proxy, impatient, command, fault, words):
    variables = {}
    if fault == "denied":
        proxy.meddle = lambda request: Spoil.DENIED
    elif fault == "missing":
        variables = {"CATALOG_DATA": "s3://no-such-bucket/data", "CATALOG_OUT": "s3://no-such-bucket/out"}
    else:
        variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    output = cloud.run(*command, status=1, **variables).output
    assert words in output
    assert ACCESS_KEY not in output


def test_no_stored_object_holds_a_key(cloud, bucket):
    cloud.ingest()
    cloud.run("audit")
    stored = b"".join(bucket.get(f"out/{name}") for name in bucket.names("out/"))
    assert ACCESS_KEY.encode() not in stored
    assert SECRET_KEY.encode() not in stored


def test_a_reader_who_may_not_write_can_read(cloud, bucket, proxy):
    cloud.ingest()
    bucket.delete("out/set/test.parquet")
    proxy.meddle = lambda request: None if request.method in ("GET", "HEAD") else Spoil.DENIED
    assert cloud.texts() == texts_of("first")


def test_a_server_that_ignores_conditional_create_is_refused(cloud, bucket, proxy):
    def forget_earlier_writes(request):
        """The signature covers the header, so it cannot simply be dropped."""
        if "if-none-match" in request.headers:
            bucket.delete(request.target.partition(f"{bucket.prefix}/")[2])

    proxy.meddle = forget_earlier_writes
    with pytest.raises(pipeline.CatalogError, match="ignores conditional writes"):
        cloud.ingest()
    assert bucket.names("out/set/") == []


def test_without_credentials_the_machine_is_asked_once(cloud, monkeypatch):
    asked = []

    class NoRole(BaseHTTPRequestHandler):
        def do_PUT(self):
            asked.append(self.path)
            self.send_error(500)

    with serving(NoRole) as address:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        monkeypatch.setenv("AWS_METADATA_ENDPOINT", address)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        with pytest.raises(pipeline.CatalogError, match=r"no credentials\. Set AWS_ACCESS_KEY_ID"):
            pipeline.read("set", cloud.out)
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("keys", "suffix", "content"),
    [
        ({"index_files": "*.csv"}, "csv", "text\nwords\n"),
        ({"index_files": "*.txt", "format": "lines"}, "txt", "words\n"),
        ({"index_files": "*.txt", "format": "kaldi"}, "txt", "id words\n"),
    ],
)
def test_one_file_of_many_that_cannot_be_fetched_fails_the_run(bucket, proxy, impatient, keys, suffix, content):
    bucket.put_all({f"set/{name}.{suffix}": content for name in "abcde"})
    proxy.meddle = lambda request: Spoil.UNAVAILABLE if request.target.endswith(f"/c.{suffix}") else None
    with pytest.raises(pipeline.CatalogError, match="the server answered"):
        pipeline.ingest({"dataset_id": "set", **keys}, f"{bucket.url}/set", f"{bucket.url}/out")
    assert bucket.names("out/set/") == []


def test_another_ctrl_c_ends_a_command_that_waits_for_a_silent_bucket(cloud, proxy):
    asked, ended = threading.Event(), threading.Event()

    def keep_silent(request):
        asked.set()
        ended.wait(60)

    def has_ended_after_ctrl_c():
        ingest.send_signal(signal.SIGINT)
        return ingest.poll() is not None

    proxy.meddle = keep_silent
    with subprocess.Popen([*CATALOG, "ingest"], env=cloud.project.env, stderr=subprocess.PIPE, text=True) as ingest:
        try:
            assert asked.wait(60)
            wait_for(has_ended_after_ctrl_c, 30)
        finally:
            ended.set()
        assert ingest.stderr.read() == "Stopped.\n"
    assert ingest.returncode == -signal.SIGINT
    cloud.run("ingest")
    assert cloud.texts() == ["first a", "first b", "first c"]
