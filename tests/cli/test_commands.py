import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from benchmarks.s3 import free_port
from tests.support import CATALOG, columns, speech, write


def statuses(project):
    return {(line["dataset_id"], line["partition"]): line["status"] for line in project.json("status")}


def test_the_examples_ingest_with_one_missing_clip(project):
    reports = project.add_examples().json("ingest")
    assert {report["status"] for report in reports} == {"published"}
    assert len(reports) == 6
    assert {it["dataset_id"]: it["problems"] for it in reports if it["unresolved_paths"]} == {
        "example-index": {"unresolved_path": 1}
    }
    assert "unchanged" in project.run("ingest", "example-index").stdout
    assert "metadata.tsv:5" in project.run("problems", "example-index").stdout


def test_one_failure_stops_no_other_and_no_data_fails_only_by_name(project):
    project.add({"m.csv": "a\n"}, "empty").add({"m.csv": "a\nx\n"}, "good").add(name="absent", index_file="m.csv")
    assert [report["status"] for report in project.json("ingest", status=1)] == ["no_data", "failed", "published"]
    assert "no data" in project.run("ingest", "absent", status=1).stderr
    assert "Did you mean 'good'" in project.run("ingest", "god", status=1).stderr
    (project.schemas / "empty.yaml").unlink()
    assert project.run("ingest").stderr == ""


@pytest.mark.parametrize("arguments", [["--root", "x"], ["a", "--schema", "x"], ["--max-unresolved", "50"]])
def test_a_wrong_call_exits_with_2(project, arguments):
    assert "Error" in project.run("ingest", *arguments, status=2).stderr


def test_dev_refuses_a_wrong_schedule_and_a_busy_port(project):
    assert "five cron fields" in project.run("dev", "--port", free_port(), status=1, CATALOG_CRON="daily").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in project.run("dev", "--port", taken.getsockname()[1], status=1).stderr


def test_validate(project):
    project.add(index_file="m.csv", colums={})
    assert "Did you mean 'columns'" in project.run("validate").stderr
    assert [
        entry["valid"] for entry in project.json("validate", project.schema, project.home / "gone.yaml", status=1)
    ] == [False, True]


def test_status_follows_a_datasets_life(project):
    project.add(root_strategy="multi_split", splits=["a", "b"])
    assert statuses(project) == {("set", None): "no_data"}
    write(project.root, {"a.tsv": "t\nx\n", "b.tsv": "t\nx\n"})
    assert statuses(project) == {("set", None): "pending"}
    project.run("ingest")
    write(project.root, {"b.tsv": "t\ny\n"})
    assert statuses(project) == {("set", "a"): "published", ("set", "b"): "stale"}
    project.schema.write_text("dataset_id: set\nsplits: [")
    assert set(statuses(project).values()) == {"invalid"}
    project.schema.unlink()
    assert set(statuses(project).values()) == {"orphaned"}
    assert "orphaned" in project.run("status").stdout


def test_problems_say_where_the_files_are(project):
    project.add({"m.csv": "file,text\na.wav,x\nb.wav,y\n", "a.wav": "", "extra/B.flac": ""}, columns=speech()).ingest()
    assert "Files of that name exist: 'extra/B.flac'" in project.run("problems", "set").stdout


def on_a_terminal(project, *arguments):
    """All that the command shows there."""
    ours, theirs = pty.openpty()
    shown, env = b"", project.env | {"TERM": "xterm"}
    with subprocess.Popen([*CATALOG, *arguments], env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with an error.
            while more := terminal.read(1 << 16):
                shown += more
    assert process.returncode == 0
    return shown


def test_hostile_text_stays_text_on_a_terminal(project):
    hostile = "[bold]\x1b]0;title\x07\u202e[/x]"
    project.add({"m.csv": f"n\n1\n{hostile}\n"}, columns=columns(n="int"))
    shown = on_a_terminal(project, "ingest") + on_a_terminal(project, "problems", "set")
    assert rb"[bold]\x1b]0;title\x07\u202e[/x]" in shown
    assert b"\x1b]" not in shown
    assert b"\x1b[?25l" in shown  # The progress line hides the cursor.


def test_the_package_imports_no_dagster_and_the_command_no_arrow():
    script = (
        "import sys, pipeline.cli; assert 'pyarrow' not in sys.modules; "
        "pipeline.load; assert callable(pipeline.ingest); assert not {'dagster', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
