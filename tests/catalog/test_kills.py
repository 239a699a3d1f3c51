"""SIGKILL just before each call that changes the disk, in a publish, a rollback, a prune and a migration."""

import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pandas as pd
import pyarrow.parquet as pq
import pytest

import pipeline
from tests.support import REPO, columns

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*which is gone")]

# For each line of [n, arguments], forks a `catalog` command that is killed just before its nth such call.
KILLER = """
import json, os, signal, sys, pandas
import pipeline.api, pipeline.catalog.prune
from pipeline.cli import catalog
for line in sys.stdin:
    left, arguments = json.loads(line)
    if not (child := os.fork()):
        def counted(call):
            def wrapper(*args, **options):
                global left
                left -= 1
                if left < 0:
                    os.kill(os.getpid(), signal.SIGKILL)
                return call(*args, **options)
            return wrapper
        for name in ("fsync", "link", "rename", "replace", "unlink", "rmdir"):
            setattr(os, name, counted(getattr(os, name)))
        sys.stdout = open(os.devnull, "w")
        os._exit(catalog.main(arguments, standalone_mode=False) or 0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture
def killed_at_each_step(project):
    """Yields after each kill of the command, which starts every time from the output folder as it was."""
    command = [sys.executable, "-c", KILLER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=project.env) as killer:

        def run(*arguments):
            saved = shutil.copytree(project.out, project.home / "saved")
            for step in count():
                shutil.rmtree(project.out)
                shutil.copytree(saved, project.out)
                print(json.dumps([step, arguments]), file=killer.stdin, flush=True)
                if (status := int(killer.stdout.readline())) == 0:
                    assert step > 5
                    return
                assert status == -signal.SIGKILL
                for path in project.out.glob("*/**/*.parquet"):
                    pq.read_table(path)
                yield step

        yield run


def texts(project, name="set", column="text", **options):
    return pipeline.read(name, project.out, **options)[column].tolist()


def plain_texts(project):
    return pd.read_parquet(project.out / "set")["text"].tolist()


def assert_no_leftovers(project, name="set"):
    manifests = [json.loads(path.read_text()) for path in project.out.glob(f"{name}/_versions/*.json")]
    named = {it[file]["name"] for one in manifests for it in one["partitions"] for file in ("table", "problems")}
    assert {f"_files/{path.name}" for path in project.out.glob(f"{name}/_files/*")} == named
    assert list(project.out.rglob("*.tmp")) == []


def test_publish(project, publish, killed_at_each_step):
    publish(("old", "a"), ("old", "b"))
    project.add({"m.csv": "text,split\nnew,b\nnew,c\n"}, columns=columns("text", "split"))
    seen = set()
    for step in killed_at_each_step("ingest"):
        if step % 2:  # A reader finishes the swap of the plain files, and so does the next run.
            seen.add(tuple(texts(project)))
            assert plain_texts(project) == texts(project)
        project.ingest()
        assert plain_texts(project) == ["new", "new"]
        assert [it["version"] for it in project.json("history", "set")] == [1, 2]
        assert texts(project, version=1) == ["old", "old"]
        assert_no_leftovers(project)
    assert seen == {("old", "old"), ("new", "new")}


def test_rollback(project, publish, killed_at_each_step):
    publish(("old", "a"), ("old", "b"))
    publish(("new", "b"), ("new", "c"))
    seen = set()
    for _ in killed_at_each_step("rollback", "set", "1"):
        seen.add(tuple(texts(project)))
        assert plain_texts(project) == texts(project)
        assert texts(project, version=2) == ["new", "new"]
    assert seen == {("old", "old"), ("new", "new")}


def test_prune(project, release, killed_at_each_step):
    for text in ("1", "2", "3"):
        release(text)
    for _ in killed_at_each_step("prune", "--keep", "1"):
        for version in (it["version"] for it in project.json("history", "set")):
            assert texts(project, column="transcription", version=version) == [str(version)]
            assert os.path.exists(texts(project, column="audio_path", version=version)[0])
        project.run("prune", "--keep", 1)
        assert len(list(project.out.glob(".unpacked/**/*.wav"))) == 1
        assert_no_leftovers(project)


def test_migration(project, killed_at_each_step):
    shutil.copytree(REPO / "tests/stored/v1", project.out)
    project.add({"m.csv": "transcription\nnew\n"}, "stored")
    for _ in killed_at_each_step("ingest", "--force"):
        assert texts(project, "stored", "transcription") in (["one", "null", "three"], ["new"])
        project.run("ingest", "--force")
        assert texts(project, "stored", "transcription", version=1) == ["one", "null", "three"]
        assert texts(project, "stored", "transcription", version=2) == ["new"]
        assert_no_leftovers(project, "stored")
