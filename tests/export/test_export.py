import io
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from pipeline.audio import cutting
from pipeline.export import cuts, huggingface
from tests.audio.recordings import KINDS, encode, pitch, sweep
from tests.export.reading import heard, lines
from tests.support import SHARED, columns, needs_shared, speech, tone, write

INDEX = (
    "file,text,split,start,end\n"
    "a/1.wav,one\u2028é,train,,\nb/1.wav,two,train,,\nbad.wav,three,train,,\na/1.wav, ,train,,\n"
    "long.wav,four,dev-clean,0.5,1.5\nb/1.wav,five,dev-clean,,\nlong.wav,six,dev-clean,3.25,4\n"
    "long.wav,late,dev-clean,3,9\na/1.wav,seven,all,,\n"
)
SPLITS = {"train": 2, "dev_clean": 3, "all_": 1}
TIMED = speech() | columns(start="float", end="float")


@pytest.fixture
def mixed(project):
    clips = {"a/1.wav": tone(), "b/1.wav": tone(2, channels=2), "long.wav": tone(4), "bad.wav": b""}
    project.add({"m.csv": INDEX} | clips, columns=TIMED | columns(split="category")).ingest()


def lhotse_manifests(lhotse, folder, split):
    return [lhotse.load_manifest(folder / f"{kind}_{split}.jsonl.gz") for kind in ("recordings", "supervisions")]


@pytest.mark.slow
def test_datasets_opens_the_hf_export(project, mixed, export, to, load_dataset, monkeypatch):
    import datasets

    monkeypatch.setattr(huggingface, "ROW_GROUP_BYTES", 30_000)
    monkeypatch.setattr(huggingface, "SHARD_BYTES", 100_000)
    result = export("hf")
    assert result["splits"] == SPLITS
    assert result["left_out"] == {"bad_audio": 1, "empty_transcript": 1, "bad_segment": 1}
    assert pq.read_metadata(to / "data/dev_clean-00000-of-00002.parquet").num_row_groups == 2
    export("nemo")
    loaded = load_dataset(to)
    assert loaded.num_rows == SPLITS
    assert isinstance(loaded["train"].features["audio"], datasets.Audio)
    loaded = loaded.cast_column("audio", datasets.Audio(decode=False))
    assert loaded["train"][0]["audio"]["bytes"] == tone()
    assert loaded["train"][0]["transcription"] == "one\u2028é"
    segment, _ = soundfile.read(io.BytesIO(loaded["dev_clean"][2]["audio"]["bytes"]))
    assert np.array_equal(segment, soundfile.read(project.root / "long.wav")[0][52_000:])


def test_nemo_manifests_carry_offsets(project, mixed, export, to):
    project.run("audit")
    assert export("nemo")["splits"] == SPLITS
    first = {"audio_filepath": f"{project.root}/a/1.wav", "duration": 1, "text": "one\u2028é"}
    assert lines(to / "train.jsonl")[0] == first
    times = [(row.get("offset"), row["duration"]) for row in lines(to / "dev_clean.jsonl")]
    assert times == [(0.5, 1), (None, 2), (3.25, 0.75)]


def test_nemo_for_tts_gets_whole_files_and_lasting_speaker_numbers(project, export, to):
    index = (
        "file,text,speaker,split,start,end\nt.wav,one,zoe,train,0,1\nt.wav,two,al,train,1,3\nt.wav,three,al,test,3,4\n"
    )
    files = {"m.csv": index, "t.wav": encode("wav", sweep(4))}
    project.add(files, task="TTS", columns=TIMED | columns("speaker", "split")).ingest()
    export("nemo", "--partition", "test")
    write(project.root, {"m.csv": index.replace("t.wav,one,zoe", "t.wav,one,bo")})
    project.ingest()
    export("nemo", "--partition", "train")
    rows = lines(to / "train.jsonl") + lines(to / "test.jsonl")
    assert [row["speaker"] for row in rows] == [2, 1, 1]
    assert not any("offset" in row for row in rows)
    assert [pitch(*soundfile.read(row["audio_filepath"])) for row in rows] == pytest.approx([350, 500, 650], abs=1)


@pytest.mark.slow
def test_lhotse_loads_every_container_as_described(project, export, to, lhotse):
    files = {f"{number}.{kind}": encode(kind, sweep(3, channels=1 + number % 2)) for number, kind in enumerate(KINDS)}
    files["a-wav.m4a"] = tone(3)
    index = "file,text,start,end\n" + "".join(f"{name},whole,,\n{name},part,1,2.5\n" for name in files)
    project.add({"m.csv": index} | files, columns=TIMED).ingest()
    assert export("lhotse")["left_out"] == {}
    recordings, supervisions = lhotse_manifests(lhotse, to, "unsplit")
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    for recording in recordings:
        assert soundfile.read(recording.sources[0].source)[0].shape[0] == recording.num_samples


@needs_shared
@pytest.mark.slow
def test_lhotse_loads_common_voice_with_exact_sample_counts(project, to, lhotse):
    shutil.copytree(SHARED / "real/cv22-tw/tw", project.root / "tw")
    schema = (SHARED / "real/cv22-tw/schema.yaml").read_text().splitlines()
    project.schema.write_text("\n".join(["dataset_id: set", *(it for it in schema if not it.startswith("dataset_id"))]))
    project.ingest()
    result = project.json("export", "set", "--format", "lhotse", "--to", to)
    assert result["left_out"] == {}
    assert "validated" in result["warnings"][0]
    assert not (to / "audio").exists()
    recordings, supervisions = lhotse_manifests(lhotse, to, "validated")
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert len(recordings) == result["splits"]["validated"]
    for recording in recordings:  # Lhotse would pad a small difference away.
        assert len(soundfile.read(recording.sources[0].source)[0]) == recording.num_samples


@pytest.mark.parametrize("options", [["hf"], ["kaldi", "--sample-rate", 8000]])
def test_a_recording_is_decoded_once_for_all_its_segments_and_partitions(project, export, monkeypatch, options):
    rows = [f"{name}.webm,at {start},{start},{start + 1},s{start % 2}\n" for start in (2, 0, 1) for name in "ab"]
    files = {"m.csv": "file,text,start,end,split\n" + "".join(rows)}
    files |= {f"{name}.webm": encode("webm", sweep(3)) for name in "ab"}
    project.add(files, columns=TIMED | columns("split")).ingest()
    decoded, decode = [], cutting.decode
    monkeypatch.setattr(cutting, "decode", lambda file, is_plain: decoded.append(file.name) or decode(file, is_plain))
    assert export(*options)["splits"] == {"s0": 4, "s1": 2}
    assert len(decoded) == 2


def test_workers_convert_what_libsndfile_cannot_read(project, export, to, monkeypatch):
    monkeypatch.setattr(cuts, "_WORTH_WORKERS_SECONDS", 0)
    files = {f"é {hertz}.webm": encode("webm", sweep(1, hertz=hertz)) for hertz in (300, 500, 700)}
    project.add({"m.csv": "file,text\n" + "".join(f"{name},{name}\n" for name in files)} | files, columns=speech())
    project.ingest()
    export("nemo")
    assert [pitch(*sound) for sound in heard(to, "nemo").values()] == pytest.approx([350, 550, 750], abs=2)


@pytest.mark.parametrize("form", ["nemo", "lhotse"])
def test_only_recordings_in_which_a_seek_misses_are_converted(project, export, to, form, capfd):
    files = {"thin.mp3": encode("vbr.mp3", sweep(4)), "rich.mp3": encode("mp3", sweep(4, 44100), 44100)}
    rows = [f"{name},{name} {start},{start},{start + 0.5}\n" for name in files for start in (0, 1.3, 2.1)]
    project.add({"m.csv": "file,text,start,end\n" + "".join(rows)} | files, columns=TIMED).ingest()
    export(form)
    assert [path.name[:4] for path in to.glob("audio/*/*")] == ["thin"]
    assert "mpg123" not in capfd.readouterr().err
    whole, _ = soundfile.read(project.root / "thin.mp3")
    assert np.allclose(heard(to, form)["thin.mp3 1.3"][0], whole[20_800:28_800], atol=1e-4)


def test_rows_of_a_recording_that_is_damaged_inside_are_counted(project, export, to):
    damaged = bytearray(encode("flac", sweep(4)))
    damaged[3000:3600] = bytes(600)
    files = {"m.csv": "file,text,start,end\nbad.flac,one,2,3\nok.wav,two,0,1\n", "bad.flac": bytes(damaged)}
    project.add(files | {"ok.wav": tone(2)}, columns=TIMED).ingest()
    result = export("hf")
    assert result["left_out"] == {"bad_audio": 1}
    assert "bad.flac" in result["warnings"][0]
    assert list(heard(to, "hf")) == ["two"]


def test_many_texts_for_a_recording_need_times(project, refusal, to):
    project.add({"m.csv": "file,text\nt.wav,one\nt.wav,two\n", "t.wav": tone(2)}, columns=speech()).ingest()
    assert "roles" in refusal("hf", "--force")
    assert not to.exists()


def test_a_few_clips_with_two_texts_need_no_times(project, export):
    files = {"m.csv": "file,text\na.wav,one\na.wav,won\nb.wav,two\nb.wav,two\n", "a.wav": tone(), "b.wav": tone()}
    project.add(files, columns=speech()).ingest()
    assert export("nemo")["splits"] == {"unsplit": 4}


@pytest.mark.filterwarnings("ignore::pipeline.support.errors.TaskValidationWarning")
def test_a_speech_task_needs_its_text(project, refusal):
    mapped = {"audio_path": speech()["audio_path"], "said": {"source_column": "text"}}
    project.add({"m.csv": "file,text\na.wav,one\n", "a.wav": tone()}, task="ASR", columns=mapped).ingest()
    assert "roles" in refusal("nemo")


@pytest.mark.slow
def test_split_names_keep_their_marks(project, export, to, load_dataset):
    names = ["कि", "की", "cafe\u0301", "परीक्षण" * 12]
    index = "file,text,split\n" + "".join(f"a.wav,one,{name}\n" for name in names)
    project.add({"m.csv": index, "a.wav": tone()}, columns=speech() | columns("split")).ingest()
    assert list(export("lhotse")["splits"])[:3] == names[:3]
    splits = list(export("hf")["splits"])
    assert splits[:3] == ["कu093f", "कu0940", "café"]
    assert sorted(load_dataset(to)) == sorted(splits)


def test_a_partition_that_holds_the_test_clips_is_warned_of(project, export):
    index = "file,text,split\na.wav,one,train\nb.wav,two,test\na.wav,one,validated\nb.wav,two,validated\n"
    project.add({"m.csv": index, "a.wav": tone(), "b.wav": tone(2)}, columns=speech() | columns("split")).ingest()
    assert "validated" in export("nemo", "--partition", "validated")["warnings"][0]
    assert export("nemo", "--partition", "train")["warnings"] == []


def test_exporting_a_stale_dataset_says_so(project, mixed, to):
    write(project.root, {"m.csv": INDEX.replace("one", "uno")})
    assert "has changed since" in project.run("export", "set", "--format", "nemo", "--to", to).stderr
