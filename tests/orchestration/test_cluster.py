"""A cluster on loopback, started as docs/cluster.md says. `.ci/cluster` provides Postgres and Redis.

Under `.ci/s3`, data and output are in a bucket, and the head and the workers share no folder.
"""

import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from urllib.request import urlopen

import dagster as dg
import psutil
import pytest
import yaml
from filelock import FileLock

import pipeline
from benchmarks import corpora
from benchmarks.s3 import free_port
from pipeline.catalog.dataset import Dataset
from pipeline.storage.archives.roots import find_data
from pipeline.support.places import parse_place
from pipeline.support.settings import Settings
from tests.support import REPO, commit, wait_for

pytestmark = pytest.mark.skipif("TEST_POSTGRES_URL" not in os.environ, reason="run it with .ci/cluster")
NAMES = [f"set{n:02}" for n in range(12)]
LAYOUTS = ["common-voice", "index", "pipe", "text-sidecars", "json-sidecars", "exact"]


def kill(service):
    """As when its machine dies."""
    if service.poll() is None:
        parent = psutil.Process(service.pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    service.wait()


@pytest.fixture
def store(project, request):
    """The bucket, or None."""
    if "TEST_S3_ENDPOINT" not in os.environ:
        project.data.mkdir()
        return None
    bucket = request.getfixturevalue("bucket")
    data, out = parse_place(f"{bucket.url}/data"), parse_place(f"{bucket.url}/out")
    project.settings = Settings(project.schemas, data, out, schema_repo=str(project.schemas))
    return bucket


def cache_of(project, machine):
    return str(project.home / "machines" / machine)


@pytest.fixture
def start(project, store, monkeypatch):
    settings = {"POSTGRES_URL": os.environ["TEST_POSTGRES_URL"], "REDIS_URL": os.environ["TEST_REDIS_URL"]}
    settings |= {"RUNS": 2, "CODE_PORT": free_port(), "UI_PORT": free_port(), "CRON": "0 0 29 2 *"}
    env = project.env | {f"CATALOG_{name}": str(value) for name, value in settings.items()}
    env["PATH"] = os.path.dirname(sys.executable) + os.pathsep + env["PATH"]
    for name in ("CATALOG_POSTGRES_URL", "CATALOG_REDIS_URL", "CATALOG_RUNS", "CATALOG_UI_PORT"):
        monkeypatch.setenv(name, env[name].replace("postgresql:", "postgresql+psycopg2:"))
    with ExitStack() as stack:
        log = stack.enter_context(open(project.home / "log", "ab"))
        stack.callback(lambda: print((project.home / "log").read_text()[-20_000:]))

        def run(*arguments):
            own = {"XDG_CACHE_HOME": cache_of(project, arguments[1] if arguments[0] == "worker" else "head")}
            service = subprocess.Popen([REPO / "deploy/service", *arguments], env=env | own, stdout=log, stderr=log)
            stack.callback(kill, service)
            return service

        yield run


def write_schemas(project, store, names, **more):
    for number, name in enumerate(names):
        schema, root = corpora.make(LAYOUTS[number % len(LAYOUTS)], 600, project.home / "corpora" / name, seed=number)
        keys = yaml.safe_load(schema.read_text()) | {"dataset_id": name} | more
        (project.schemas / f"{name}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        if find_data(project.settings.data, name):
            continue
        if store:
            store.upload(root, f"data/{name}")
        else:
            (project.data / name).symlink_to(root)


def assert_equal_to_one_machine(project, names):
    for name in names:
        report = pipeline.ingest(project.schemas / f"{name}.yaml", project.settings.data / name, project.home / "alone")
        assert report.rows == 600
        assert pipeline.read(name, project.settings.out).equals(pipeline.read(name, project.home / "alone"))
    assert {line["status"] for line in project.json("status")} == {"published"}


def test_twelve_datasets_over_two_workers_and_again_with_one_killed(project, store, start, monkeypatch):
    write_schemas(project, store, NAMES)
    commit(project.schemas)
    assert start("init").wait() == 0
    workers = {name: start("worker", name) for name in ("one", "two")}
    for service in ("code", "webserver", "daemon"):
        start(service)
    home = f"{cache_of(project, 'head')}/dataset-catalog/dagster-cluster" if store else project.out / ".dagster-cluster"
    instance = dg.DagsterInstance.from_config(str(home))

    def runs(*statuses, **tags):
        found = instance.get_runs(
            dg.RunsFilter(statuses=[dg.DagsterRunStatus[it] for it in statuses] or None, tags=tags)
        )
        return [run for run in found if "catalog/dataset" in run.tags]

    def worker_of(run):
        task = instance.run_launcher.celery.AsyncResult(run.tags["dagster-celery/task_id"])
        return task.worker.partition("@")[0]

    wait_for(lambda: len(runs("SUCCESS")) == 12, 300)
    assert_equal_to_one_machine(project, NAMES)
    assert Counter(map(worker_of, runs("SUCCESS"))).keys() == {"one", "two"}
    assert urlopen(f"http://127.0.0.1:{os.environ['CATALOG_UI_PORT']}/server_info").status == 200

    # Twelve changed schemas and a new one. A lock keeps the first run under way until its worker is killed.
    locks = set()
    for name in workers:
        monkeypatch.setenv("XDG_CACHE_HOME", cache_of(project, name))
        locks.add(Dataset(project.settings.out, "set00").work / "run.lock")
    monkeypatch.setenv("XDG_CACHE_HOME", cache_of(project, "user"))
    with ExitStack() as held:
        for lock in locks:
            held.enter_context(FileLock(lock))
        write_schemas(project, store, [*NAMES, "set12"], encoding="utf-8-sig")
        this_commit = {"catalog/schema_commit": commit(project.schemas)}
        (doomed,) = wait_for(lambda: runs("STARTED", **{"catalog/dataset": "set00"}), 180)
        kill(workers[worker_of(doomed)])
    wait_for(lambda: len({run.tags["catalog/dataset"] for run in runs("SUCCESS", **this_commit)}) == 13, 400)
    assert instance.get_run_by_id(doomed.run_id).is_failure
    assert runs("SUCCESS", **{"dagster/parent_run_id": doomed.run_id})
    assert_equal_to_one_machine(project, [*NAMES, "set12"])
