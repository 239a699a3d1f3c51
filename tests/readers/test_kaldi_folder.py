import pytest

from pipeline.readers import blocks
from tests.readers.test_speech_lists import SAVED
from tests.support import tone

FOLDER = {
    "text": "u1 One\nu2 Two\nu3 Three\n",
    "segments": "u1 r1 0 0.5\nu2 r1 0.5 -1\nu3 r2 0.25 1\n",
    "wav.scp": "r1 /export/corpus/audio/a.wav\nr2 flac -c -d -s audio/b.flac |\n",
    "utt2spk": "u1 anna\nu2 anna\nu3 bert\n",
    "spk2gender": "anna f\nbert m\n",
}
AUDIO = {"audio/a.wav": tone(), "audio/b.flac": tone()}
ROWS = [
    ["audio/a.wav", "One", "u1", 0, 0.5, "r1", "anna", "f"],
    ["audio/a.wav", "Two", "u2", 0.5, -1, "r1", "anna", "f"],
    ["audio/b.flac", "Three", "u3", 0.25, 1, "r2", "bert", "m"],
]


def add(project, files, **keys):
    return project.add(files | AUDIO, root_strategy="kaldi", **keys)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_folder_is_read_whole(project, save):
    assert add(project, {name: save(text) for name, text in FOLDER.items()}).rows() == ROWS
    assert project.problems() == []


def test_the_files_may_be_in_any_order_and_letter_case(project, monkeypatch):
    monkeypatch.setattr(blocks, "_LINE_BLOCK_BYTES", 9)
    files = {name.upper(): "\n".join(reversed(text.splitlines())) for name, text in FOLDER.items() if name != "text"}
    assert add(project, files | {"text": FOLDER["text"]}).rows() == ROWS


def test_without_wav_scp_a_recordings_id_names_its_file(project):
    assert add(project, {"text": "u1 One\n", "segments": "u1 b 0 1\n"}).rows() == [
        ["audio/b.flac", "One", "u1", 0, 1, "b"]
    ]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("segments", "u1 r1 0 0.5\nu2 r1 0.5 -1\n", ("unmatched_key", "text", 3)),
        ("segments", FOLDER["segments"] + "u3 r1 0 1\n", ("malformed_row", "segments", 4)),
        ("segments", "u1 r1 0 0.5\nu2 r1 0.5 -1\nu3 r2", ("short_row", "segments", 3)),
        ("segments", "u1 r1 0 0.5\nu2 r1 0.5 -1\nu3 r2 x y", ("short_row", "segments", 3)),
        ("segments", "u1 r1 0 0.5\nu2 r1 0.5 -1\nu3 r2 0 1 1", ("unresolved_path", "text", 3)),
        ("wav.scp", "r1 audio/a.wav\nu3 audio/a.wav\n", ("unmatched_key", "text", 3)),
        ("wav.scp", FOLDER["wav.scp"] + "r2 audio/a.wav\n", ("malformed_row", "wav.scp", 3)),
        ("wav.scp", "r1 audio/a.wav\nr2\n", ("unresolved_path", "text", 3)),
    ],
)
def test_a_row_whose_audio_is_in_doubt_has_none(project, name, content, problem):
    rows = add(project, FOLDER | {name: content}).rows()
    assert [row[:2] for row in rows] == [["audio/a.wav", "One"], ["audio/a.wav", "Two"], [None, "Three"]]
    assert problem in project.problems()


@pytest.mark.parametrize("name", FOLDER)
def test_a_line_written_twice_counts_once(project, name):
    lines = FOLDER[name].splitlines()
    assert add(project, FOLDER | {name: FOLDER[name] + lines[0]}).rows() == ROWS
    assert project.problems() == [("malformed_row", name, len(lines) + 1)]


def test_an_id_with_two_texts_gives_no_row(project):
    assert add(project, FOLDER | {"text": FOLDER["text"] + "u1 Other\n"}).rows() == ROWS[1:]
    assert project.problems() == [("malformed_row", "text", 1), ("malformed_row", "text", 4)]


def test_an_utterance_without_text_is_reported_once(project):
    assert add(project, FOLDER | {"text": "u1 One\nu3 Three\n"}).rows() == [ROWS[0], ROWS[2]]
    assert project.problems() == [("unmatched_key", "segments", 2)]


def test_lines_that_no_row_uses_do_not_outvote_the_rows(project):
    assert add(project, FOLDER | {"text": "u1 One\nu2 Two\n"}).rows() == ROWS[:2]


def test_a_row_without_a_speaker_is_kept(project):
    assert add(project, FOLDER | {"utt2spk": "u1 anna\nu3 bert\n"}).rows()[1] == [*ROWS[1][:6], None, None]
    assert project.problems("kind", "row", "value") == [("unmatched_key", 1, "u2")]


def test_an_empty_file_is_no_crash(project):
    assert add(project, FOLDER | {"utt2spk": ""}).rows()[0] == [*ROWS[0][:6], None, None]


@pytest.mark.parametrize("splits", [None, ["test", "train"]])
def test_data_folders_are_partitions_with_their_own_audio(project, splits):
    files = {}
    for split in ("test", "train"):
        own = {"text": f"1 In {split}\n", "wav.scp": "1 wav/1.wav\n", "wav/1.wav": tone(), "split2/1/wav.scp": "1 x"}
        files |= {f"data/{split}/{name}": content for name, content in own.items()}
    assert add(project, files, splits=splits).rows() == [
        ["data/test/wav/1.wav", "In test", "1", "test"],
        ["data/train/wav/1.wav", "In train", "1", "train"],
    ]
    assert set(project.versions()) == {"test", "train"}


def test_a_new_file_or_an_edit_is_noticed(project):
    add(project, {name: text for name, text in FOLDER.items() if name != "spk2gender"}).ingest()
    assert add(project, {"spk2gender": FOLDER["spk2gender"]}).rows() == ROWS


CONVERSIONS = [
    "/opt/kaldi/tools/sph2pipe -f wav -p audio/a.wav |",
    "flac -cds audio/a.wav|",
    "cat 'audio/a.wav' |",
    'sox "audio/a.wav" -t wav -r 16k -b 16 -e signed-integer - |',
    "sox -t wav audio/a.wav -c 1 -t wav - rate -v 8000 |",
    "ffmpeg -v 8 -i audio/a.wav -f wav -ar 16000 -ab 16 -ac 1 - |",
    "flac -c -d audio/a.wav | sox -t wav - -r 8000 -t wav - |",
]
CHANGES = [
    "sph2pipe -f wav -p -c 2 audio/a.wav |",
    "sph2pipe -f wav -t 0:0.5 audio/a.wav |",
    "flac -cd --skip=100 audio/a.wav |",
    "sox audio/a.wav -t wav - trim 0.5 |",
    "sox audio/a.wav -t wav - remix 1 |",
    "sox -r 8000 audio/a.wav -t wav - |",
    "sox -m audio/a.wav audio/b.flac -t wav - |",
    "sox audio/a.wav audio/b.flac -t wav - |",
    "flac -cd audio/a.wav | sox -t wav - -t wav - speed 1.1 |",
    "ffmpeg -ss 1 -i audio/a.wav -f wav - |",
    "ffmpeg -i audio/a.wav -af atempo=2 -f wav - |",
    "sox -n -t wav - synth 1 sine 300 |",
    "touch ran; cat audio/a.wav |",
    "audio/a.wav:1234",
]


def test_a_command_gives_its_file_only_if_it_merely_converts(project, monkeypatch):
    monkeypatch.chdir(project.home)
    commands = dict(enumerate(CONVERSIONS + CHANGES))
    files = {
        "wav.scp": "".join(f"{number} {command}\n" for number, command in commands.items()),
        "text": "".join(f"{number} {command}\n" for number, command in commands.items()),
    }
    found = {text: audio for audio, text, _ in add(project, files).rows(max_unresolved=1)}
    assert found == dict.fromkeys(CONVERSIONS, "audio/a.wav") | dict.fromkeys(CHANGES)
    assert project.problems("kind", "value") == [("unresolved_path", command) for command in CHANGES]
    assert list(project.home.rglob("ran")) == []
