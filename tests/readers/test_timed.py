import pytest

from benchmarks.annotated import eaf, subtitles, textgrid
from pipeline.readers import record_source
from pipeline.support import workers
from tests.support import columns

CUES = [(0, 1.5, 'she said "no"'), (1.5, 2, "ɛte\nsɛn"), (2, 3.25, "three")]
FILES = {
    "TextGrid": textgrid({"speech": CUES}),
    "eaf": eaf({'TIER_ID="speech"': [(int(start * 1000), int(end * 1000), text) for start, end, text in CUES]}),
    "srt": subtitles(CUES, "srt"),
    "vtt": subtitles(CUES, "vtt"),
}
ONE = textgrid({"speech": CUES[2:]})


def add(project, files, suffix, **keys):
    return project.add(files, root_strategy="paired_glob", file_pattern=f"*.{suffix}", **keys)


def cues(project, files, suffix, **keys):
    return [(start, end, text) for _, text, start, end, *_ in add(project, files, suffix, **keys).rows()]


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")])
def test_a_file_gives_the_same_rows_however_it_was_saved(project, suffix, newline, encoding):
    content = FILES[suffix].replace("\n", newline).encode(encoding)
    assert cues(project, {f"a.{suffix.upper()}": content, "a.WAV": ""}, suffix) == CUES
    assert project.problems() == []


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize("damaged", [b"\x89\xff\x00\x01", b"not that format"])
def test_a_damaged_file_is_reported_and_the_others_are_published(project, suffix, damaged):
    assert cues(project, {f"a.{suffix}": damaged, f"b.{suffix}": FILES[suffix], "b.wav": ""}, suffix) == CUES
    assert project.problems("file") == [(f"a.{suffix}",)]


def test_workers_give_the_rows_and_problems_that_one_process_does(project, monkeypatch):
    files = {f"{at}.srt": subtitles([(0, 1, f"cue {at}")], "srt") for at in range(9)} | {"3.srt": b"\xff"}
    files |= {f"{at}.wav": "" for at in range(9)} | {"5.srt": FILES["srt"]}
    expected = add(project, files, "srt").rows(), project.problems()
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(record_source, "_is_worth_workers", lambda *arguments: True)
    monkeypatch.setattr(record_source, "_TASK_FILES", 2)
    monkeypatch.setattr(record_source, "_MAX_HANDED_BYTES", 100)
    assert (project.rows(force=True), project.problems()) == expected


@pytest.mark.parametrize("is_short", [False, True])
def test_a_label_may_look_like_the_file_around_it(project, is_short):
    intervals = [(0, 1, ' item [2]:\n"IntervalTier"\n! 1 '), (1, 2, " "), (2, 3, '"')]
    files = {"a.TextGrid": textgrid({"speech": intervals}, is_short), "a.wav": ""}
    assert cues(project, files, "TextGrid") == [intervals[0], intervals[2]]


@pytest.mark.parametrize(("good", "bad"), [("xmin = 1.5", "xmin = x"), ('sɛn"', "sɛn"), ("xmax = 2\n", "xmax = 1\n")])
def test_a_damaged_interval_is_reported_with_its_tier(project, good, bad):
    files = {"a.TextGrid": FILES["TextGrid"].replace(good, bad), "a.wav": ""}
    assert cues(project, files, "TextGrid") == [CUES[0], CUES[2]]
    ((line, message),) = project.problems("line", "message")
    assert line in (19, 20)
    assert "'speech'" in message


def test_the_intervals_of_a_damaged_tier_are_not_given_to_the_one_before(project):
    content = textgrid({"anna": CUES, "bert": CUES}).replace('"bert"', "bert")
    assert cues(project, {"a.TextGrid": content, "a.wav": ""}, "TextGrid") == CUES
    assert {kind for kind, *_ in project.problems()} == {"malformed_row"}


def test_a_textgrid_that_is_cut_between_intervals_is_reported(project):
    content = FILES["TextGrid"].partition("        intervals [3]")[0]
    assert cues(project, {"a.TextGrid": content, "a.wav": ""}, "TextGrid") == CUES[:2]
    assert project.problems("message") == [("tier 'speech': expected 3 intervals, found 2",)]


def test_a_file_with_none_of_the_chosen_tiers_is_reported(project):
    files = {"a.TextGrid": textgrid({"words": CUES[:1], "said": CUES}), "b.TextGrid": ONE, "a.wav": "", "b.wav": ""}
    assert cues(project, files, "TextGrid", tiers="said") == CUES
    assert project.problems("file", "message") == [("b.TextGrid", "expected one of the tiers 'said', found 'speech'")]


def test_a_dependent_tier_has_its_parents_times_only_if_it_is_all_of_it(project):
    tiers = {
        'TIER_ID="ref" PARTICIPANT="Ama"': [(0, 1000, "one two"), (1000, None, "unaligned"), (2000, 3000, "x")],
        'TIER_ID="tx" PARENT_REF="ref"': [(1, "whole")],
        'TIER_ID="note" PARENT_REF="tx"': [(4, "deeper")],
        'TIER_ID="wd" PARENT_REF="tx"': [(4, "one"), (4, "two")],
    }
    rows = add(project, {"a.eaf": eaf(tiers), "a.wav": ""}, "eaf").rows()
    assert rows[2:] == [["a.wav", "whole", 0, 1, "tx", "Ama"], ["a.wav", "deeper", 0, 1, "note", "Ama"]]
    assert project.problems("value", "line") == [("unaligned", 5), ("one", 15), ("two", 16)]


@pytest.mark.parametrize(("present", "start"), [("media/my take.wav", 1.5), ("media/film.mp4", 3)])
def test_an_eaf_has_the_recording_that_it_names_and_that_ones_time_origin(project, present, start):
    media = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:\\x\\film.mp4" TIME_ORIGIN="2000"/>'
    media += '<MEDIA_DESCRIPTOR MEDIA_URL="file:///x/my%20take.wav" TIME_ORIGIN="500"/>'
    files = {"a.eaf": eaf({'TIER_ID="t"': [(1000, 2000, "hi")]}, media), present: "", "a.wav": ""}
    assert add(project, files, "eaf").rows()[0][:4] == [present, "hi", start, start + 1]


@pytest.mark.parametrize("entity", ['SYSTEM "secret.txt"', '"inner"'])
def test_an_eaf_expands_no_entity(project, entity):
    content = f"<!DOCTYPE a [<!ENTITY e {entity}>]>" + FILES["eaf"].replace("three", "&e;")
    assert "entit" in add(project, {"a.eaf": content, "secret.txt": "secret"}, "eaf").refusal()


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize(
    "times",
    ["00:00:0x,000 --> 00:00:02,000", "00:00:01,000 -> 00:00:02,000", "x --> 00:02.000", "00:01.0 --> 00:02.0 text"],
)
def test_a_damaged_cue_is_reported_and_joins_no_other(project, suffix, gap, times):
    blocks = ["1\n00:00:00,000 --> 00:00:05,000\none", f"2\n{times}\ntwo", "3\n00:00:03.000 --> 00:00:04.000\na --> b"]
    head = "WEBVTT\n\n" if suffix == "vtt" else "\n\n"
    files = {f"a.{suffix}": head + gap.join(blocks), "a.wav": ""}
    assert cues(project, files, suffix) == [(0, 5, "one"), (3, 4, "a --> b")]
    assert project.problems("line", "value") == [(5 + len(gap), blocks[1])]


def test_a_cues_markup_is_not_its_text_and_one_voice_is_its_speaker(project):
    content = "WEBVTT - x\nKind: captions\n\nNOTE a\nb\n\nSTYLE\n::cue {}\n\n00:01.000 --> 00:02.000 align:start\n"
    content += "<v.loud Ama B><i>R&amp;D</i> <00:01.500><c.red>1 < 2</c> <unk>\n\n"
    content += "00:02.000 --> 00:03.000\n \n<v A>yes\n<v B>no\n"
    rows = add(project, {"a.en.vtt": content, "a.mp4": ""}, "vtt").rows()
    assert rows[0] == ["a.mp4", "R&D 1 < 2 <unk>", 1, 2, "en", "Ama B"]
    assert rows[1] == ["a.mp4", " \nyes\nno", 2, 3, "en", None]
    assert project.problems() == []


@pytest.mark.parametrize(
    ("expected", "recordings"),
    [
        ({"tg/1": "wav/1.wav"}, []),
        ({"1": "1.wav"}, ["1.mp4", "old/1.wav"]),
        ({"1.wav": "1.wav", "Take": "take.flac"}, []),
        ({"grids/anna/1": "sound/anna/1.wav", "grids/bert/1": "sound/bert/1.wav"}, []),
        ({"anna/1": None, "bert/2": "bert/2.wav"}, ["bert/1.wav"]),
        ({"anna/1": None, "bert/1": "bert/1.wav"}, []),
        ({"anna/1": None, "bert/1": None}, ["wav/1.wav"]),
        ({"tg/1": None}, ["anna/1.wav", "bert/1.wav"]),
        ({"a": "a.wav", "A": None, "a.2": None}, []),
    ],
)
def test_annotations_get_their_own_recording_or_none(project, expected, recordings):
    files = {f"{stem}.TextGrid": ONE for stem in expected}
    files |= dict.fromkeys(filter(None, [*recordings, *expected.values()]), "")
    assert [row[0] for row in add(project, files, "TextGrid").rows()] == [
        expected[it] for it in sorted(expected, key=lambda stem: f"{stem}.T")
    ]
    assert len(project.problems()) == list(expected.values()).count(None)


def test_a_required_recording_that_is_absent_refuses_the_table(project):
    add(project, {"a.srt": FILES["srt"]}, "srt", columns=columns("transcription", audio_path="file_path"))
    assert "found no recording" in project.refusal()


def test_subtitles_of_no_language_are_not_passed_over_in_silence(project):
    files = {"a.en.srt": FILES["srt"], "a.fr.srt": FILES["srt"], "b.srt": FILES["srt"], "a.mp4": "", "b.mp4": ""}
    assert cues(project, files, "srt", tiers="en") == CUES
    assert project.problems("file") == [("b.srt",)]
