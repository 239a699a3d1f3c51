import io

import pytest
import soundfile

from pipeline.audit.splits import Purpose, held_out_warnings, purpose_of
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.reading import open_version
from tests.audit.support import add_splits, encoded, findings_of, found, noise
from tests.support import columns, speech

CLIPS = {"a.wav": noise(0), "b.wav": noise(1), "c.wav": noise(2)}
MP3 = encoded("mp3", "libmp3lame", id3v2_version="0")
LONG = noise(3, 20)


def titled(form, title):
    samples, rate = soundfile.read(io.BytesIO(noise(0)), dtype="int16")
    with soundfile.SoundFile(content := io.BytesIO(), "w", rate, 1, format=form) as file:
        file.title = title
        file.write(samples)
    return content.getvalue()


@pytest.mark.parametrize(
    "one, other",
    [
        pytest.param(noise(0), noise(0), id="copy"),
        pytest.param(LONG, LONG, id="long copy"),
        pytest.param(noise(0), titled("WAV", "A title"), id="tagged WAV"),
        pytest.param(titled("FLAC", "One"), titled("FLAC", "Another title"), id="tagged FLAC"),
        pytest.param(noise(0), titled("FLAC", "One"), id="WAV and FLAC"),
        pytest.param(MP3, b"ID3\3\0\0\0\0\1\0" + bytes(128) + MP3 + b"TAG" + bytes(125), id="tagged MP3"),
    ],
)
def test_the_same_audio_under_two_names_is_a_leak(project, one, other):
    add_splits(
        project, {"a.wav": one, "b.wav": other}, train=[("a.wav", "Good morning")], test=[("b.wav", "Good night")]
    )
    assert found(project) == {"shared_clips": 1, "duplicate_audio": 1}


def test_other_audio_of_the_same_length_is_no_leak(project):
    clips = {"a.wav": LONG, "b.wav": noise(4, 20)}
    add_splits(project, clips, train=[("a.wav", "Good morning")], test=[("b.wav", "Good evening")])
    assert found(project) == {}


def test_other_audio_of_the_same_length_in_another_container_is_no_leak(project):
    clips = {"a.wav": noise(1), "b.flac": titled("FLAC", "One")}
    add_splits(project, clips, train=[("a.wav", "Good morning")], test=[("b.flac", "Good evening")])
    assert found(project) == {}


def test_overlapping_segments_are_a_leak(project):
    train, test = [("a.wav", "one", "0", "0.6")], [("a.wav", "two", "0.4", "1")]
    add_splits(project, CLIPS, ("start", "end"), train=train, test=test)
    assert found(project) == {"shared_clips": 1}


def test_a_clip_in_dev_and_test_is_a_leak(project):
    add_splits(project, CLIPS, dev=[("a.wav", "one")], test=[("a.wav", "one")])
    assert found(project) == {"shared_clips": 1}


@pytest.mark.parametrize(
    "one, other, is_same",
    [
        ("Ça va très bien", "c\u0327a va tre\u0300s bien !", True),
        ("It’s well-known", "«its  well\u00a0known»", True),
        ("Die Straße", "DIE STRASSE", True),
        ("ılık İzmir", "ILIK izmir", True),
        ("ＡＢＣ。", "ab\u200bc", True),
        ("don\u00b4t", "don\u02bct", True),
        ("kɔ", "ko", False),
        ("má", "mà", False),
        ("कि", "की", False),
        ("...", "?!", False),
    ],
)
def test_sentences_are_compared_however_they_are_typed(project, one, other, is_same):
    add_splits(project, CLIPS, train=[("a.wav", one)], test=[("b.wav", other)])
    assert ("shared_sentences" in found(project)) == is_same


def test_a_shared_speaker_is_one_finding_and_marks_all_their_rows(project):
    train = [("a.wav", "one", "Zoë")]
    test = [("b.wav", "two", "zoe\u0308"), ("c.wav", "three", "ZOË")]
    add_splits(project, CLIPS, ("speaker",), train=train, test=test)
    assert found(project) == {"shared_speakers": 1}
    lines = findings_of(project, "shared_speakers")
    assert sorted(zip(lines["partition"], lines["row"], strict=True)) == [("test", 0), ("test", 1), ("train", 0)]


def test_a_split_column_is_compared_across_sections(project):
    files = {
        "s/east/m.csv": "file,text,split\na.wav,Same words,train\n",
        "s/west/m.csv": "file,text,split\nb.wav,Other words,train\nc.wav,Same words,test\n",
    }
    files |= {"s/east/a.wav": noise(0), "s/west/b.wav": noise(1), "s/west/c.wav": noise(2)}
    sections = {"root_strategy": "multi_sections", "sections": ["east", "west"], "section_root": "s"}
    project.add(files, **sections, index_file="m.csv", columns=speech() | columns("split")).ingest()
    assert project.json("audit")[0]["findings"]["shared_sentences"]["examples"] == [
        "west, row 1, 's/west/c.wav', 'Same words': the same sentence as east/train, row 0"
    ]


def test_a_partition_that_holds_the_test_clips_is_warned_of(project):
    train, test = [("a.wav", "one")], [("b.wav", "two")]
    add_splits(project, CLIPS, train=train, test=test, validated=train + test)
    warning = "'validated' holds 1 clip of 'test', so training on it would spoil their scores"
    assert warning in project.run("audit").stderr
    with open_version(Dataset(project.out, "set")) as opened:
        assert held_out_warnings(opened) == [warning]


@pytest.mark.parametrize(
    "purpose, names",
    [
        (Purpose.TRAIN, ["train-clean-100", "TrainSet", "en/training", "train2"]),
        (Purpose.DEV, ["dev", "Validation", "devtest"]),
        (Purpose.TEST, ["testset", "held-out", "eval92"]),
        (Purpose.UNKNOWN, ["validated", "invalidated", "latest", "train_dev", "devanagari"]),
    ],
)
def test_a_splits_name_says_what_it_is_for(purpose, names):
    assert set(map(purpose_of, names)) == {purpose}
