import fcntl
import importlib
import os

import pytest

from pipeline import CatalogError
from pipeline.storage.contents import read_contents
from pipeline.support import workers


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 3)


def texts(folder, names):
    results = workers.on_all_cores(read_contents, names, f"{folder}/", "utf-8", False, worth=1)
    return [text.decode() for _, text, _ in results]


def test_results_come_in_order_for_a_user_who_may_not_enlarge_a_pipe(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(fcntl, "fcntl", refuse)
    names = list("abcdefg")
    for name in names:
        (tmp_path / name).write_text(name)
    assert texts(tmp_path, names) == names


def test_a_text_is_whole_although_the_disk_gives_a_little_at_a_time(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("The whole transcript.")
    monkeypatch.setattr(workers, "cores", lambda: 1)
    monkeypatch.setattr(os, "read", lambda descriptor, size, read=os.read: read(descriptor, min(size, 4)))
    assert texts(tmp_path, ["a.txt"]) == ["The whole transcript."]


def test_a_worker_that_dies_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_WORKER", "raise SystemExit(3)")
    with pytest.raises(CatalogError, match="ended with status 3"):
        texts(tmp_path, [f"{number}.txt" for number in range(50_000)])


def test_a_worker_that_ends_early_is_not_taken_to_have_finished(tmp_path, monkeypatch):
    (tmp_path / "quitter.py").write_text("import os\ndef work():\n    yield 'a' * 100_000\n    os._exit(0)\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CatalogError, match="worker process"):
        list(workers.in_a_worker(importlib.import_module("quitter").work, is_worth_it=True))
