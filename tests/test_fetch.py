"""`catalog fetch` through the real download package, against a local stand-in for the service."""

import json
import os
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support import REPO, serving

KEY = "key-0123456789"


@pytest.fixture
def service(project, monkeypatch):
    archive = Path(
        shutil.make_archive(str(project.home / "packed"), "gztar", REPO / "data/example-splits")
    ).read_bytes()

    class Service(BaseHTTPRequestHandler):
        status, filename, cut = 200, "Corpus v2.tar.gz", 0

        def answer(self, status, body, cut=0):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) - cut])

        def do_GET(self):
            if self.path == "/file":
                self.answer(200, archive[int(self.headers.get("Range", "bytes=0-")[6:-1]) :], self.cut)
            else:
                self.answer(200, {"id": "example-splits", "filename": self.filename})

        def do_POST(self):
            assert self.headers["Authorization"] == f"Bearer {KEY}"
            self.answer(
                self.status,
                {"downloadUrl": f"{address}/file", "sizeBytes": len(archive), "checksum": "c", "error": f"for {KEY}"},
            )

    with serving(Service) as address:
        monkeypatch.setenv("MDC_API_URL", address)
        monkeypatch.setenv("MDC_API_KEY", KEY)
        yield Service


def test_a_broken_download_is_never_taken_for_data_and_the_next_completes_it(project, service):
    shutil.copy(REPO / "schemas/example-splits.yaml", project.schemas)
    service.cut = 100
    assert "resume" in project.run("fetch", "example-splits", status=1).stderr
    assert os.listdir(project.data) == [".downloads"]
    service.cut = 0
    project.run("fetch", "example-splits")
    assert project.json("ingest")[0]["rows"] == 4
    assert "there already" in project.run("fetch", "example-splits").stdout


@pytest.mark.parametrize(
    ("status", "words"), [(401, "key"), (403, "terms"), (404, "no such dataset"), (429, "rate limit"), (500, "failed")]
)
def test_each_refusal_has_a_plain_message_without_the_key(project, service, status, words):
    service.status = status
    said = project.run("fetch", "example-splits", status=1).output
    assert words in said and KEY not in said


def test_a_missing_key_and_a_file_name_that_escapes(project, service):
    assert "no API key" in project.run("fetch", "example-splits", status=1, MDC_API_KEY="").stderr
    service.filename = "../../evil.zip"
    assert "expected the name of an archive" in project.run("fetch", "example-splits", status=1).stderr
