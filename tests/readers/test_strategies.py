import os

import pytest

import pipeline
from tests.support import columns, speech, write

SIDECARS = {"root_strategy": "paired_glob", "file_pattern": "**/*.txt", "audio_extension": ".wav"}
JSON = {"root_strategy": "paired_glob", "format": "json", "file_pattern": "*.json"}


def test_an_index_is_found_at_the_shallowest_depth_and_never_among_equals(project):
    files = {"x/m.csv": "file,text\na.wav,new\n", "x/a.wav": "", "x/old/m.csv": "", "__MACOSX/m.csv": ""}
    assert project.add(files, index_file="m.csv", columns=speech()).rows() == [["x/a.wav", "new"]]
    assert "'x/m.csv', 'y/m.csv'" in project.add({"y/m.csv": ""}, index_file="m.csv").refusal()
    assert "strict" in project.add(index_file="m.csv", strict=True).refusal()


def test_splits_share_their_columns_and_a_missing_one_is_reported(project):
    files = {"w/cv/a.tsv": "file\ttext\n1\tx\n", "w/cv/b.tsv": "n\ttext\tfile\n2\ty\t1\n", "w/cv/clips/1": ""}
    mapped = speech() | columns(n={"dtype": "int", "optional": True})
    project.add(files, root_strategy="multi_split", splits=["b", "a", "c"], base_audio_path="cv/clips", columns=mapped)
    assert project.rows() == [["w/cv/clips/1", "x", "a", None], ["w/cv/clips/1", "y", "b", 2]]
    assert project.ingest().partitions == {"a": 1, "b": 1, "c": 0}
    assert project.problems("kind", "value") == [("missing_split", "c")]


def test_a_split_files_own_split_column_is_not_lost(project):
    project.add({"all.tsv": "text\tsplit\nx\ttrain\n"}, root_strategy="multi_split", splits=["all"]).ingest()
    assert pipeline.read("set", project.out).to_dict("records") == [
        {"text": "x", "split": "all", "source_split": "train"}
    ]


def test_text_sidecars_that_cannot_be_used_are_reported_in_their_partition(project):
    files = {f"a/{n}{suffix}": "x" for n in range(4) for suffix in (".txt", ".wav")}
    files |= {
        "b/1.TXT": "\ufeffone\r\ntwo\r\n",
        "b/1.WAV": "",
        "b/2.txt": "alone",
        "b/3.txt": "x".encode("utf-16-le"),
        "b/3.wav": "",
    }
    project.add(files | {"b/4.txt": project.home / "nothing"}, **SIDECARS)
    assert project.rows()[-1] == ["b/1.WAV", "one\ntwo", "b"]
    assert sorted(project.problems("kind", "file")) == [
        ("unpaired_sidecar", "b/2.txt"),
        ("unreadable_file", "b/3.txt"),
        ("unreadable_file", "b/4.txt"),
    ]
    assert {line["partition"]: line["problems"] for line in project.json("status")}["b"] >= 2


def test_a_file_name_that_is_not_text_is_reported(project):
    project.add({"a.wav": "", os.fsdecode(b"caf\xe9.wav"): ""}, root_strategy="glob", file_pattern="*.wav")
    assert len(project.rows()) == 1
    assert project.problems("kind", "file") == [("unreadable_file", "caf\\udce9.wav")]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*.x", ["a/b/c.x", "a/b.x", "a-b/c.x", "a.x"]), ("b/*.x", ["a/b/c.x"]), ("a/**/[bc].x", ["a/b/c.x", "a/b.x"])],
)
def test_patterns_match_at_any_depth_in_path_order(project, pattern, expected):
    project.add(
        dict.fromkeys(["a.x", "a-b/c.x", "a/b.x", "a/b/c.x", "a/._b.x"], ""), root_strategy="glob", file_pattern=pattern
    )
    assert [row[0] for row in project.rows()] == expected


def test_json_values_keep_their_spelling(project):
    record = '{"a": 1.10, "b": 12345678901234567890, "c": true, "d": [1.0, {"k": "é"}], "e": null, "f": {"g": "007"}}'
    project.add({"1.json": f"[{record}]"}, columns=columns(*"abcde", "f.g"), **JSON)
    assert project.rows() == [["1.10", "12345678901234567890", "true", '[1.0, {"k": "é"}]', None, "007"]]


def test_json_records_and_files_that_cannot_be_used_are_reported(project):
    good = {"text": "file", "r": [{"text": "own"}, *[{}] * 5, 7]}
    files = {
        "1.json": good,
        "2.json": '{\n"r": [',
        "3.json": {"r": [{"other": 1}]},
        "4.json": {"x": []},
        "5.json": '"\\ud800"',
    }
    project.add(files, columns=columns("text"), record_path="r", **JSON)
    assert project.rows() == [["own"], *[["file"]] * 5]
    assert project.problems() == [
        ("malformed_row", "1.json", None),
        ("unreadable_file", "2.json", 2),
        ("malformed_row", "3.json", None),
        ("unreadable_file", "4.json", None),
        ("unreadable_file", "5.json", None),
    ]


def test_audio_extension_completes_or_supplies_the_audio(project):
    files = {"d/a.m.json": {}, "d/a.wav": "", "d/b.json": {"audio_path": "other"}, "other.wav": ""}
    project.add(files, columns=columns(audio_path="file_path"), audio_extension=".wav", **JSON)
    assert project.rows() == [["d/a.wav"], ["other.wav"]]


def test_json_lines_with_a_late_field_and_a_broken_line(project):
    lines = '{"text": "a\u2028b"}\r\n\n{"text": \n{"text": "c", "n": 1}'
    project.add({"m.jsonl": lines}, columns=columns("text", n={"dtype": "int", "optional": True}))
    assert project.rows() == [["a\u2028b", None], ["c", 1]]
    assert project.problems("kind", "line", "value") == [("malformed_row", 3, '{"text": ')]


def test_load_warns_once_of_problems_and_of_a_broken_contract(project):
    project.add({"m.csv": "n\n1\nx\ny\n"}, task="llm", columns=columns(n="int"))
    with pytest.warns(UserWarning) as caught:
        assert len(pipeline.load(project.schema, project.root)) == 3
    # The garbage collector may warn meanwhile of a file that another test left open.
    ours = [warning for warning in caught if issubclass(warning.category, UserWarning)]
    assert [warning.category for warning in ours] == [pipeline.TaskValidationWarning, pipeline.DataLoadWarning]
    assert "2 bad_number (first at m.csv:3)" in str(ours[1].message)
    assert not project.out.exists()


def test_json_keys_in_another_case_objects_and_fixed_decimals(project):
    lines = '{"who": "a", "n": 2.000}\n{"Who": "b", "n": 1}\n{"who": {"id": 2}, "n": 1}\n{"WHO ": "d", "n": 1}'
    project.add({"m.jsonl": lines}, columns=columns("who", n="int"))
    assert project.rows() == [["a", 2], ["b", 1], ['{"id": 2}', 1], ["d", 1]]


def test_a_malformed_record_is_shown_by_its_number_and_its_own_text(project):
    project.add(
        {"1.json": {"words": ["w"] * 99, "r": [{"t": "x"}, {"u": 1}]}}, columns=columns("t"), record_path="r", **JSON
    ).ingest()
    assert project.problems("value", "message") == [('{"u": 1}', "record 2 lacks 't'")]


def test_a_pattern_matches_a_linked_folder_by_the_links_name_once(project):
    links = {"b/clips": project.root / "store", "c/clips": project.root / "store", "store/loop": project.root / "b"}
    project.add({"a/clips/1.wav": "", "store/2.wav": ""} | links, root_strategy="glob", file_pattern="clips/*.wav")
    assert [row[0] for row in project.rows()] == ["a/clips/1.wav", "b/clips/2.wav"]


def test_a_split_may_lack_an_optional_column_and_its_templates_columns(project):
    mapped = columns("t", f={"dtype": "file_path", "optional": True, "path_template": "${s}_${value}"})
    files = {"a.tsv": "t\tf\ts\nx\t1\tv\n", "b.tsv": "t\ny\n", "v_1": ""}
    assert project.add(files, root_strategy="multi_split", splits=["a", "b"], columns=mapped).rows() == [
        ["x", "v_1", "a"],
        ["y", None, "b"],
    ]


def test_sidecars_read_by_worker_processes_keep_their_order_and_faults(project, monkeypatch):
    monkeypatch.setattr("pipeline.storage.disk._FILES_WORTH_WORKERS", 1)
    write(project.home, {"private": "secret"})
    files = {f"{n:03}.txt": f"é{n} " * 100 for n in range(501)} | {
        "100.txt": b"\xff",
        "200.txt": project.home / "private",
    }
    project.add(files, root_strategy="glob", file_pattern="*.txt", columns=columns("content"))
    assert project.rows() == [[(f"é{n} " * 100).strip()] for n in range(501) if n not in (100, 200)]
    assert project.problems("kind", "file") == [("unreadable_file", "100.txt"), ("outside_root", "200.txt")]
    assert project.ingest().status == "unchanged"


@pytest.mark.parametrize("other", ["a.json", "a.2.json"])
def test_a_json_sidecar_never_takes_audio_that_could_be_anothers(project, other):
    files = {"a.1.json": {"n": 1}, other: {"n": 2}, "a.wav": "", "a.2.wav": ""}
    project.add(files, columns=columns("n", audio_path="file_path"), audio_extension=".wav", **JSON).ingest()
    assert project.problems("kind", "file") == [("unresolved_path", "a.1.json")]
