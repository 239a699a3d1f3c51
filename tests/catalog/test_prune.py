import os
import shutil
from pathlib import Path

import pipeline
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import open_version
from tests.support import disk_bytes, speech, write


def numbers(project):
    return [it["version"] for it in project.json("history", "set")]


def test_only_prune_deletes_older_audio_and_it_says_how_much(project, release):
    old, middle, new = release("one"), release("two"), release("three")
    assert all(map(os.path.exists, [old, middle, new]))
    announced, before = project.json("status")[0]["prunable_bytes"], disk_bytes(project.out)
    assert project.json("prune", "--keep", 1, "--dry-run")[0]["bytes"] == announced
    assert numbers(project) == [1, 2, 3]
    project.run("prune", "--keep", 2)
    assert list(map(os.path.exists, [old, middle, new])) == [False, True, True]
    project.run("prune", "set", "--keep", 1)
    assert numbers(project) == [3]
    assert announced <= before - disk_bytes(project.out) < announced + 5_000  # And the manifests.
    assert project.ingest().status == "unchanged"


def test_the_current_and_the_newest_version_stay(project, publish):
    for text in "abcd":
        publish((text, "x"), ("same", "y"))
    project.run("rollback", "set", 2)
    project.run("prune", "--keep", 0)
    assert numbers(project) == [2, 4]
    assert pipeline.read("set", project.out)["text"].tolist() == ["b", "same"]
    assert publish(("e", "x"), ("same", "y")).version == 5


def test_audio_that_a_mended_index_links_to_stays(project, release):
    clip = Path(release("helo"))
    project.root = project.data / "set"
    write(project.root, {"m.csv": "file,text\nclips/a.wav,hello\n", "clips": clip.parent})
    project.ingest()
    project.run("prune", "--keep", 1)
    assert numbers(project) == [2]
    assert clip.exists()


def test_audio_that_another_dataset_reads_stays(project, release):
    clip = Path(release("one"))
    pipeline.ingest({"dataset_id": "other", "index_file": "m.csv", "columns": speech()}, clip.parents[1], project.out)
    release("two")
    project.run("prune", "--keep", 1)
    assert clip.exists()


def test_a_version_that_is_being_read_stays(project, release):
    clip = release("one")
    with open_version(Dataset(project.out, "set")) as opened:
        release("two")
        assert "version 1 is being read" in project.run("prune", "--keep", 1).stderr
        assert opened.partitions[0].read()["transcription"].to_pylist() == ["one"]
        assert os.path.exists(clip)
    assert project.json("prune", "--keep", 1)[0]["versions"] == [1]


def test_a_misspelt_id_deletes_nothing(project, publish):
    publish(("one", "a"))
    publish(("two", "a"))
    project.run("prune", "set", "sett", "--keep", 1, status=1)
    assert numbers(project) == [1, 2]


def test_a_copied_output_folder_prunes_its_own_unpacked_audio(project, release):
    first = release("one")
    release("two")
    copy = shutil.copytree(project.out, project.home / "copy")
    project.run("prune", "--keep", 1, "--out", copy)
    assert [index.read_text().split(",")[-1] for index in copy.glob(".unpacked/set/*/set/m.csv")] == ["two\n"]
    assert os.path.isfile(first)


def test_a_prune_names_the_versions_that_a_stopped_one_left(project, publish, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    for text in ("one", "two", "three"):
        publish((text, "train"))
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.catalog.prune._garbage", press_ctrl_c)
        project.run("prune", "--keep", 1, status=130)
    assert project.json("prune", "--keep", 1, "--dry-run")[0]["versions"] == [1, 2]
    assert project.json("prune", "--keep", 1)[0]["versions"] == [1, 2]
