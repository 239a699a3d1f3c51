import csv
import io

import pytest
import soundfile

from tests.audio.recordings import encode, pitch, sweep
from tests.export.reading import heard, kaldi_table, speakers
from tests.support import columns, speech, tone

SPEAKERS = ["a", "a-0", "a-", "a b", "a=20b", "a+b", "a!", "A", "1", "10", "é", "कि", "a\u00a0b", "no=speaker", "", ""]


def index(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("file", "text", "speaker_id"), *rows])
    return text.getvalue()


@pytest.fixture
def add(project):
    def run(rows, files):
        project.add({"m.csv": index(rows)} | files, columns=speech() | columns("speaker_id")).ingest()

    return run


@pytest.fixture
def many_speakers(add):
    rows = [(f"{number}/a.wav", f"row {number}", speaker) for number, speaker in enumerate(SPEAKERS * 2)]
    add(rows, {name: tone(0.1) for name, _, _ in rows})


def test_files_are_sorted_by_utterance_and_by_speaker_alike(many_speakers, export, to):
    export("kaldi")
    for path in (to / "unsplit").iterdir():
        assert path.read_bytes().splitlines() == sorted(path.read_bytes().splitlines()), path.name
    of_utterance = kaldi_table(to / "unsplit/utt2spk")
    assert list(of_utterance.values()) == sorted(of_utterance.values())
    of_speaker = kaldi_table(to / "unsplit/spk2utt")
    assert [(it, speaker) for speaker, own in of_speaker.items() for it in own.split()] == list(of_utterance.items())
    assert all(utterance.startswith(speaker) for utterance, speaker in of_utterance.items())


def test_speakers_stay_apart_and_each_row_without_one_is_its_own(many_speakers, export, to):
    assert export("kaldi")["altered"] == {"speaker_escaped": 12}
    found = speakers(to, "kaldi")
    assert len(set(found.values())) == len(SPEAKERS) + 2
    assert [found["row 1"], found["row 3"], found["row 11"]] == ["a-0", "a=20b", "कि"]


def test_text_that_kaldi_cannot_hold_is_respaced_and_reported(add, export, to):
    texts = ["one\r\ntwo", "three  four", "five\u2028six\u00a0!", "seven eight"]
    add([(f"{n}.wav", text, "a") for n, text in enumerate(texts)], {f"{n}.wav": tone() for n in range(4)})
    result = export("kaldi")
    assert list(heard(to, "kaldi")) == ["one two", "three four", "five six !", "seven eight"]
    assert result["altered"] == {"text_respaced": 3}
    assert "single spaces" in result["warnings"][0]


def test_only_audio_that_kaldi_cannot_read_is_converted(project, add, export, to):
    kinds = {"ok.wav": "wav", "a b.wav": "wav", "date |": "wav", "x.wav:12": "wav", "deep.wav": "24.wav"}
    kinds |= {"mp3.wav": "mp3", "f.flac": "flac", "u.wav": "ulaw.wav"}
    files = {name: encode(kind, sweep(1)) for name, kind in kinds.items()}
    files["two.wav"] = encode("wav", sweep(1, channels=2))
    add([(name, name, "a") for name in files], files)
    assert export("kaldi")["altered"] == {"mixed_to_mono": 1, "fewer_bits": 1}
    paths = list(kaldi_table(to / "unsplit/wav.scp").values())
    assert [path for path in paths if not path.startswith(f"{to}/audio/")] == [f"{project.root}/ok.wav"]
    assert not set(" |:") & set("".join(paths))
    assert {(it.format, it.subtype, it.channels) for it in map(soundfile.info, paths)} == {("WAV", "PCM_16", 1)}
    assert [pitch(*sound) for sound in heard(to, "kaldi").values()] == pytest.approx([350] * len(files), abs=2)


def test_a_folder_with_a_space_in_its_name_is_not_named(project, add):
    add([("a.flac", "one", "a"), ("b.wav", "two", "a")], {"a.flac": encode("flac", sweep(1)), "b.wav": tone()})
    project.run("export", "set", "--format", "kaldi", "--to", to := project.home / "my export")
    assert [path[:6] for path in kaldi_table(to / "unsplit/wav.scp").values()] == ["audio/", "audio/"]
    assert list(heard(to, "kaldi")) == ["one", "two"]


def test_several_sample_rates_are_warned_of(add, export):
    add([("a.wav", "one", "a"), ("b.wav", "two", "a")], {"a.wav": tone(), "b.wav": tone(rate=8000)})
    assert "--sample-rate" in export("kaldi")["warnings"][0]
    assert export("kaldi", "--sample-rate", 8000)["warnings"] == []


@pytest.mark.slow
def test_lhotse_imports_segments_of_a_recording(project, export, to, lhotse):
    files = {"m.csv": "file,text,start,end\nt.mp3,late,2,3\nt.mp3,early,0.5,1.5\n", "t.mp3": encode("mp3", sweep(4))}
    project.add(files, columns=speech() | columns(start="float", end="float")).ingest()
    export("kaldi")
    recordings, supervisions, _ = lhotse.kaldi.load_kaldi_data_dir(to / "unsplit", 16000)
    found = {it.text: recordings[it.recording_id].load_audio(0, it.start, it.duration)[0] for it in supervisions}
    assert {text: pitch(it, 16000) for text, it in found.items()} == pytest.approx({"late": 550, "early": 400}, abs=2)
