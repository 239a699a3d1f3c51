import json
import os
import shutil

import pytest

import pipeline
from pipeline import CatalogError
from pipeline.export.request import FORMATS
from tests.audio.recordings import encode, pitch, sweep
from tests.export.reading import contents, heard
from tests.support import columns, speech, tone, write

INDEX = "file,text,split\na.webm,one,train\nb.webm,two,test\nc.wav,three,dev\n"


def webm(hertz):
    return encode("webm", sweep(0.5, hertz=hertz))


@pytest.fixture
def export(project, to):
    files = {"m.csv": INDEX, "a.webm": webm(300), "b.webm": webm(500), "c.wav": tone()}
    project.add(files, columns=speech() | columns("split")).ingest()

    def run(*options, form="nemo", status=0, name="set"):
        return project.run("export", name, "--format", form, "--to", to, "--json", *options, status=status)

    return run


def record(to):
    return json.loads((to / ".catalog-export/export.json").read_text())


def publish_changes(project):
    write(project.root, {"m.csv": INDEX.replace("one", "uno"), "a.webm": webm(700)})
    project.ingest()


@pytest.mark.usefixtures("export")
def test_a_folder_that_arrow_cannot_name_is_refused_and_not_made(project):
    folder = project.home / os.fsdecode(b"caf\xe9")
    with pytest.raises(CatalogError, match="not UTF-8"):
        pipeline.export_dataset("set", "hf", folder, project.out)
    with pytest.raises(CatalogError, match="not UTF-8"):
        pipeline.ingest(project.schema, project.root, folder)
    assert folder.name not in os.listdir(project.home)


def test_an_export_replaces_only_what_an_export_wrote(project, export, to):
    write(project.home, {"mine/notes.txt": "keep"})
    for target in (project.home / "mine", project.home / "mine/notes.txt", project.root / "new"):
        project.run("export", "set", "--format", "nemo", "--to", target, status=1)
    export("--partition", "train")
    write(to, {"test.jsonl": "mine"})
    before = contents(to)
    assert "not written by an export" in export(status=1).stderr
    assert contents(to) == before


def test_partitions_may_be_repeated(export, to):
    export("--partition", "train", "--partition", "dev")
    assert sorted(path.name for path in to.glob("*.jsonl")) == ["dev.jsonl", "train.jsonl"]


@pytest.mark.parametrize("form", FORMATS)
def test_other_partitions_keep_their_files_and_audio(project, export, to, form):
    export(form=form)
    publish_changes(project)
    result = export("--partition", "train", form=form)
    assert pitch(*heard(to, form, "train")["uno"]) == pytest.approx(725, abs=3)
    assert pitch(*heard(to, form, "test")["two"]) == pytest.approx(525, abs=3)
    assert "not known to be of version 2" in result.stderr
    assert {split["name"]: split["version"] for split in record(to)["splits"]} == {"train": 2, "test": 1, "dev": 1}


def test_audio_that_no_manifest_names_goes_but_the_users_files_stay(project, export, to):
    export()
    [folder] = to.glob("audio/*")
    write(folder, {"mine.wav": "keep"})
    publish_changes(project)
    export()
    assert [path.name for path in folder.iterdir()] == ["mine.wav"]


def test_exporting_again_gives_the_same_files(export, to):
    export()
    before = contents(to)
    next(to.glob("audio/*/*.wav")).unlink()
    export()
    assert contents(to) == before


def test_an_earlier_version_is_exported_and_recorded(project, export, to):
    publish_changes(project)
    result = json.loads(export("--version", 1).stdout)
    assert (result["dataset_id"], result["version"]) == ("set", 1)
    assert (record(to)["dataset_id"], record(to)["version"]) == ("set", 1)
    assert list(heard(to, "nemo", "train")) == ["one"]


def test_another_format_leaves_the_first_alone(export, to):
    export(form="lhotse")
    before = contents(to)
    export("--partition", "train")
    assert before.items() < contents(to).items()


def test_another_dataset_is_refused(project, export, to):
    export()
    before = contents(to)
    project.add({"m.csv": "file,text\nc.wav,other\n", "c.wav": tone()}, "other", columns=speech()).run("ingest")
    assert "holds an export of" in export("--force", name="other", status=1).stderr
    assert contents(to) == before


@pytest.mark.parametrize("place", [".work/set/staging", ".unpacked/set/export.part"])
def test_a_folder_that_an_ingest_clears_is_refused(project, export, place):
    refusal = project.run("export", "set", "--format", "nemo", "--to", project.out / place, status=1)
    assert "Choose another folder" in refusal.stderr


def test_losing_most_of_a_partition_needs_force(project, export, to):
    export()
    before = contents(to)
    (project.root / "b.webm").unlink()
    assert "--force" in export(status=1).stderr
    assert contents(to) == before
    assert json.loads(export("--force").stdout)["left_out"] == {"bad_audio": 1}
    assert not (to / "test.jsonl").exists()


def test_a_failed_first_export_leaves_no_folder(project, export, to):
    (project.root / "b.webm").unlink()
    export(status=1)
    assert not to.exists()


def test_partitions_with_like_names_do_not_replace_each_other(project, export, to):
    write(project.root, {"m.csv": INDEX.replace("train", "a-b").replace("test", "a.b")})
    project.ingest(force=True)
    export("--partition", "a.b")
    export("--partition", "a-b")
    assert list(heard(to, "nemo", "a_b")) == ["one"]
    assert list(heard(to, "nemo", "a_b_")) == ["two"]


def test_a_folder_from_before_versions_is_updated_split_by_split(export, to):
    old = ["data/train-00000-of-00002.parquet", "data/train-00001-of-00002.parquet", "data/dev-00000-of-00001.parquet"]
    write(to, dict.fromkeys(old, "old") | {".catalog-export/files": old})
    export("--partition", "train", form="hf")
    assert sorted(contents(to / "data")) == ["dev-00000-of-00001.parquet", "train-00000-of-00001.parquet"]
    export(form="hf")
    assert list(heard(to, "hf", "dev")) == ["three"]


def test_a_folder_from_before_versions_is_not_mixed_with_another_dataset(project, export, to):
    write(to, {"other.jsonl": "old", ".catalog-export/files": ["other.jsonl"]})
    refusal = project.run("export", "set", "--format", "nemo", "--to", to, status=1)
    assert "has no such split" in refusal.stderr
    assert list(contents(to)) == ["other.jsonl"]


def test_an_export_stopped_at_any_step_leaves_whole_splits_and_is_finished_later(project, export, to, monkeypatch):
    export()
    shutil.copytree(to, project.home / "first")
    publish_changes(project)
    replace = os.replace
    for allowed in range(7):
        shutil.rmtree(to)
        shutil.copytree(project.home / "first", to)
        steps = iter(range(allowed))

        def replace_or_stop(source, target, steps=steps):
            if str(target).startswith(str(to)) and next(steps, None) is None:
                raise KeyboardInterrupt
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace_or_stop)
            export(status=130)
        [(text, sound)] = heard(to, "nemo", "train").items()
        assert pitch(*sound) == pytest.approx({"one": 325, "uno": 725}[text], abs=3)
        export()
        assert len(list(to.glob("audio/*/*"))) == 2
