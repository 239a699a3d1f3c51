"""Ctrl-C, at a terminal and in a Python program."""

import io
import os
import pty
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

import pipeline
from pipeline.export import cutter
from pipeline.ingestion import streaming
from pipeline.storage.names import Names
from tests.support import CATALOG, columns, speech, tone

ENDLESS = "SELECT i FROM range(1000000000000) t(i) WHERE i < {first_rows} OR hash(i) = 1"


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def press_ctrl_c_without_waking_the_main_thread():
    time.sleep(0.2)
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("first_rows", [0, 100_000])
def test_a_query_shows_progress_and_dies_of_the_signal(project, first_rows):
    ours, theirs = pty.openpty()
    command = [*CATALOG, "query", ENDLESS.format(first_rows=first_rows), "--limit", "0"]
    with subprocess.Popen(command, env=project.env | {"TERM": "xterm"}, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        try:
            while shown.count(b"running the query") < 6:
                shown += os.read(ours, 1 << 16)
            process.send_signal(signal.SIGINT)
            process.wait(20)
        finally:
            process.kill()
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(1 << 16):
            shown += more
    assert process.returncode == -signal.SIGINT
    assert b"Traceback" not in shown
    assert shown.rstrip().endswith(b"Stopped.")


@pytest.mark.parametrize("signal_arrives", [press_ctrl_c, press_ctrl_c_without_waking_the_main_thread])
def test_an_ingest_does_not_wait_for_its_threads_to_finish_their_work(project, monkeypatch, signal_arrives):
    project.add({"m.csv": "text\none\n"}, columns=columns("text"))
    finished = []

    def search_for_long(source, *how):
        signal_arrives()
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            list(Names(["a.wav"]))
        finished.append(source)
        yield from ()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(streaming, "map_source", search_for_long)
        project.ingest()
    assert not finished
    assert not (project.out / ".work/set/staging").exists()
    assert project.rows() == [["one"]]


def test_ctrl_c_that_the_decoder_swallows_exports_nothing(project, monkeypatch):
    project.add({"m.csv": "file,text\na.wav,one\nb.wav,two\n", "a.wav": tone(3), "b.wav": tone(2)}, columns=speech())
    project.ingest()
    to = project.home / "export"

    class Interrupted(io.FileIO):
        def readinto(self, buffer):
            if self.name.endswith("a.wav") and len(buffer) > 10_000:
                signal.raise_signal(signal.SIGINT)
            return super().readinto(buffer)

    monkeypatch.setattr(cutter, "open_address", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        pipeline.export_dataset("set", "nemo", to, project.out, audio="flac")
    assert not to.exists()


def test_ctrl_c_that_becomes_an_error_is_no_failure_and_ends_the_whole_ingest(project, monkeypatch):
    for name in ("first", "second"):
        project.add({"m.csv": "text\none\n"}, name, columns=columns("text"))
    begun = []

    def misreport(request, staging):
        begun.append(request.dataset.id)
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise pipeline.CatalogError("worker", "it ended")

    monkeypatch.setattr("pipeline.derive.dispatch.make_candidate", misreport)
    assert project.run("ingest", status=130).output.strip() == "Stopped."
    assert begun == ["first"]
    assert "failed" not in project.run("status").output
