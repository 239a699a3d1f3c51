"""Roles and times, as the export that a trainer reads shows them."""

import json

import pytest

from tests.support import columns, speech, tone

WHOLE = (None, 6)
LEFT_OUT = None


def exported(project, header, rows, dtype="string", **keys):
    """For each row, its offset and duration in NeMo's manifest, or None if it is left out."""
    lines = [f"a.wav\trow {number}\t{row}" for number, row in enumerate(rows)]
    mapped = speech() | columns(**dict.fromkeys(header.split("\t"), dtype))
    files = {"m.tsv": "\n".join([f"file\ttext\t{header}", *lines]), "a.wav": tone(6)}
    project.add(files, columns=mapped, **keys).ingest()
    project.run("export", "set", "--format", "nemo", "--to", project.home / "nemo", "--force")
    manifest = map(json.loads, (project.home / "nemo/unsplit.jsonl").read_text().splitlines())
    found = {line["text"]: (line.get("offset"), line["duration"]) for line in manifest}
    return [found.get(f"row {number}") for number in range(len(rows))]


@pytest.mark.parametrize("dtype", ["string", "float", "category"])
@pytest.mark.parametrize(
    ("header", "row", "keys"),
    [
        ("start\tend", "1.5\t4", {}),
        ("Start\tEnd", "1,5\t4", {}),
        ("offset\tduration", "1.5\t2.5", {}),
        ("start_ms\tend_ms", "1500\t4000", {}),
        ("start_ms\tduration_ms", "1500\t2500", {}),
        ("start_time\tend_time", "0:01.5\t00:00:04,000", {}),
        ("start_ms\tend_ms", "0:01.5\t4000", {}),
        ("start\tend\tduration", "1.5\t4\t6", {}),
        ("start\tend\tlength", "1.5\t6\t2.5", {"roles": {"duration": "length"}}),
        ("von\tbis", "1500\t4000", {"roles": {"start": "von", "end": "bis"}, "time_unit": "ms"}),
    ],
)
def test_one_stretch_however_it_is_written(project, header, row, keys, dtype):
    assert exported(project, header, [row], dtype, **keys) == [(1.5, 2.5)]


@pytest.mark.parametrize("dtype", ["string", "float"])
def test_an_unreadable_time_is_never_the_whole_clip(project, dtype):
    rows = {
        "1\t2": (1, 1),
        "4\t-1": (4, 2),
        "\t": WHOLE,
        "soon\tlater": LEFT_OUT,
        "1\t": LEFT_OUT,
        "\t2": LEFT_OUT,
        "0:75\t0:80": LEFT_OUT,
        "00:00:01:12\t00:00:02:12": LEFT_OUT,
        "1\tinf": LEFT_OUT,
        "-2\t1": LEFT_OUT,
    }
    assert exported(project, "start\tend", list(rows), dtype) == list(rows.values())


def test_a_row_cut_short_of_its_times_is_left_out(project):
    mapped = speech() | columns(start={"optional": True}, end={"optional": True})
    index = "file,text,start,end\na.wav,one,0,1\na.wav,two,1,2\na.wav,cut off\n"
    project.add({"m.csv": index, "a.wav": tone(3)}, columns=mapped).ingest()
    result = project.json("export", "set", "--format", "nemo", "--to", project.home / "nemo")
    assert result["left_out"] == {"bad_segment": 1}


@pytest.mark.parametrize(
    ("header", "row", "keys", "expected"),
    [
        ("start", "2", {}, (2, 4)),
        ("duration", "2", {}, WHOLE),
        ("start\tend", "Monday\tFriday", {"roles": {"start": None}}, WHOLE),
        ("end", "2", {"roles": {"start": None, "end": "end"}}, (0, 2)),
    ],
)
def test_a_table_with_one_time_or_none(project, header, row, keys, expected):
    assert exported(project, header, [row], **keys) == [expected]


def test_an_end_whose_start_has_an_unknown_name_does_not_start_at_zero(project):
    files = {"m.csv": "file,text,begin,end\na.wav,late,4,5\n", "a.wav": tone(6)}
    project.add(files, columns=speech() | columns("begin", "end")).ingest()
    assert project.json("audit")[0]["findings"]["bad_segment"]["count"] == 1


def test_roles_give_a_raw_index_its_audio_text_and_partitions(project):
    files = {"m.csv": "clip,said,subset\na.wav,hello,dev\n", "a.wav": tone()}
    report = project.add(files, roles={"audio": "clip", "text": "said", "split": "subset"}).ingest()
    project.run("export", "set", "--format", "nemo", "--to", project.home / "nemo")
    line = json.loads((project.home / "nemo/dev.jsonl").read_text())
    assert report.partitions == {"dev": 1}
    assert (line["audio_filepath"], line["text"]) == (f"{project.root}/a.wav", "hello")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"columns": speech(), "roles": {"start": "von"}}, "'von' is not under `columns`"),
        ({"columns": speech(), "roles": {"audio": "transcription"}}, "dtype: file_path"),
        ({"columns": speech(), "roles": {"begin": "transcription"}}, "'speaker'"),
        ({"roles": {"text": "said"}}, "the table has 'file', 'text'"),
        ({"time_unit": "minutes"}, "'ms'"),
    ],
)
def test_a_wrong_role_is_refused_by_name(project, keys, words):
    assert words in project.add({"m.csv": "file,text\na.wav,x\n", "a.wav": ""}, **keys).refusal()
