import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.audit import run
from pipeline.audit.clips import Measurements
from pipeline.audit.summary import stored_audit
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import open_version
from tests.audit.support import add_clips, clips_of, findings_of, found, noise
from tests.support import CATALOG, write

SILENCE = noise(0)[:44] + bytes(32000)
LONG_SILENCE = noise(0, 20)[:44] + bytes(640_000)


def current(project):
    with open_version(dataset := Dataset(project.out, "set")) as opened:
        return dataset, opened.version


def test_each_path_gets_its_own_row_measured_as_it_is_now(project):
    add_clips(project, {"a.wav": noise(0, 1), "b.wav": noise(1, 2), "c.wav": noise(2, 3)})
    project.run("audit")
    write(project.root, {"b.wav": noise(1, 4)})
    (project.root / "c.wav").unlink()
    a, b, c = (f"{project.root}/{name}.wav" for name in "abc")
    clips = Measurements(*current(project)).of(pa.array([b, None, a, c, b]))
    assert clips["seconds"].to_pylist() == [4, None, 1, None, 4]
    assert clips["error"].to_pylist() == [None, None, None, "missing", None]


@pytest.mark.parametrize("silence", [SILENCE, LONG_SILENCE], ids=["short", "long"])
def test_what_decoding_found_follows_a_move_of_the_data(project, silence):
    add_clips(project, {"a.wav": noise(0), "b.wav": silence})
    project.run("audit", "--decode")
    shutil.copytree(project.root, project.home / "moved", copy_function=shutil.copy)
    shutil.rmtree(project.root)
    pipeline.ingest(project.schema, project.home / "moved", project.out)
    assert found(project) == {"silent_audio": 1}


def test_what_decoding_found_outlasts_a_version_without_the_clip(project):
    add_clips(project, {"a.wav": noise(0), "b.wav": SILENCE})
    project.run("audit", "--decode")
    add_clips(project, {"a.wav": noise(0)})
    assert found(project) == {}
    assert list(clips_of(project).index) == ["a.wav"]
    add_clips(project, {"a.wav": noise(0), "b.wav": SILENCE})
    assert found(project) == {"silent_audio": 1}


@pytest.mark.parametrize("silence", [SILENCE, LONG_SILENCE], ids=["short", "long"])
def test_what_decoding_found_is_dropped_when_the_clip_changes(project, silence):
    add_clips(project, {"a.wav": silence})
    project.run("audit", "--decode")
    write(project.root, {"a.wav": silence[:20_001] + b"\x7f" + silence[20_002:]})
    assert found(project) == {}


def test_a_table_that_was_measured_by_another_method_is_not_trusted(project):
    add_clips(project, {"a.wav": noise(0)})
    project.run("audit")
    path = project.out / "set/_audit/clips.parquet"
    table = pq.read_table(path).replace_schema_metadata()
    pq.write_table(table.set_column(table.column_names.index("samples"), "samples", [[5]]), path)
    assert project.json("audit")[0]["seconds"] == 1


def test_damaged_audit_files_are_replaced(project):
    add_clips(project, {"a.wav": noise(0)})
    project.run("audit")
    for path in project.out.glob("set/_audit/*.parquet"):
        path.write_bytes(b"damaged")
    assert stored_audit(*current(project)) is None
    assert project.json("audit")[0]["seconds"] == 1


def test_a_stored_audit_is_given_only_for_the_rows_that_it_saw(project):
    add_clips(project, {"a.wav": noise(0)})
    result = run.audit(Dataset(project.out, "set"), False, print)
    assert stored_audit(*current(project)) == result
    add_clips(project, {"b.wav": noise(0, 2)})
    assert stored_audit(*current(project)) is None


@pytest.mark.parametrize("change", [lambda clip: clip.write_bytes(noise(1, 3)), lambda clip: clip.unlink()])
def test_status_shows_no_hours_for_a_clip_that_has_changed(project, change):
    add_clips(project, {"a.wav": noise(0), "b.wav": noise(1), "empty.wav": b""})
    project.run("audit")
    assert project.json("status")[0]["hours"] == 2 / 3600
    change(project.root / "b.wav")
    assert project.json("status")[0]["hours"] is None
    seconds = project.json("audit")[0]["seconds"]
    assert project.json("status")[0]["hours"] == seconds / 3600


def test_a_publish_during_an_audit_does_not_mix_into_it(project):
    add_clips(project, {"a.wav": noise(0)})
    result = run.audit(Dataset(project.out, "set"), False, lambda message: add_clips(project, {"b.wav": b""}))
    assert (result.seconds, result.bad_audio) == (1, 0)
    assert stored_audit(*current(project)) is None


@pytest.mark.slow
def test_audits_at_once_store_one_result(project):
    add_clips(project, {"a.wav": noise(0), "b.wav": SILENCE})
    audits = [subprocess.Popen([*CATALOG, "audit", *options], env=project.env) for options in ([], ["--decode"], [])]
    assert [audit.wait() for audit in audits] == [0, 0, 0]
    assert clips_of(project)["is_silent"].to_dict() == {"a.wav": False, "b.wav": True}
    assert len(findings_of(project, "silent_audio")) == 1
