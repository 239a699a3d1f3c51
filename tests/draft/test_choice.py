"""Copies are no splits, and nothing is left out in silence."""

import pytest

from tests.draft.support import in_order, init, published, said
from tests.support import write

CLIPS = [f"c{n}.wav" for n in range(10)]
AUDIO = {f"wavs/{clip}": "" for clip in CLIPS}
ROWS = in_order((f"wavs/{clip}", said(clip)) for clip in CLIPS)


def index(clips, separator="\t", folder=""):
    return f"file{separator}text\n" + "".join(f'{folder}{clip}{separator}"{said(clip)}"\n' for clip in clips)


@pytest.mark.parametrize(
    ("name", "copy"),
    [
        ("list_backup.csv", index(CLIPS, ",").replace("length", "lenght")),
        ("list (1).csv", index(CLIPS, ",")),
        ("a_shuffled.csv", index(CLIPS[::-1], ",")),
        ("clean.csv", index(CLIPS[:6], ",")),
        ("test.csv", index(CLIPS[:2], ",")),
        ("list.psv", index(CLIPS[:8], "|")),
        ("old/list.csv", index(CLIPS, ",")),
    ],
)
def test_a_copy_of_the_index_is_no_split(project, name, copy):
    text = init(project, {"list.csv": index(CLIPS, ","), name: copy} | AUDIO)
    assert published(project, "audio_path", "transcription") == ROWS
    assert f"not used: '{name}'" in text


@pytest.mark.parametrize("copy", ["all.csv", "train_shuffled.csv", "backup/train.csv"])
def test_splits_stay_and_their_copy_goes(project, copy):
    files = {"train.csv": index(CLIPS[:7], ","), "test.csv": index(CLIPS[7:], ",")}
    init(project, files | {copy: index(CLIPS if copy == "all.csv" else CLIPS[6::-1], ",")} | AUDIO)
    assert published(project, "split") == [("test",)] * 3 + [("train",)] * 7


def test_two_versions_of_an_index_that_share_their_audio(project):
    init(project, {f"{folder}/list.csv": index(CLIPS, ",", "../wavs/") for folder in ("v1", "v2")} | AUDIO)
    assert published(project, "audio_path", "transcription") == ROWS


def test_speakers_who_read_the_same_prompts_are_no_copies(project):
    files = {f"{who}.csv": index(CLIPS, ",") for who in ("ann", "bob")}
    init(project, files | {f"{who}/{clip}": "" for who in ("ann", "bob") for clip in CLIPS})
    assert len(set(published(project, "audio_path"))) == 20


def test_more_indexes_than_are_sampled_are_all_read(project):
    files = {f"lists/part{n}.csv": index([f"{n}a.wav", f"{n}b.wav"], ",") for n in range(130)}
    init(project, files | {f"wavs/{n}{take}.wav": "" for n in range(130) for take in "ab"})
    assert len(set(published(project, "audio_path"))) == 260


def test_unexplained_files_are_named_or_summed_up(project):
    pictures = {f"photos/{n}.jpg": b"\xff\xd8\0" for n in range(30)}
    text = init(project, {"list.csv": index(CLIPS, ","), "notes.md": "Some notes."} | pictures | AUDIO)
    assert "not used: 'notes.md', 30 .jpg files such as 'photos/0.jpg'" in text


@pytest.mark.parametrize(
    ("name", "content", "form"),
    [
        ("transcripts.txt", "The tide is out.\nWho rang the bell?\n", "lines"),
        ("words.dat", "x_1 the tide is out\nx_2 who rang the bell\n", "kaldi"),
        ("wavs/c1.xml", '<?xml version="1.0"?>\n<Trans><Turn>The tide is out.</Turn></Trans>', None),
        ("wavs/c1.cha", "@Begin\n*CHI: the tide is out .\n@End\n", None),
    ],
)
def test_audio_is_not_drafted_alone_beside_its_transcripts(project, name, content, form):
    write(project.root, {name: content} | AUDIO)
    error = project.run("init", project.root, status=1).stderr
    assert name in error
    assert form is None or f"format: {form}" in error


def test_a_table_of_labels_is_not_drafted_beside_transcripts_that_it_lacks(project):
    labels = "file,mood\n" + "".join(f"{clip},calm\n" for clip in CLIPS)
    write(project.root, {"labels.csv": labels, "transcripts.txt": "The tide is out.\nWho rang?\n"} | AUDIO)
    assert "transcripts.txt" in project.run("init", project.root, status=1).stderr


def test_the_text_and_the_speakers_come_from_tables_of_their_own(project):
    files = {
        "list.csv": "file,speaker,prompt_id\n" + "".join(f"c{n}.wav,{n % 2},p{n % 2}\n" for n in range(10)),
        "prompts.csv": "prompt_id,sentence\np1,Who rang the bell?\np0,The tide is out.\n",
        "speakers.csv": "id,age\n1,40\n0,30\n",
    }
    init(project, files | AUDIO)
    assert set(published(project, "transcription", "age")) == {("The tide is out.", 30), ("Who rang the bell?", 40)}


def test_a_split_may_lack_a_column(project):
    train = "file,text,age\n" + "".join(f'{clip},"{said(clip)}",30\n' for clip in CLIPS[:7])
    init(project, {"train.csv": train, "test.csv": index(CLIPS[7:], ",")} | AUDIO)
    assert published(project, "split", "age") == [("test", None)] * 3 + [("train", 30)] * 7


def test_with_no_audio_a_table_of_speakers_does_not_outrank_the_text(project):
    readers = "speaker\ttitle\n1\tA tale of the tide\n2\tThe bell and other stories\n"
    init(project, {"readers.tsv": readers, "said.txt": "".join(f"1_{n}\t{said(n)}\n" for n in range(5))})
    assert published(project, "text") == [(said(n),) for n in range(5)]
