"""`catalog dev` following a private registry, served by git's own HTTP back end over TLS."""

import base64
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

import pipeline
from tests.orchestration.server import eventually, running
from tests.support import CATALOG, commit, needs_git, write

pytestmark = [needs_git, pytest.mark.slow, pytest.mark.exhaustive, pytest.mark.xdist_group("own servers")]
PASSWORD = "s3cr@t-token"


class GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(self.server.login.encode()).decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="schemas"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROJECT_ROOT": str(self.server.folder)}
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        env = os.environ | request | {"GIT_HTTP_EXPORT_ALL": "1"}
        answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=True)
        length = len(answer.stdout.partition(b"\r\n\r\n")[2])  # It starts with its own headers.
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Length: {length}\r\n".encode() + answer.stdout)

    do_POST = do_GET


@contextmanager
def git_server(folder):
    """Its certificate is `folder/certificate.pem`."""
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files], cwd=folder, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHandler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.folder, server.login = folder, f"robot:{PASSWORD}"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on the PATH")
def test_a_private_registry_is_followed_and_its_password_is_kept_nowhere(project, monkeypatch):
    monkeypatch.delenv("GIT_SSL_CAINFO", raising=False)
    host = project.home / "host"
    schema = "dataset_id: set\nindex_file: m.csv\ncolumns: {{text: {{source_column: {}}}}}\n"
    write(project.home, {"host/schemas/registry/set/schema.yaml": schema.format("a"), "data/set/m.csv": "a,b\nx,y\n"})
    commit(host / "schemas")
    # The user's own git settings, without which the certificate is refused.
    env = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.sslCAInfo",
        "GIT_CONFIG_VALUE_0": f"{host}/certificate.pem",
    }
    with git_server(host) as remote:
        env["CATALOG_SCHEMA_REPO"] = f"https://robot:{quote(PASSWORD)}@127.0.0.1:{remote.server_port}/schemas#:registry"
        with running(project, [*CATALOG, "dev"], **env) as server:
            eventually(project.versions)
            write(host, {"schemas/registry/set/schema.yaml": schema.format("b")})
            head = commit(host / "schemas")
            eventually(lambda: pipeline.read("set", project.out)["text"].tolist() == ["y"])
            assert server.runs({"catalog/schema_commit": head})

            remote.login = "robot:another"
            failed = eventually(lambda: [it for it in server.ticks("schema_commits") if it["status"] == "FAILURE"])
            assert "could not fetch" in str(failed)
            assert "s3cr" not in str([server.runs(), server.ticks("schema_commits")])
    kept = [path for path in project.home.rglob("*") if path.is_file()]
    assert [path for path in kept if b"s3cr" in path.read_bytes()] == []
