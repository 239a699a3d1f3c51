"""`catalog fetch` against a stand-in for the service, on loopback."""

import hashlib
import json
import logging
import os
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from benchmarks.s3 import free_port
from tests.support import REPO, serving, write

KEY, SIGNATURE = "key-0123456789", "signature-9876543210"
ID = "example-splits"


@pytest.fixture
def archive(project):
    return Path(shutil.make_archive(str(project.home / "packed"), "gztar", REPO / "data" / ID)).read_bytes()


@pytest.fixture(autouse=True)
def service(archive, monkeypatch):
    starts_asked = []

    class Service(BaseHTTPRequestHandler):
        status, file_status, filename, content, cut = 200, 200, "Corpus v2.tar.gz", archive, 0
        checksum = hashlib.sha256(archive).hexdigest()
        ranges, file_host = "honoured", None
        starts = starts_asked

        def answer(self, status, body, cut=0, **headers):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content_Length": len(body)}).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body[: len(body) - cut])

        def do_GET(self):
            if not self.path.startswith("/file"):
                return self.answer(200, {"id": ID, "filename": self.filename, "name": "Harbour talk"})
            assert "Authorization" not in self.headers
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.starts.append(start)
            if not start or self.ranges == "ignored":
                return self.answer(self.file_status, self.content, self.cut, Content_Encoding="gzip")
            if self.ranges == "refused" or start >= len(self.content):
                return self.answer(416, b"")
            return self.answer(
                206, self.content[start:], Content_Range=f"bytes {start}-{len(archive) - 1}/{len(archive)}"
            )

        def do_POST(self):
            assert self.headers["Authorization"] == f"Bearer {KEY}"
            signed = f"{self.file_host or address}/file?signature={SIGNATURE}"
            offer = {"downloadUrl": signed, "sizeBytes": str(len(archive)), "checksum": self.checksum}
            self.answer(self.status, offer | {"error": f"for {KEY} at {signed}"})

        def log_message(self, *arguments):
            pass

    with serving(Service) as address:
        monkeypatch.setenv("MDC_API_URL", address)
        monkeypatch.setenv("MDC_API_KEY", KEY)
        yield Service


@pytest.fixture
def fetch(project, caplog):
    """Runs the command, and checks that no secret is printed or logged."""
    caplog.set_level(logging.DEBUG)

    def run(*arguments, **options):
        said = project.run("fetch", *(arguments or [ID]), **options).output
        assert KEY not in said + caplog.text
        assert SIGNATURE not in said + caplog.text
        return said

    return run


def saved(project):
    return (project.data / f"{ID}.tar.gz").read_bytes()


def test_the_name_that_the_service_gives_is_published(project, fetch):
    named = (REPO / "schemas/example-splits.yaml").read_text()
    (project.schemas / "nameless.yaml").write_text(named.replace("name: Clips in three splits\n", ""))
    fetch()
    project.run("ingest")
    assert json.loads((project.out / ID / "_description.json").read_text())["name"] == "Harbour talk"


def test_a_slug_is_saved_under_the_id_that_its_schema_has(project, fetch):
    shutil.copy(REPO / f"schemas/{ID}.yaml", project.schemas)
    assert f"catalog ingest {ID}" in fetch("a-slug")
    assert project.json("ingest")[0]["rows"] == 4
    assert "there already" in fetch("a-slug")
    assert "there already" in fetch(ID, MDC_API_KEY="")


@pytest.mark.parametrize(("ranges", "requests"), [("honoured", 2), ("ignored", 2), ("refused", 3)])
def test_a_broken_download_is_no_data_and_the_next_completes_it(project, service, fetch, archive, ranges, requests):
    service.cut, service.ranges = 100, ranges
    assert "resume" in fetch(status=1)
    assert os.listdir(project.data) == [".downloads"]
    service.cut = 0
    fetch()
    assert saved(project) == archive
    assert service.starts == [0, len(archive) - 100, 0][:requests]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda whole: whole[:100], "ended at 100 of"),
        (lambda whole: whole + b"x", "larger than"),
        (lambda whole: b"x" + whole[1:], "SHA-256"),
    ],
)
def test_a_wrong_download_leaves_the_earlier_archive(project, service, fetch, archive, spoil, words):
    fetch()
    service.content = spoil(archive)
    assert words in fetch(ID, "--force", status=1)
    assert saved(project) == archive


@pytest.mark.parametrize(
    ("spoil", "requests"),
    [(bytes, 0), (lambda whole: whole * 2, 1), (lambda whole: whole[::-1], 1), (lambda whole: b"wrong start", 2)],
    ids=["complete", "too long", "complete but wrong", "short and wrong"],
)
def test_any_leftover_part_ends_in_the_right_archive(project, service, fetch, archive, spoil, requests):
    leftovers = {f"{service.filename}.part": spoil(archive), f"{service.filename}.checksum": service.checksum}
    write(project.data / ".downloads" / ID, leftovers)
    fetch()
    assert saved(project) == archive
    assert len(service.starts) == requests


def test_without_a_checksum_nothing_is_resumed_and_the_user_is_told(project, service, fetch, archive):
    service.checksum = None
    write(project.data / ".downloads" / ID, {f"{service.filename}.part": b"another release"})
    assert "only its size was checked" in fetch()
    assert saved(project) == archive


@pytest.mark.parametrize(
    ("status", "words"),
    list(
        {
            401: "key",
            402: "paid",
            403: "terms",
            404: "no such",
            410: "removed",
            429: "rate limit",
            500: "failed",
        }.items()
    ),
)
def test_each_refusal_has_a_plain_message(service, fetch, status, words):
    service.status = status
    assert words in fetch(status=1)


def test_a_failing_file_server_is_reported_without_its_address(service, fetch):
    service.file_status = 403
    assert "new address" in fetch(status=1)
    service.file_host = f"http://127.0.0.1:{free_port()}"
    assert "broke off" in fetch(status=1)


def test_a_missing_or_garbled_key(fetch):
    assert "no API key" in fetch(status=1, MDC_API_KEY="")
    assert "characters" in fetch(status=1, MDC_API_KEY=f"{KEY}\nmore")


def test_a_file_name_that_escapes(service, fetch):
    service.filename = "../../evil.zip"
    assert "expected the name of an archive" in fetch(status=1)
