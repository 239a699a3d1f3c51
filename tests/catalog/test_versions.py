import json
import os
import random
import shutil

import pandas as pd
import pytest

import pipeline
from tests.support import columns, commit, disk_bytes, needs_git, speech, tone, write


def texts(project, **options):
    return pipeline.read("set", project.out, **options)["text"].tolist()


def plain_texts(project):
    return sorted(pd.read_parquet(project.out / "set")["text"])


def history(project):
    return [(it["version"], it["rows"], it["current"]) for it in project.json("history", "set")]


def test_each_change_is_a_version_that_stays_as_it_was(project, publish):
    publish(("one", "a"))
    publish(("uno", "a"), ("dos", "b"))
    assert history(project) == [(1, 1, False), (2, 2, True)]
    assert texts(project, version=1) == ["one"]
    assert texts(project) == ["uno", "dos"]


def test_the_same_rows_again_make_no_version(project, publish):
    publish(("one", "a"))
    assert publish(("one", "a")).status == "unchanged"
    assert project.ingest(force=True).status == "published"
    assert history(project) == [(1, 1, True)]
    assert project.json("status")[0]["status"] == "published"


def test_an_unchanged_partition_of_a_changed_index_costs_no_space(project, publish):
    rng = random.Random(0)
    large = [(rng.randbytes(20).hex(), "train") for _ in range(40_000)]
    publish(("one", "test"), *large)
    before = disk_bytes(project.out / "set")
    publish(*[("a longer row that moves every block boundary", "test")] * 200, *large)
    assert disk_bytes(project.out / "set") - before < before / 20


def test_an_edit_to_the_roles_is_a_version_that_rewrites_no_rows(project, publish):
    publish(("one", "a"))
    files = project.versions()
    project.add(index_file="m.csv", columns=columns("text", "split"), roles={"text": None}).ingest()
    assert len(history(project)) == 2
    assert project.versions() == files


@needs_git
def test_a_version_records_its_schema_and_commit(project):
    project.add({"m.csv": "text\nx\n"})
    head = commit(project.schemas)
    project.run("ingest")
    manifest = json.loads((project.out / "set/_versions/1.json").read_text())
    assert project.json("history", "set")[0]["schema_commit"] == head
    assert manifest["schema_keys"] == {"dataset_id": "set", "index_file": "m.csv"}


def test_a_rollback_holds_until_the_data_changes(project, publish):
    publish(("one", "a"))
    publish(("two", "b"))
    project.run("rollback", "set", 1)
    assert plain_texts(project) == ["one"]
    os.utime(project.root / "m.csv")
    assert project.json("ingest")[0]["status"] == "unchanged"
    assert history(project) == [(1, 1, True), (2, 1, False)]
    assert "rolled back to version 1" in project.run("status").stdout
    publish(("three", "c"))
    assert history(project) == [(1, 1, False), (2, 1, False), (3, 1, True)]
    assert plain_texts(project) == ["three"]


@pytest.mark.parametrize("arguments", [["rollback", "set", 2], ["ingest", "--force"]])
def test_a_rollback_can_be_undone(project, publish, arguments):
    publish(("one", "a"))
    publish(("two", "a"))
    project.run("rollback", "set", 1)
    project.run(*arguments)
    assert texts(project) == ["two"]


def test_lost_rows_are_counted_from_the_version_rolled_back_to(project, publish):
    publish(*[("good", "a")] * 10)
    publish(("cut", "a"), force=True)
    project.run("rollback", "set", 1)
    with pytest.raises(pipeline.CatalogError, match="from 10 rows to 2"):
        publish(("cut", "a"), ("again", "a"))


@pytest.mark.parametrize("command", ["rollback", "diff"])
def test_a_version_that_is_not_there(project, publish, command):
    publish(("one", "a"))
    assert "there is no version 7" in project.run(command, "set", 7, status=1).stderr
    assert "Did you mean 'set'" in project.run(command, "sett", 1, status=1).stderr


def test_read_follows_the_data_to_its_new_place(project):
    project.add({"m.csv": "file,text\né/a.wav,x\n", "é/a.wav": tone()}, columns=speech()).ingest()
    moved = shutil.move(project.root, project.home / "é elsewhere")
    with pytest.warns(pipeline.DataLoadWarning, match="which is gone"):
        pipeline.read("set", project.out)
    assert pipeline.read("set", project.out, root=moved)["audio_path"].tolist() == [f"{moved}/é/a.wav"]
    with pytest.raises(pipeline.CatalogError, match="found nothing"):
        pipeline.read("set", project.out, root=project.root)


def test_a_copied_output_folder_opens_with_its_history(project, publish):
    publish(("one", "a"))
    publish(("two", "a"))
    project.out = shutil.copytree(project.out, project.home / "copy", copy_function=shutil.copyfile)
    assert texts(project, version=1) == ["one"]
    assert project.ingest().status == "unchanged"


def test_a_disk_without_hard_links(project, publish, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    publish(("one", "a"))
    publish(("two", "a"))
    project.run("rollback", "set", 1)
    assert plain_texts(project) == ["one"]


def test_a_users_own_files_in_the_folder_are_left_alone(project, publish):
    publish(("one", "a"))
    shutil.copy(project.out / "set/a.parquet", project.out / "set/backup.parquet")
    publish(("two", "b"))
    pd.DataFrame({"mine": [1]}).to_parquet(project.out / "set/a.parquet")
    assert "not published by the catalog" in project.run("rollback", "set", 1, status=1).stderr
    assert set(project.versions()) == {"a", "b", "backup"}


def test_a_later_format_is_refused(project, publish):
    publish(("one", "a"))
    manifest = project.out / "set/_versions/1.json"
    write(manifest.parent, {"1.json": json.loads(manifest.read_text()) | {"format_version": 3}})
    assert "Upgrade" in project.refusal()


@pytest.mark.parametrize("content", [b"", b"\0", b"one"])
def test_a_damaged_record_of_a_rollback_is_named(project, publish, content):
    publish(("one", "train"))
    publish(("two", "train"))
    project.run("rollback", "set", 1)
    (record := project.out / "set/_versions/2.rollback").unlink()
    record.write_bytes(content)
    with pytest.raises(pipeline.CatalogError, match=r"2\.rollback.*damaged"):
        pipeline.read("set", project.out)


def test_root_refuses_the_archive_of_another_release(project, release):
    release("one")
    first = shutil.copy(project.root, project.home / "first.tar")
    release("two")
    assert pipeline.read("set", project.out, version=1, root=first)["transcription"].tolist() == ["one"]
    with pytest.raises(pipeline.CatalogError, match="not the release that version 1"):
        pipeline.read("set", project.out, version=1, root=project.root)


def test_root_may_be_the_folder_packed_since(project):
    project.add({"m.csv": "file,text\na.wav,one\n", "a.wav": tone()}, columns=speech()).ingest()
    packed = shutil.make_archive(project.home / "packed", "tar", project.root)
    assert os.path.isfile(pipeline.read("set", project.out, root=packed)["audio_path"][0])
