"""Starting and stopping Dagster in each documented way. Every test has a server of its own."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from filelock import FileLock

import pipeline
from benchmarks.s3 import free_port
from tests.orchestration.deployment import documented
from tests.orchestration.server import eventually, running
from tests.support import CATALOG, REPO, commit, needs_git, write

pytestmark = [needs_git, pytest.mark.slow, pytest.mark.exhaustive, pytest.mark.xdist_group("own servers")]
DAGSTER_DEV = [sys.executable, "-m", "dagster", "dev"]


def statuses(server, name):
    """Oldest first."""
    return [run["status"] for run in reversed(server.runs_of(name))]


def stop_during_a_run(project):
    project.add({"m.csv": "text\nold\n"})
    with FileLock(project.out / ".work/set/run.lock"), running(project, [*CATALOG, "dev"], signal.SIGINT) as server:
        eventually(lambda: statuses(server, "set") == ["STARTED"])
        # As when the machine stops: the run has no time to say that it ended.
        server.freeze_run(server.runs_of("set")[0]["id"])
    assert server.process.returncode == 0


def test_a_run_that_was_cut_off_is_tried_again_and_the_schedule_rewrites_only_what_changed(project):
    project.add({"m.csv": "text\nold\n"}, "same").run("ingest")
    same = project.versions("same")
    stop_during_a_run(project)
    with running(project, [*CATALOG, "dev"], CATALOG_CRON="* * * * *") as server:
        first = server.runs_of("set")[-1]
        assert first["status"] == "FAILURE"
        eventually(lambda: server.runs({"dagster/parent_run_id": first["id"], "catalog/dataset": "set"}))
        eventually(project.versions)
        write(project.root, {"m.csv": "text\nnew\n"})
        scheduled = {"dagster/schedule_name": "reingest"}
        eventually(lambda: server.runs(scheduled | {"catalog/dataset": "same", "catalog/outcome": "unchanged"}))
        eventually(lambda: pipeline.read("set", project.out)["text"].tolist() == ["new"])
    assert project.versions("same") == same


def test_a_run_that_was_cut_off_does_not_block_a_queue_of_ones_own(project):
    own = "run_queue: {max_concurrent_runs: 1}\ntelemetry: {enabled: false}\n"
    write(project.out, {".dagster/dagster.yaml": own})
    stop_during_a_run(project)
    with running(project, [*CATALOG, "dev"]) as server:
        assert statuses(server, "set")[0] == "FAILURE"
        assert server.run("set")["status"] == "SUCCESS"
    assert (project.out / ".dagster/dagster.yaml").read_text() == own


def test_ctrl_c_while_dagster_starts_prints_no_traceback(project):
    command, pipe = [*CATALOG, "dev", "--port", str(free_port())], subprocess.PIPE
    with subprocess.Popen(command, env=project.env, stdout=pipe, stderr=pipe, process_group=0) as process:
        assert process.stdout.readline().startswith(b"Starting Dagster")
        eventually(psutil.Process(process.pid).children)
        time.sleep(0.5)  # So that Dagster is amid its imports.
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1] == b""
    assert process.returncode == 0


def test_plain_dagster_dev_in_the_checkout(project):
    project.add({"m.csv": "text\nhello\n"})
    (home := project.home / "dagster").mkdir()
    with running(project, DAGSTER_DEV, cwd=REPO, DAGSTER_HOME=str(home)):
        assert eventually(project.versions)


def test_the_documented_project_gets_its_table_in_the_same_run_and_after_a_commit(project):
    project.add_examples("example-index")
    commit(project.schemas)
    write(project.home, {"project.py": documented("python")})
    (home := project.home / "dagster").mkdir()
    with running(project, [*DAGSTER_DEV, "-f", "project.py"], DAGSTER_HOME=str(home)) as server:
        run = server.run("example-index", "/summary", tags=server.preview_schedule()["example-index"])
        events = server.asset("/summary", "assetMaterializations { runId }")["assetMaterializations"]
        assert {"runId": run["id"]} in events
        summary = server.metadata("/summary")["summary"]
        assert summary == "5 rows of audio_path, transcription, speaker_id, split"
        assert summary in (REPO / "docs/your-project.md").read_text()

        eventually(lambda: len(server.ticks("automation")) > 1)
        with open(project.schemas / "example-index.yaml", "a") as schema:
            schema.write("  clip: {source_column: id}\n")
        commit(project.schemas)
        eventually(lambda: server.metadata("/summary")["summary"] == f"{summary}, clip")
