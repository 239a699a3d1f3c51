import itertools
import os
import random

import pandas as pd
import pytest

import pipeline
from pipeline.storage import read_ahead
from tests.audit.support import add_clips, clips_of, encoded, found, noise
from tests.support import REPO, SHARED, columns, needs_shared, speech, tone, write

FORMATS = {
    "a.wav": ("wav", "pcm_s24le"),
    "a.flac": ("flac", "flac"),
    "a.mp3": ("mp3", "libmp3lame"),
    "a.opus": ("ogg", "libopus"),
    "a.ogg": ("ogg", "libopus"),
    "a.webm": ("webm", "libopus"),
    "a.m4a": ("ipod", "aac"),
    "webm-named.wav": ("webm", "libopus"),
    "wav-named.mp3": ("wav", "pcm_s16le"),
}


@pytest.mark.parametrize("options", [[], ["--decode"]])
def test_every_format_is_measured(project, options):
    unsized = tone(2, 48000)[:4] + b"\xff" * 4 + tone(2, 48000)[8:40] + b"\xff" * 4 + tone(2, 48000)[44:]
    streamed = {"browser.webm": encoded("webm", "libopus", live="1"), "piped.wav": unsized}
    add_clips(project, {name: encoded(*how) for name, how in FORMATS.items()} | streamed)
    assert found(project, *options) == {"duplicate_audio": 3}  # Four of them are lossless.
    clips = clips_of(project)
    assert clips["seconds"].to_dict() == pytest.approx(dict.fromkeys(clips.index, 2), abs=0.06)
    assert set(zip(clips["sample_rate"], clips["channels"], strict=True)) == {(48000, 1)}


def test_bad_audio_is_found_and_truncation_by_decoding(project):
    static = random.Random(0).randbytes(30_000)
    bad = {
        "empty.mp3": b"",
        "noise.mp3": static,
        "sync.mp3": b"\xff\xfb\x90" + static,
        "page.wav": b"<html>",
        "header.wav": tone()[:44],
    }
    cut = {
        name: (whole := encoded(*FORMATS[name], 4))[: len(whole) // 2]
        for name in ("a.wav", "a.mp3", "a.flac", "a.webm")
    }
    write(project.home, {"private.wav": tone()})
    add_clips(project, bad | cut | {"good.wav": tone(2, 48000), "link.wav": project.home / "private.wav"})
    project.run("audit")
    assert set(clips_of(project).dropna(subset="error").index) >= {*bad, "link.wav"} - {"sync.mp3"}
    project.run("audit", "--decode")
    assert set(clips_of(project).dropna(subset="error").index) == {*bad, *cut, "link.wav"}
    assert found(project)["bad_audio"] == 10  # A later quick audit does not forget.


def test_a_cold_disk_changes_no_finding_whatever_has_taken_a_clips_place(project, monkeypatch):
    monkeypatch.setattr(read_ahead, "_blocks_read", itertools.count().__next__)
    add_clips(project, {name: tone(2, 48000) for name in ("good.wav", "pipe.wav", "gone.wav")})
    (project.root / "gone.wav").unlink()
    (project.root / "pipe.wav").unlink()
    os.mkfifo(project.root / "pipe.wav")
    project.run("audit")
    assert clips_of(project)["error"].dropna().to_dict() == {"pipe.wav": "not a file", "gone.wav": "missing"}


def test_each_planted_fault_is_found_and_a_superset_is_no_leak(project):
    train = [
        "0.wav\tThe first one.\tann",
        "0.wav\tThe first one.\tann",
        "1.wav\t \tann",
        f"2.wav\t{'far too long ' * 9}\tann",
    ]
    train += ["stereo.wav\tIn both sets.\tann", "slow.wav\tShared speaker.\tbo", "3.wav\tShared clip.\tann"]
    test = ["4.wav\tin both sets.\tbo", "3.wav\tOther words.\tcy"]
    files = {
        f"{name}.tsv": "\n".join(["file\ttext\tspeaker", *rows])
        for name, rows in (("train", train), ("test", test), ("validated", train[1:2] + test))
    }
    files |= {f"{n}.wav": noise(n) for n in range(5)} | {"stereo.wav": tone(channels=2), "slow.wav": tone(rate=8000)}
    project.add(
        files, root_strategy="multi_split", splits=["train", "test", "validated"], columns=speech() | columns("speaker")
    ).ingest()
    once = ["empty_transcript", "speech_rate", "duplicate_row", "shared_clips", "shared_speakers", "shared_sentences"]
    assert found(project) == {"odd_format": 2} | dict.fromkeys(once, 1)
    (audit,) = project.json("audit", "set")
    assert (audit["clips"], audit["seconds"], audit["partitions"]["validated"]["contains"]) == (7, 7, ["test"])
    assert "1-2 s" in project.run("audit").stdout
    assert len(pd.read_parquet(project.out / "set")) == 12
    assert [round(line["hours"] * 3600) for line in project.json("status")] == [2, 6, 3]


def test_segments_outside_their_recording(project):
    index = (
        "file,text,start,end\na.wav,inside,0,1\na.wav,past the end,1,2.5\na.wav,backwards,1,0.5\na.wav,just so,1,2.01\n"
    )
    project.add({"m.csv": index, "a.wav": tone(2)}, columns=speech() | columns(start="float", end="float")).ingest()
    assert found(project) == {"bad_segment": 2}


def test_many_clips_go_to_workers_and_only_changed_ones_are_read_again(project, monkeypatch):
    add_clips(project, {f"{n}.wav": tone(0.01) for n in range(1_600)})
    assert project.json("audit")[0]["seconds"] == 16
    write(project.root, {"7.wav": tone(1.01)})
    monkeypatch.setattr("sys.executable", "no worker can start")
    assert project.json("audit")[0]["seconds"] == 17


def test_a_dataset_with_no_audio_is_skipped_unless_named(project):
    project.add({"m.csv": "text\nx\n"}).ingest()
    assert project.json("audit") == []
    assert "file_path" in project.run("audit", "set", status=1).stderr


def test_the_example_clips_play(project):
    project.add_examples().run("ingest")
    assert {it["dataset_id"]: it["bad_audio"] for it in project.json("audit", "--decode") if it["bad_audio"]} == {
        "example-index": 1
    }
    assert sum(path.stat().st_size for path in REPO.glob("data/example-*/**/*.*")) < 1e6


@needs_shared
def test_real_common_voice(project):
    corpus = SHARED / "real/cv22-tw"
    pipeline.ingest(corpus / "schema.yaml", corpus, project.out)
    (audit,) = project.json("audit", "--decode")
    assert (audit["clips"], round(audit["seconds"]), audit["bad_audio"]) == (272, 1172, 0)
    listed = pd.read_csv(corpus / "tw/clip_durations.tsv", sep="\t", index_col=0).iloc[:, 0] / 1000
    assert clips_of(project, "cv22-tw")["seconds"].to_dict() == pytest.approx(
        listed.to_dict(), abs=0.06
    )  # The list counts padding.
