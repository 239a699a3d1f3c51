"""What is asked of git, on real repositories."""

import socket

import pytest

import pipeline
from pipeline.support import git as ours
from tests.support import commit, git, needs_git, write

pytestmark = needs_git


def test_there_is_no_head_outside_a_repository_or_before_a_commit(tmp_path):
    assert ours.head(tmp_path) is None
    git(tmp_path, "init")
    assert ours.head(tmp_path) is None


def test_another_users_checkout_gets_gits_own_reason_and_stops_no_ingest(project, monkeypatch):
    project.add({"m.csv": "text\nx\n"})
    commit(project.schemas)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.home / "no-config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(pipeline.CatalogError, match=r"safe\.directory"):
        ours.head(project.schemas)
    assert project.json("ingest")[0]["status"] == "published"


def test_a_file_in_a_submodule_has_the_submodules_commit(tmp_path):
    write(tmp_path, {"own.yaml": "a", "inner/shared.yaml": "b", "inner/edited.yaml": "c"})
    inner = commit(tmp_path / "inner")
    outer = commit(tmp_path)
    write(tmp_path, {"inner/edited.yaml": "d"})
    assert ours.commits(tmp_path) == {tmp_path / "own.yaml": outer, tmp_path / "inner/shared.yaml": inner}


def test_the_users_own_git_settings_reach_the_fetch(tmp_path, monkeypatch):
    write(tmp_path, {"mirror/a.yaml": "a"})
    commit(tmp_path / "mirror")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/mirror.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", f"file://{tmp_path}/elsewhere")
    remote = ours.Remote(f"file://{tmp_path}/elsewhere", tmp_path / "clones")
    remote.sync()
    assert (remote.folder / "a.yaml").read_text() == "a"


@pytest.mark.parametrize("password", ["left/right", "left#right", "left?right"])
def test_a_password_that_is_not_escaped_is_refused_and_not_shown(tmp_path, password):
    remote = ours.Remote(f"http://127.0.0.1:{password}@127.0.0.1/schemas", tmp_path)
    with pytest.raises(pipeline.CatalogError, match="%2F") as refusal:
        remote.sync()
    assert "left" not in str(refusal.value)


def test_a_password_that_starts_like_a_port_is_not_shown(tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        remote = ours.Remote(f"http://127.0.0.1:{refusing.getsockname()[1]}/secret@127.0.0.1/schemas", tmp_path)
        with pytest.raises(pipeline.CatalogError, match="%2F") as refusal:
            remote.sync()
    assert "secret" not in str(refusal.value)
