"""A draft must give each row its own text, clip and times, in this release and the next."""

import json

import pytest
import yaml

import pipeline
from tests.draft.support import LINES
from tests.support import tone, write

pytestmark = pytest.mark.filterwarnings("ignore::pipeline.DataLoadWarning")
RUSSIAN = [
    "Утром над рекой стоял густой туман.",
    "Бабушка испекла пирог с вишней.",
    "Мы опоздали на последний автобус.",
]


def drafted(project, files):
    write(project.root, files)
    return yaml.safe_load(project.run("init", project.root).stdout)


def rows(row):
    return "".join(row.format(n=n, line=line, who="ab"[n % 2]) + "\n" for n, line in enumerate(LINES))


@pytest.mark.parametrize(
    ("encoding", "said"),
    [
        ("cp1251", RUSSIAN),
        ("koi8-r", RUSSIAN),
        ("utf-16-le", RUSSIAN),
        ("cp1250", ["Příliš dlouho čekáme na vlak.", "Děti běží přes louku k řece.", "Žádný kůň tu není."]),
        ("cp1252", ["Él llegó por la mañana.", "¿Dónde está el baño?", "Déjà vu, très tôt."]),
        ("cp932", ["今日は雨が降っています。", "駅まで歩いて行きましょう。", "猫が窓の外を見ている。"]),
    ],
)
@pytest.mark.parametrize("layout", ["index", "text", "json", "tree"])
def test_the_encoding(project, encoding, said, layout):
    texts = {
        "index": {"m.tsv": "file\ttext\n" + "".join(f"c{n}.wav\t{line}\n" for n, line in enumerate(said))},
        "text": {f"c{n}.txt": line for n, line in enumerate(said)},
        "json": {f"c{n}.json": json.dumps({"text": line}, ensure_ascii=False) for n, line in enumerate(said)},
        "tree": {f"txt/c{n}.txt": line for n, line in enumerate(said)},
    }[layout]
    files = {name: text.encode(encoding) for name, text in texts.items()} | {f"c{n}.wav": "" for n in range(3)}
    assert pipeline.load(drafted(project, files), project.root)["transcription"].tolist() == said


def test_one_damaged_byte_does_not_turn_utf8_into_a_code_page(project):
    index = ("file\ttext\n" + "".join(f"{n}.wav\t{line}\n" for n, line in enumerate(RUSSIAN))).encode() + b"\xff\n"
    write(project.root, {"m.tsv": index} | {f"{n}.wav": "" for n in range(3)})
    assert "line 5" in project.run("init", project.root, status=1).stderr


@pytest.mark.parametrize(
    ("files", "clip"),
    [
        ({"m.tsv": "file\ttext\n" + rows("c{n}.wav\t{line}")}, "clips/c{n}.wav"),
        ({"meta/m.tsv": "file\ttext\n" + rows("c{n}\t{line}")}, "clips/{who}/c{n}.wav"),
        (
            {f"xx/{split}.tsv": "file\ttext\n" + rows("c{n}.wav\t{line}") for split in ("train", "test")},
            "xx/w/c{n}.wav",
        ),
        ({f"s/{who}/m.tsv": "file\ttext\n" + rows("c{n}.wav\t{line}") for who in "ab"}, "s/[ab]/w/c{n}.wav"),
        ({f"txt/c{n}.txt": line for n, line in enumerate(LINES)}, "wav/c{n}.wav"),
        ({f"j/{n}.json": {"file": f"c{n}.wav", "text": line} for n, line in enumerate(LINES)}, "wav/c{n}.wav"),
        ({}, "{who}/c{n}.wav"),
    ],
)
def test_a_draft_fits_the_next_release(project, files, clip):
    clips = [clip.format(n=n, who="ab"[n % 2]).replace("[ab]", section) for n in range(4) for section in "ab"]
    schema = drafted(project, {f"corpus-1.0/{name}": it for name, it in (files | dict.fromkeys(clips, "")).items()})
    before = pipeline.load(schema, project.root)
    (project.root / "corpus-1.0").rename(project.root / "corpus-2.0")
    after = pipeline.load(schema, project.root)
    assert after["audio_path"].tolist() == [path.replace("corpus-1.0", "corpus-2.0") for path in before["audio_path"]]
    assert after.drop(columns="audio_path").equals(before.drop(columns="audio_path"))


@pytest.mark.parametrize(
    ("row", "clip"),
    [
        ("w/{who}/{n}.wav\t\t{line}", "w/ann/{n}.wav"),
        ("/far/away/{who}/{n}.wav\t\t{line}", "w/ann/{n}.wav"),
        ("{n}.wav\t{who}\t{line}", "w/ann/{n}.wav"),
        ("{n}\t{who}\t{line}", "w/ann/{n}.wav"),
    ],
)
def test_a_missing_speaker_is_not_covered_by_another(project, row, clip):
    index = "file\tspeaker\ttext\n" + rows(row.replace("{who}", "ann")) + rows(row.replace("{who}", "bob"))
    schema = drafted(project, {"m.tsv": index} | {clip.format(n=n): "" for n in range(4)})
    project.schema.write_text(yaml.safe_dump(schema))
    project.ingest()
    assert project.problems("row") == [(4,), (5,), (6,), (7,)]


SPANS = [(1, 3), (3, 4), (5, 8), (9, 10)]


@pytest.mark.parametrize(
    ("header", "cells", "last_role", "unit"),
    [
        ("offset,duration", "{start},{length}", "duration", None),
        ("begin,stop", "{start},{end}", "end", None),
        ("onset,offset", "{start},{end}", "end", None),
        ("startMs,endMs", "{start}000,{end}000", "end", "ms"),
        ("start,end", "{start}000,{end}000", "end", "ms"),
        ("in,out", "0:{start:02},0:{end:02}", "end", None),
        ("von,bis", "{start},{end}", "end", None),
        ("von,lang", "{start}000,{length}000", "duration", "ms"),
    ],
)
def test_times_by_name_or_by_value(project, header, cells, last_role, unit):
    times = [cells.format(start=start, end=end, length=end - start) for start, end in SPANS]
    index = f"nr,file,{header},text\n" + "".join(f"{n},a.wav,{it},Words {'abcd'[n]}\n" for n, it in enumerate(times))
    schema = drafted(project, {"m.csv": index, "a.wav": tone(10, 8000)})
    sources = [schema["columns"][schema["roles"][role]]["source_column"] for role in ("start", last_role)]
    assert sources == header.split(",")
    assert schema.get("time_unit") == unit


def test_what_only_has_a_times_name_is_no_time(project):
    index = "file\tstart\tup\tdown\ttext\n" + rows("{n}.wav\t2021-05-0{n}\t{n}\t9\t{line}")
    schema = drafted(project, {"m.tsv": index} | {f"{n}.wav": "" for n in range(4)})
    assert schema["roles"] == {"audio": "audio_path", "text": "transcription", "start": None}


def test_several_captions_of_a_clip_are_not_cut_by_their_numbers(project):
    index = "file\ttake\tchecked\ttext\n" + rows("{who}.wav\t{n}\t1\t{line}")
    assert "start" not in drafted(project, {"m.tsv": index, "a.wav": tone(5), "b.wav": tone(5)})["roles"]


def test_times_in_the_records_of_a_sidecar(project):
    turns = [{"von": a * 1000, "bis": b * 1000, "text": line} for (a, b), line in zip(SPANS, LINES, strict=True)]
    schema = drafted(project, {"a.json": {"turns": turns}, "a.wav": tone(10, 8000)})
    assert schema["columns"][schema["roles"]["end"]]["source_column"] == "bis"
    assert schema["time_unit"] == "ms"


def test_speakers_who_take_turns_share_a_recording_in_the_folder_of_one(project):
    index = "file\tvon\tbis\tspeaker\ttext\n" + rows("talk\t{n}\t{n}.9\t{who}\t{line}")
    schema = drafted(project, {"m.tsv": index, "a/talk.wav": tone(5)})
    assert pipeline.load(schema, project.root)["audio_path"].tolist() == [f"{project.root}/a/talk.wav"] * 4


def test_a_missing_speakers_segments_are_not_cut_from_anothers_recording(project):
    index = "file\tstart\tend\tspeaker\ttext\n"
    index += "".join(rows("talk.wav\t{n}\t{n}.9\t" + who + "\t{line}") for who in ("ann", "bob"))
    project.schema.write_text(yaml.safe_dump(drafted(project, {"m.tsv": index, "ann/talk.wav": tone(5)})))
    project.ingest()
    assert project.problems("row") == [(4,), (5,), (6,), (7,)]


@pytest.mark.parametrize("times", ["{n}0,{n}2", "{n}0000,{n}2000", "0:{n}0,0:{n}2", "{n}.5,{later}.5"])
def test_clips_that_are_cut_already_are_not_cut_again(project, times):
    index = "".join(f"{n}.wav,{times.format(n=n, later=n + 2)},{line}\n" for n, line in enumerate(RUSSIAN, 1))
    schema = drafted(project, {"m.csv": "file,start,end,text\n" + index} | {f"{n}.wav": tone(2) for n in (1, 2, 3)})
    assert schema["roles"] == {"audio": "audio_path", "text": "transcription", "start": None}
