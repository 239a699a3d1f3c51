import io

import pytest
import soundfile

from pipeline.readers import blocks
from tests.support import columns, tone

KALDI = 'a  Déjà "vu",  again \nb\tTwo\n\nc\n'
FESTIVAL = '( a "Déjà \\"vu\\",  again" )\n; a comment\n(b "Two")\n( c "" )\n'
STM = (
    ";; a comment\n"
    "a 1 anna 0 0.5 <o,f0,female> Déjà vu\n"
    "a\t1\tbert  0.5 1 <unk> two\n"
    "a 1 gap 1 2 <o,,unknown> ignore_time_segment_in_scoring\n"
)
LISTED = [["a.wav", 'Déjà "vu",  again', "a"], ["b.wav", "Two", "b"], ["c.wav", None, "c"]]
SEGMENTS = [
    ["a.wav", "Déjà vu", 0, 0.5, "anna", "a", "1", "<o,f0,female>"],
    ["a.wav", "<unk> two", 0.5, 1, "bert", "a", "1", None],
    ["a.wav", None, 1, 2, "gap", "a", "1", "<o,,unknown> ignore_time_segment_in_scoring"],
]
CLIPS = {f"{name}.wav": tone(2) for name in "abc"}
SAVED = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "marked": lambda text: "\ufeff" + text,
    "unended": lambda text: text.rstrip("\n"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "form", "text", "rows"),
    [("text", "kaldi", KALDI, LISTED), ("t.data", "festival", FESTIVAL, LISTED), ("T.STM", None, STM, SEGMENTS)],
    ids=["kaldi", "festival", "stm"],
)
def test_a_list_reads_the_same_however_it_was_saved(project, save, name, form, text, rows):
    assert project.add({name: save(text)} | CLIPS, format=form).rows() == rows
    assert project.problems() == []


def test_utf16_is_read_once_it_is_declared(project):
    files = {"text": KALDI.encode("utf-16")} | CLIPS
    assert "`encoding`" in project.add(files, format="kaldi").refusal()
    assert project.add(files, format="kaldi", encoding="utf-16").rows() == LISTED


@pytest.mark.parametrize("damaged", ['( d "cut of', "d no brackets", '( d "one" ) ( e "two" )'])
def test_a_damaged_festival_line_is_reported(project, damaged):
    assert project.add({"t": FESTIVAL + damaged} | CLIPS, format="festival").rows() == LISTED
    assert project.problems("kind", "line", "value") == [("malformed_row", 5, damaged)]


@pytest.mark.parametrize("damaged", ["a 1 anna 0.", "a anna 0 1 a lost channel", "a 1 anna nan nan no times"])
def test_a_damaged_stm_line_is_reported(project, damaged):
    assert project.add({"t.stm": STM + damaged} | CLIPS).rows() == SEGMENTS
    assert project.problems("kind", "line", "value") == [("malformed_row", 5, damaged)]


def test_many_lists_keep_their_own_lines_and_a_damaged_one_is_reported(project):
    files = {
        "1/x.txt": "\ufeffa One\r\n\r\nz Lost",
        "2/x.txt": b"b caf\xe9\n",
        "3/x.txt": "",
        "4/x.txt": "\na Four\nz\n",
    }
    files |= {"1/a.wav": tone(), "4/a.wav": tone()}
    project.add(files, root_strategy="index", index_files="*/x.txt", format="kaldi")
    assert [row[:2] for row in project.rows()] == [
        ["1/a.wav", "One"],
        [None, "Lost"],
        ["4/a.wav", "Four"],
        [None, None],
    ]
    assert sorted(project.problems()) == [
        ("unreadable_file", "2/x.txt", 1),
        ("unresolved_path", "1/x.txt", 3),
        ("unresolved_path", "4/x.txt", 3),
    ]


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_a_block_may_end_anywhere(project, monkeypatch, size):
    monkeypatch.setattr(blocks, "_LINE_BLOCK_BYTES", size)
    project.add({"t": "é 1\r\n\r\nb x\rc 3\n"}, format="kaldi", columns=columns("id", text="int"))
    assert project.rows() == [["é", 1], ["b", None], ["c", 3]]
    assert project.problems() == [("bad_number", "t", 3)]


CALL = "call A anna 0 1 hello\ncall B bert 0 1 goodbye\n"


@pytest.mark.parametrize(
    ("text", "channels"), [(CALL, 2), (CALL, 1), ("call A anna 0 1 hello\n", 2), ("call 2 bert 0 1 goodbye\n", 2)]
)
def test_a_row_of_one_channel_is_not_given_the_other_speakers_audio(project, text, channels):
    project.add({"call.stm": text, "call.wav": tone(channels=channels)})
    assert {row[0] for row in project.rows(max_unresolved=1)} == {None}
    assert {kind for kind, _, _ in project.problems()} == {"unresolved_path"}
    assert "several channels" in project.ingest(max_unresolved=1).warnings[0]


def test_a_sphere_files_channels_are_seen(project):
    soundfile.write(sphere := io.BytesIO(), [[0.1, 0.2]] * 8000, 8000, "ULAW", format="NIST")
    project.add({"call.stm": "call A anna 0 1 hello\n", "call.sph": sphere.getvalue()})
    assert project.rows(max_unresolved=1)[0][0] is None


def test_each_channel_finds_the_file_that_was_split_off_for_it(project):
    files = {"call.stm": CALL, "call.wav": tone(channels=2), "call.channel-A.wav": tone(), "call.channel-B.wav": tone()}
    assert [row[:2] for row in project.add(files).rows()] == [
        ["call.channel-A.wav", "hello"],
        ["call.channel-B.wav", "goodbye"],
    ]
