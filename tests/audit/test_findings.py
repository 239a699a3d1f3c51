import io

import numpy as np
import pytest
import soundfile

from tests.audit.support import add_clips, add_splits, findings_of, found, noise
from tests.support import columns, speech, write


def floats(value):
    soundfile.write(content := io.BytesIO(), np.full(16000, value), 16000, "FLOAT", format="WAV")
    return content.getvalue()


def test_decoding_finds_silent_and_non_finite_samples(project):
    add_clips(project, {"good.wav": noise(0), "silent.wav": floats(0.0), "nan.wav": floats(np.nan)})
    assert "silent_audio" in project.json("audit")[0]["not_checked"]
    assert found(project, "--decode") == {"silent_audio": 1, "non_finite_audio": 1}
    assert "silent_audio" not in project.json("audit")[0]["not_checked"]


def test_the_checks_that_were_not_made_are_named(project):
    project.add({"m.csv": "file\na.wav\n", "a.wav": noise(0)}, columns={"audio_path": speech()["audio_path"]}).ingest()
    unmade = project.json("audit", "--decode")[0]["not_checked"]
    assert set(unmade) >= {"empty_transcript", "speech_rate", "shared_clips", "shared_speakers", "shared_sentences"}
    assert "No findings." not in project.run("audit").stdout


def test_the_all_clear_needs_every_check(project):
    clips = {"a.wav": noise(0), "b.wav": noise(1)}
    add_splits(project, clips, ("speaker",), train=[("a.wav", "one", "ann")], test=[("b.wav", "two", "bo")])
    assert "No findings." in project.run("audit", "--decode").stdout


def test_speakers_that_are_blank_in_a_split_were_not_compared(project):
    clips = {"a.wav": noise(0), "b.wav": noise(1)}
    add_splits(project, clips, ("speaker",), train=[("a.wav", "one", "ann")], test=[("b.wav", "two", "")])
    assert list(project.json("audit", "--decode")[0]["not_checked"]) == ["shared_speakers"]


@pytest.mark.parametrize("options, shown", [([], 10), (["--limit", 3], 3), (["--limit", 0], 25)])
def test_every_finding_is_kept_whatever_is_shown(project, options, shown):
    files = {"m.csv": "file,text\n" + "".join(f"{n}.wav,Text {n}\n" for n in range(25))}
    project.add(files | {f"{n}.wav": b"" for n in range(25)}, columns=speech()).ingest()
    assert project.run("audit", *options).stdout.count("empty file") == shown
    lines = findings_of(project, "bad_audio")
    assert list(lines["row"]) == list(range(25))
    last = lines.iloc[-1]
    assert (last["partition"], last["clip"], last["text"]) == ("unsplit", f"{project.root}/24.wav", "Text 24")
    assert "Restore" in last["remedy"]


def test_untidy_rows_are_found(project):
    rows = ["a.wav,one,0,0.5", "a.wav,another,0,0.5", "a.wav,two,soon,1", ",three,0,1", "a.wav,\u200b,0.5,1"]
    files = {"m.csv": "\n".join(["file,text,start,end", *rows]), "a.wav": noise(0)}
    project.add(files, columns=speech(optional=True) | columns("start", "end")).ingest()
    assert found(project) == {"conflicting_text": 1, "bad_segment": 1, "no_audio": 1, "empty_transcript": 1}


def test_a_stale_table_is_noticed(project):
    add_clips(project, {"a.wav": noise(0)})
    assert project.json("audit")[0]["warnings"] == []
    write(project.root, {"m.csv": "file,text\na.wav,Other words\n"})
    assert "stale" in project.run("audit").stderr


def test_an_empty_partition_is_audited(project):
    add_splits(project, {"a.wav": noise(0)}, train=[("a.wav", "one")], test=[])
    assert project.json("audit")[0]["partitions"]["test"]["clips"] == 0
