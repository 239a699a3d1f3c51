import json

import pytest

from pipeline.readers import json_stream
from tests.support import columns, speech, tone, write

RECORDS = [{"id": "a", "text": 'Ɛ "one"\n', "n": 1e22}, {"id": "b", "text": "Two", "n": -12.5}]
KEYED = {record["id"]: {"text": record["text"], "n": record["n"]} for record in RECORDS}
ROWS = [["a", 'Ɛ "one"\n', "1e+22"], ["b", "Two", "-12.5"]]
COLUMNS = columns("id", "text", "n")


@pytest.mark.parametrize("block", [1, 1 << 20])
@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (json.dumps(RECORDS), {}),
        ("\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"), {}),
        (json.dumps(KEYED, indent=1), {}),
        (json.dumps({"v": 1e22, "data": {"x": [1], "rows": RECORDS}, "z": 10}), {"record_path": "data.rows"}),
        (json.dumps({"data": KEYED}), {"record_path": "data"}),
    ],
    ids=["list", "windows", "keyed", "nested", "nested and keyed"],
)
def test_each_shape_gives_the_same_rows_wherever_its_blocks_end(project, monkeypatch, block, text, keys):
    monkeypatch.setattr(json_stream, "_BLOCK", block)
    assert project.add({"m.JSON": text}, columns=COLUMNS, **keys).rows() == ROWS


def test_a_file_may_be_larger_than_any_one_record_may(project, monkeypatch):
    monkeypatch.setattr(json_stream, "_BLOCK", 50)
    monkeypatch.setattr(json_stream, "MAX_FILE_BYTES", 200)
    files = {"m.json": {"rows": RECORDS * 50}}
    assert len(project.add(files, columns=COLUMNS, record_path="rows").rows()) == 100
    assert "as `record_path`" in project.add(files, columns=COLUMNS).refusal()


def test_a_field_of_the_file_may_follow_its_records(project):
    project.add({"m.json": {"rows": RECORDS, "by": "Ann"}}, columns=columns("id", "by"), record_path="rows")
    assert project.rows() == [["a", "Ann"], ["b", "Ann"]]


def test_a_repeated_id_loses_no_record(project):
    assert project.add({"m.json": '{"a": {"n": "x"}, "a": {"n": "y"}}'}).rows() == [["a", "x"], ["a", "y"]]


def test_a_records_own_id_stays_beside_its_key(project):
    assert project.add({"m.json": {"k": {"id": "a"}}}, columns=columns("key", "id")).rows() == [["k", "a"]]


def test_an_object_of_texts_gives_ids_and_values(project):
    assert project.add({"m.json": {"a": "One"}}, columns=columns("id", "value")).rows() == [["a", "One"]]


def test_init_pairs_an_object_of_texts_with_its_audio(project):
    write(project.root, {"m.json": {"u1": "It is one.", "u2": "It is two."}, "u1.wav": tone(0.1), "u2.wav": tone(0.2)})
    project.run("init", project.root, "--write")
    assert project.rows() == [["u1.wav", "It is one."], ["u2.wav", "It is two."]]


def test_an_object_whose_keys_the_schema_names_is_one_record(project):
    assert project.add({"m.json": KEYED}, columns=columns("b.text")).rows() == [["Two"]]


def test_a_bad_record_is_reported_by_its_line(project):
    project.add({"m.json": '[\n{"id": "a"},\n7,\n{"id": "b"}]'}).ingest()
    assert project.problems() == [("malformed_row", "m.json", 3)]


@pytest.mark.parametrize("end", ["", ",", ',\n{"id": "c', ",]", ' {"id": "c"}]', "] ]"])
def test_a_damaged_file_is_refused_with_its_line(project, end):
    project.add({"m.json": '[{"id": "a"},\n{"id": "b"}' + end})
    assert f"line {2 + end.count(chr(10))}: not valid JSON" in project.refusal()


def test_ever_new_keys_are_refused_unless_columns_are_declared(project):
    files = {"m.json": [{"id": "a", f"word{at}": 1} for at in range(5_000)] + [{"id": "b", "last": "x"}]}
    assert "over 2,000 different keys" in project.add(files).refusal()
    assert project.add(files, columns=columns("id", last={"optional": True})).rows()[-1] == ["b", "x"]


SPEECHBRAIN = {f"u{at}": {"file": f"{{data_root}}/s/{at}.wav", "text": f"{{it}}/ is word {at}"} for at in range(3)}


def test_a_placeholder_for_the_root_is_dropped_from_paths_only(project):
    project.add({"m.json": SPEECHBRAIN} | {f"s/{at}.wav": tone(0.1) for at in range(3)}, columns=speech())
    assert project.rows()[0] == ["s/0.wav", "{it}/ is word 0"]


def test_init_drafts_speechbrains_manifests(project):
    records = {
        f"u{at}": {"wav": f"{{data_root}}/s/{at}.wav", "length": 0.1, "phn": f"w er d {at}", "wrd": f"WORD OF {at}"}
        for at in range(6)
    }
    items = list(records.items())
    write(project.root, {"train.json": dict(items[:4]), "test.json": dict(items[4:])})
    write(project.root, {f"Corpus/s/{at}.wav": tone(0.1) for at in range(6)})
    project.run("init", project.root, "--write")
    assert sorted(row[:2] for row in project.rows()) == [[f"Corpus/s/{at}.wav", f"WORD OF {at}"] for at in range(6)]
