import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import pipeline
from pipeline.export import cuts
from pipeline.export.request import FORMATS
from tests.audio.recordings import encode, pitch, sweep
from tests.export.reading import contents, heard
from tests.support import CATALOG, columns, speech, wait_for, write

pytestmark = pytest.mark.slow
INDEX = "file,text,start,end\nlong.mp3,one,0.5,1.5\nlong.mp3,two,2,3\nb.v1.wav,three,,\nplain.wav,four,,\n"
PITCHES = {"one": 400, "two": 550, "three": 750, "four": 950}


@pytest.fixture(autouse=True)
def corpus(project):
    files = {
        "m.csv": INDEX,
        "long.mp3": encode("mp3", sweep(4, 44100, 2), 44100),
        "b.v1.wav": encode("wav", sweep(1, 8000, hertz=700), 8000),
        "plain.wav": encode("wav", sweep(1, hertz=900)),
    }
    project.add(files, columns=speech() | columns(start="float", end="float")).ingest()


def pitches(folder, form):
    return {text: pitch(*sound) for text, sound in heard(folder, form).items()}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("options", [["--audio", "flac"], ["--mono"], ["--sample-rate", 16000]])
def test_any_option_makes_an_export_that_can_be_moved_away_from_the_data(project, export, to, form, options):
    export(form, *options)
    moved = to.rename(project.home / "moved here")
    shutil.rmtree(project.data)
    assert pitches(moved, form) == pytest.approx(PITCHES, abs=2)


@pytest.mark.parametrize("form", FORMATS)
def test_every_row_has_the_rate_and_channels_that_were_asked_for(export, to, form):
    assert export(form, "--sample-rate", 16000, "--mono")["altered"] == {}
    assert {(samples.shape, rate) for samples, rate in heard(to, form).values()} == {((16000,), 16000)}


@pytest.mark.parametrize("form", FORMATS)
def test_a_bucket_gets_the_same_rows(project, bucket, form):
    project.run("export", "set", "--format", form, "--to", f"{bucket.url}/x", "--audio", "flac")
    write(project.home / "copy", {name: bucket.get(f"x/{name}") for name in bucket.names("x/")})
    assert pitches(project.home / "copy", form) == pytest.approx(PITCHES, abs=2)


def test_other_options_replace_the_audio(export, to):
    export("nemo", "--audio", "flac")
    export("nemo", "--sample-rate", 8000)
    made = map(soundfile.info, to.glob("audio/*/*"))
    assert [(info.format, info.samplerate) for info in made] == [("WAV", 8000)] * 4


def test_workers_report_what_they_had_to_change(project, export, to, monkeypatch):
    monkeypatch.setattr(cuts, "_WORTH_WORKERS_SECONDS", 0)
    opposed, loud = sweep(1, channels=2) * [1, -1], np.sign(sweep(1, 48000))
    write(project.root, {"plain.wav": encode("wav", opposed), "b.v1.wav": encode("wav", loud, 48000)})
    result = export("webdataset", "--audio", "flac", "--sample-rate", 16000, "--mono")
    assert result["altered"] == {"turned_down": 1, "one_channel_kept": 1}
    assert "b.v1.wav" in result["warnings"][0]
    assert heard(to, "webdataset")["four"][0].max() == pytest.approx(0.4, abs=0.01)


def test_more_channels_than_flac_holds_are_refused(project, refusal, to):
    write(project.root, {"plain.wav": encode("wav", sweep(1, channels=9))})
    assert "9 channels" in refusal("hf", "--audio", "flac")
    assert not to.exists()


def test_a_rate_in_kilohertz_is_refused(refusal):
    assert "hertz" in refusal("hf", "--sample-rate", 16)


def test_lhotse_loads_a_moved_export_under_a_prefix(project, export, to, lhotse):
    export("lhotse", "--audio", "flac", "--sample-rate", 22050)
    moved = to.rename(project.home / "moved")
    recordings = lhotse.load_manifest(moved / "recordings_unsplit.jsonl.gz").with_path_prefix(moved)
    supervisions = lhotse.load_manifest(moved / "supervisions_unsplit.jsonl.gz")
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert [soundfile.info(it.sources[0].source).frames for it in recordings] == [it.num_samples for it in recordings]


def test_python_exports_and_warns_of_what_is_left_out(project, to):
    (project.root / "plain.wav").unlink()
    with pytest.warns(pipeline.DataLoadWarning, match="1 row left out as bad_audio"):
        result = pipeline.export_dataset("set", "webdataset", to, project.out, partitions="unsplit", sample_rate=8000)
    assert result.splits == {"unsplit": 3}
    assert {rate for _, rate in heard(to, "webdataset").values()} == {8000}


def test_python_refuses_an_unknown_format(project, to):
    with pytest.raises(pipeline.CatalogError, match="expected one of"):
        pipeline.export_dataset("set", "parquet", to, project.out)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("options", [[], ["--audio", "flac"]])
def test_an_archive_that_is_read_in_place_gives_the_same_rows(project, export, to, form, options):
    archive = shutil.make_archive(str(project.root), "gztar", project.root)
    shutil.rmtree(project.root)
    pipeline.ingest(project.schema, archive, project.out, in_place=True)
    export(form, *options)
    assert pitches(to, form) == pytest.approx(PITCHES, abs=2)


def test_ctrl_c_among_the_workers_leaves_the_earlier_export(project, export, to):
    export("webdataset")
    before = contents(to)
    rows = "".join(f"{number}.mp3,{number},,\n" for number in range(1500))
    write(project.root, {f"{number}.mp3": project.root / "long.mp3" for number in range(1500)})
    write(project.root, {"m.csv": INDEX + rows})
    project.ingest()
    command = [*CATALOG, "export", "set", "--format", "webdataset", "--audio", "flac", "--to", to]
    with subprocess.Popen(command, env=project.env, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_for(lambda: any(to.glob(".catalog-export/scratch/cuts/*")))
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert contents(to) == before
    assert not (to / ".catalog-export/scratch").exists()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("options", [[], ["--sample-rate", 8000]])
def test_a_partition_that_loses_every_row_gets_no_file(project, export, to, form, options):
    damaged = bytearray(encode("flac", sweep(4)))
    damaged[3000:3600] = bytes(600)
    index = "file,text,split,start,end\nplain.wav,one,a,,\nempty.wav,two,b,,\nbad.sph,three,c,2,3\n"
    files = {"m.csv": index, "empty.wav": b"", "bad.sph": bytes(damaged)}
    project.add(files, task="TTS", columns=speech() | columns("split", start="float", end="float")).ingest()
    result = export(form, "--force", *options)
    assert result["splits"] == {"a": 1}
    assert result["left_out"] == {"bad_audio": 2}
