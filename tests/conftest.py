import os
import signal

import pytest

from benchmarks.proxy import Proxy
from benchmarks.s3 import Bucket, running_server
from tests.support import Project


@pytest.fixture(autouse=True, scope="session")
def _hearing_ctrl_c():
    """A background shell starts the tests with the signal ignored, which the commands that they start would inherit."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("CATALOG_", "MDC_", "DAGSTER_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve())


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    pytest.importorskip("moto")
    with running_server(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def bucket(s3_endpoint, monkeypatch, _own_environment):
    """An empty prefix of its own, with the `AWS_*` variables set to reach it."""
    made = Bucket(s3_endpoint)
    for name, value in made.variables.items():
        monkeypatch.setenv(name, value)
    return made


@pytest.fixture
def proxy(bucket, monkeypatch):
    """The product reaches the bucket through it."""
    with Proxy(bucket.endpoint) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.endpoint)
        yield running
