"""A text file to each clip, wherever the two lie."""

from itertools import product

import pytest

from tests.draft.support import in_order, init, published, said
from tests.support import write

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")
TAKES = list(product(("ann", "bob"), range(4)))


@pytest.mark.parametrize(
    ("text", "clip"),
    [
        ("{who}/{n}.txt", "{who}/{n}.wav"),
        ("{who}/{n}.wav.txt", "{who}/{n}.wav"),
        ("txt/{who}/{n}.txt", "wav/{who}/{n}.wav"),
        ("{who}/txt/{n}.txt", "{who}/wav/{n}.wav"),
    ],
)
def test_each_text_gets_its_own_speakers_clip_or_none(project, text, clip):
    files, expected = {}, []
    for who, n in TAKES:
        path = None if (who, n) == ("bob", 1) else clip.format(who=who, n=n)
        files[text.format(who=who, n=n)] = said(f"{who} {n}")
        if path:
            files[path] = ""
        expected.append((path, said(f"{who} {n}"), who))
    init(project, files)
    assert published(project, "audio_path", "transcription", "speaker_id") == in_order(expected)


@pytest.mark.parametrize(
    "clips",
    [
        ["ann/1.wav", "ann/2.wav", "bob/x/1.wav", "cy/x/1.wav"],
        ["ann/1.wav", "ann/2.wav", "bob/1.mp3", "bob/2.mp3"],
    ],
)
def test_uneven_folders_and_mixed_formats(project, clips):
    init(project, dict.fromkeys(clips, "") | {f"{clip[:-4]}.txt": said(clip) for clip in clips})
    assert published(project, "audio_path", "transcription") == [(clip, said(clip)) for clip in clips]


@pytest.mark.parametrize("text", ["1910 1995 were good years", "0 7 3 9"])
def test_numbers_that_were_said_stay_in_the_text(project, text):
    init(project, {"a.txt": text, "a.wav": ""})
    assert published(project, "transcription") == [(text,)]


@pytest.mark.parametrize("parts", [("1", "2"), ("question", "answer")])
def test_the_parts_of_a_recording_do_not_each_get_its_whole_text(project, parts):
    clips = {f"talk{n}_{part}.wav": "" for n, part in product(range(4), parts)}
    write(project.root, clips | {f"talk{n}.txt": said(n) for n in range(4)})
    assert "cannot explain" in project.run("init", project.root, status=1).stderr


@pytest.mark.parametrize("other", ["txt_old/{who}/{n}.txt", "english/{who}/{n}.txt"])
def test_a_second_tree_of_texts_gives_no_rows(project, other):
    own = "txt/{who}/{n}.txt" if "old" in other else "wav/{who}/{n}.txt"
    files = {}
    for who, n in TAKES:
        files |= {own.format(who=who, n=n): said(n), other.format(who=who, n=n): "Else.", f"wav/{who}/{n}.wav": ""}
    init(project, files)
    assert published(project, "transcription") == in_order((said(n),) for _, n in TAKES)


@pytest.mark.parametrize(
    ("text", "clip"),
    [("{who}.txt", "{who}.wav"), ("labels/{who}.txt", "wav/{who}.wav"), ("txt/{who}/1.txt", "wav/{who}/1.wav")],
)
def test_a_label_track_gives_a_row_for_each_line(project, text, clip):
    files = {clip.format(who=who): "" for who, _ in TAKES}
    for who in ("ann", "bob"):
        files[text.format(who=who)] = "".join(f"{n}.250000\t{n}.750000\t{said(who)} {n}\n" for n in range(4))
    init(project, files)
    expected = [(clip.format(who=who), f"{said(who)} {n}", n + 0.25, n + 0.75) for who, n in TAKES]
    assert published(project, "audio_path", "transcription", "start_time", "end_time") == in_order(expected)


def test_a_path_to_the_transcript_is_no_transcript(project):
    files = {}
    for n in range(4):
        files |= {f"data/A_{n}.wav": "", f"data/A_{n}.wav.trn": said(n)}
        files |= {f"train/A_{n}.wav": "", f"train/A_{n}.wav.trn": f"../data/A_{n}.wav.trn\n"}
    init(project, files)
    assert published(project, "audio_path", "transcription") == [(f"data/A_{n}.wav", said(n)) for n in range(4)]


def test_transcripts_win_over_a_label_track_of_phones(project):
    files = {}
    for n in range(3):
        files |= {f"{n}.wav": "", f"{n}.txt": said(n), f"{n}.lab": "0.00\t0.08\tdh\n0.08\t0.15\tih\n"}
    init(project, files)
    assert published(project, "transcription") == [(said(n),) for n in range(3)]
