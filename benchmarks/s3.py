"""An S3 server on loopback: the one that `TEST_S3_ENDPOINT` names, as `.ci/s3` starts it, or else moto."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit
from uuid import uuid4

BUCKET = "corpora"
ACCESS_KEY, SECRET_KEY = "AKIATESTACCESSKEY", "test-secret-key-0123456789"


@contextmanager
def running_server(folder):
    if endpoint := os.environ.get("TEST_S3_ENDPOINT"):
        assert urlsplit(endpoint).hostname == "127.0.0.1"
        _make_bucket(endpoint)
        yield endpoint
        return
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            _wait_for(port)
            _make_bucket(endpoint := f"http://127.0.0.1:{port}")
            yield endpoint
        finally:
            server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_for(port):
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("the S3 server did not start")


def boto_client(endpoint):
    import boto3

    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
    return boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)


def _make_bucket(endpoint):
    client = boto_client(endpoint)
    with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
        client.create_bucket(Bucket=BUCKET)


class Bucket:
    """Names are below a prefix of its own."""

    def __init__(self, endpoint):
        from obstore.store import S3Store

        self.endpoint, self.prefix = endpoint, uuid4().hex[:12]
        self.url = f"s3://{BUCKET}/{self.prefix}"
        self.variables = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
        }
        config = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY, "region": "us-east-1"}
        options = {"allow_http": True}
        self._store = S3Store(BUCKET, prefix=self.prefix, endpoint=endpoint, config=config, client_options=options)

    def put(self, name, content):
        """Gives the object's address."""
        self._store.put(name, content.encode() if isinstance(content, str) else content)
        return f"{self.url}/{name}"

    def put_all(self, contents):
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self.put, contents, contents.values()))

    def upload(self, folder, name):
        files = [file for file in folder.rglob("*") if file.is_file()]
        self.put_all({f"{name}/{file.relative_to(folder)}": file.read_bytes() for file in files})
        return f"{self.url}/{name}"

    def get(self, name):
        return bytes(self._store.get(name).bytes())

    def delete(self, name):
        self._store.delete(name)

    def names(self, folder=""):
        paths = (meta["path"] for meta in self._store.list().collect())
        return sorted(path.removeprefix(folder) for path in paths if path.startswith(folder))
