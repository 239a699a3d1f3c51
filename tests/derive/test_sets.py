import io
import json
import shutil

import pyarrow.parquet as pq
import pytest
import soundfile
import yaml

import pipeline
from tests.support import REPO, SHARED, columns, needs_shared, speech, tone, write

pytestmark = pytest.mark.slow  # Each build starts a process for its query.


def published(project, *names, dataset="set"):
    return sorted(map(tuple, pipeline.read(dataset, project.out)[list(names)].values))


def reports(project, *arguments, status=0):
    return {it["dataset_id"]: it for it in project.json("ingest", *arguments, status=status)}


def statuses(project):
    return {line["dataset_id"]: line["status"] for line in project.json("status")}


def test_an_utterance_is_in_a_set_once_and_test_wins(project, corpus, add_set):
    rows = [("1.wav", "a", "ann", split) for split in ("validated", "train", "test", "dev")]
    rows += [("2.wav", "b", "bo", "validated"), ("2.wav", "b", "bo", "train"), ("3.wav", "c", "cy", "train")]
    corpus("cv", *rows, language="tw", license="CC0-1.0")
    corpus("copy", ("3-renamed.wav", "c!", "cy", "dev"))
    report = reports(add_set(["cv", "copy"]))["set"]
    assert published(project, "transcription", "split") == [("a", "test"), ("b", "train"), ("c!", "dev")]
    assert report["problems"] == {"duplicate": 5}
    assert report["made_from"] == {"cv": 1, "copy": 1}
    assert report["hours"]["language"] == pytest.approx({"tw": 0.103 / 3600, "unknown": 0.053 / 3600})


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM utterances",
        "SELECT audio_path, 'hidden ' || length(transcription) AS transcription FROM utterances",
        "FROM radio",
    ],
)
def test_nothing_held_out_stays_whatever_the_query_hides(project, corpus, add_set, query):
    corpus("cv", ("1.wav", "Café au lait", "ann", "test"), ("9.wav", "free", "zed", "train"))
    shared = [("1-copy.wav", "x", "bo", "a"), ("2.wav", "y", "ANN", "a"), ("3.wav", "cafe\u0301 au lait!", "cy", "a")]
    corpus("radio", *shared, ("4.wav", "free", "zed", "a"))
    report = reports(add_set(["radio"], query, hold_out=["cv/test"]))["set"]
    assert published(project, "audio_path", "split") == [(f"{project.data}/radio/4.wav", "a")]
    assert report["problems"] == {"held_out": 3}
    assert [message.split()[1:3] for (message,) in project.problems("message")] == [
        ["audio", "with"],
        ["a", "speaker"],
        ["a", "sentence"],
    ]


def test_sets_build_on_sets_in_order_and_follow_what_is_not_pinned(project, corpus, add_set):
    corpus("z", ("1.wav", "one", "ann", "train"), language="tw")
    add_set(["b"], name="a")
    add_set(["z"], name="b")
    assert list(reports(add_set(["z@1"], name="pinned"))) == ["z", "b", "a", "pinned"]
    corpus("z", ("1.wav", "one", "ann", "train"), ("2.wav", "two", "bo", "train"), language="tw")
    project.run("ingest", "z")
    assert statuses(project) == {"a": "published", "b": "stale", "pinned": "published", "z": "published"}
    assert {name: it["status"] for name, it in reports(project).items() if it["rows"] == 2} == {
        "z": "unchanged",
        "b": "published",
        "a": "published",
    }
    assert published(project, "language", "source_dataset_id", dataset="a") == [("tw", "z")] * 2
    assert project.json("diff", "a")["added"] == 1
    assert project.json("prune", "z", "--keep", 1)[0]["versions"] == []
    assert reports(project, "pinned", "--force")["pinned"]["rows"] == 1


def test_a_new_release_under_another_folder_changes_only_its_changed_rows(project, add_set):
    def release(folder, text):
        write(
            project.home / folder,
            {"m.csv": f"file,text\na.wav,same\nb.wav,{text}\n", "a.wav": tone(), "b.wav": tone(2)},
        )
        shutil.make_archive(str(project.data / "cv"), "tar", project.home, folder)
        project.run("ingest")

    add_set(["cv"]).add(name="cv", index_file="m.csv", columns=speech())
    release("v1", "helo")
    release("v2", "hello")
    result = project.json("diff", "set")
    assert [result[kind] for kind in ("added", "removed", "changed", "moved")] == [0, 0, 1, 0]


@pytest.fixture
def talk(project):
    index = "file,text,start_ms,end_ms\nt.wav,first,0,1000\nt.wav,last,3000,-1\nt.wav,lost,soon,later\n"
    project.add({"m.csv": index, "t.wav": tone(5)}, "talk", columns=speech() | columns("start_ms", "end_ms"))


def test_segments_reach_the_trainer_through_a_set(project, talk, add_set):
    assert reports(add_set(["talk"]))["set"]["problems"] == {"malformed_row": 1}
    project.run("export", "set", "--format", "hf", "--to", project.home / "hf")
    heard = [
        soundfile.read(io.BytesIO(it["bytes"]))[0]
        for it in pq.read_table(project.home / "hf/data")["audio"].to_pylist()
    ]
    whole = soundfile.read(project.data / "talk/t.wav")[0]
    assert [list(cut) for cut in heard] == [list(whole[:16000]), list(whole[48000:])]


@pytest.mark.parametrize("selected", ["audio_path, transcription", "audio_path, transcription, start_time"])
def test_segments_without_their_times_are_refused(project, talk, add_set, selected):
    add_set(["talk"], f"SELECT {selected} FROM utterances")
    assert "leaves out their times" in reports(project, status=1)["set"]["error"]


def test_a_query_cannot_name_a_file_that_its_datasets_do_not(project, corpus, add_set):
    write(project.home, {"private.wav": tone()})
    corpus("cv", ("1.wav", "one", "ann", "train"))
    add_set(["cv"], f"SELECT audio_path FROM utterances UNION ALL SELECT '{project.home}/private.wav'")
    assert reports(project)["set"]["problems"] == {"unresolved_path": 1}
    assert len(published(project, "audio_path")) == 1


@pytest.fixture
def anonymous(corpus, add_set):
    """A set that has lost the speakers and texts of `cv`."""
    rows = [("1.wav", "one", "ann", "train"), ("2.wav", "two", "bo", "test")]
    corpus("cv", *rows, ("3.wav", "three", "bo", "train"), ("4.wav", "Two!", "cy", "train"))
    add_set(["cv"], "SELECT audio_path, audio_path AS transcription FROM utterances", name="anonymous")


@pytest.mark.parametrize(("source", "held"), [("anonymous", "cv"), ("cv", "anonymous"), ("anonymous", "anonymous")])
def test_what_an_earlier_set_left_out_is_still_held_out(project, anonymous, add_set, source, held):
    reports(add_set([source], hold_out=[f"{held}/test"]))
    assert published(project, "audio_path") == [(f"{project.data}/cv/1.wav",)]


def test_clips_under_another_name_cannot_escape_the_hold_out(project, corpus, add_set):
    corpus("cv", ("1.wav", "one", "ann", "train"), ("2.wav", "two", "bo", "test"))
    add_set(["cv"], "SELECT audio_path AS wav FROM utterances", task="LLM", hold_out=["cv/test"], hold_out_by=["audio"])
    assert "'wav' holds clips" in reports(project, status=1)["set"]["error"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FROM first", "test"),
        ("FROM utterances WHERE transcription <> 'é'; -- a remark", "test"),
        ("SELECT * REPLACE ('dev' AS partition) FROM first", "dev"),
        ("SELECT audio_path, 'dev' AS Partition FROM utterances", "dev"),
        ("SELECT audio_path, partition, 'dev' AS split FROM utterances", "dev"),
    ],
)
def test_a_row_keeps_its_sets_partition_unless_the_query_gives_another(project, corpus, add_set, query, expected):
    corpus("cv", ("1.wav", "one", "ann", "train"))
    add_set(["cv"], name="first", split={"test": 1})
    reports(add_set(["first"], query))
    assert published(project, "split") == [(expected,)]


@pytest.mark.parametrize(
    ("keys", "words", "seconds"),
    [({"time_unit": "ms"}, "in another unit", 0.002), ({"roles": {"start": None}}, "taken for the start", 5)],
)
def test_a_datasets_own_times_are_not_misread(project, add_set, keys, words, seconds):
    files = {"m.csv": "file,text,start,end\nt.wav,word,1,3\n", "t.wav": tone(5)}
    project.add(files, "talk", columns=speech() | columns("start", "end"), **keys)
    assert words in reports(add_set(["talk"], "FROM talk"), status=1)["set"]["error"]
    hours = reports(add_set(["talk"], "FROM talk", **keys))["set"]["hours"]["dataset"]
    assert hours == pytest.approx({"talk": seconds / 3600})


@pytest.mark.parametrize("end", ["100", "-1"])
def test_a_cut_counts_only_the_audio_that_its_clip_has(project, add_set, end):
    project.add({"m.csv": "file,text\nt.wav,word\n", "t.wav": tone(5)}, "talk", columns=speech())
    add_set(["talk"], f"SELECT * REPLACE (2 AS start_time, {end} AS end_time) FROM utterances")
    assert reports(project)["set"]["hours"]["dataset"] == pytest.approx({"talk": 3 / 3600})


def test_the_clock_is_refused_behind_a_macro(project, corpus, add_set):
    corpus("cv", ("1.wav", "one", "ann", "train"))
    add_set(["cv"], "SELECT *, ago(INTERVAL 1 DAY) AS yesterday FROM utterances")
    assert "other rows at each run" in reports(project, status=1)["set"]["error"]


def test_a_set_of_text(project, add_set):
    project.add({"m.csv": "text,split\nOne.,train\ntwo,train\nTwo!,train\none,test\n"}, "words")
    add_set(["words"], "FROM words", task="LLM", hold_out=["words/test"], split={"train": 0.5, "dev": 0.5})
    assert reports(project)["set"]["problems"] == {"held_out": 2}
    assert len(set(published(project, "split"))) == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"datasets": ["cw"]}, "no schema has the dataset_id 'cw'"),
        ({"datasets": ["set"]}, "set -> set"),
        ({"datasets": ["loop"]}, "set -> loop -> set"),
        ({"datasets": ["cv/test"]}, "whole datasets"),
        ({"datasets": ["cv"], "split": {"train": 80, "test": 20}}, "add up to 1"),
        ({"datasets": ["cv"], "columns": columns("a")}, "takes no columns"),
    ],
)
def test_a_wrong_set_is_a_schema_error(project, corpus, add_set, keys, words):
    corpus("cv", ("1.wav", "one", "ann", "train"))
    add_set(["set"], name="loop")
    add_set(**keys)
    assert words in project.run("validate", project.schema, status=1).stderr
    assert statuses(project)["set"] == "invalid"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"datasets": ["cv@7"]}, "no version 7"),
        ({"datasets": ["cv"], "hold_out": ["cv/tset"]}, "'tset', which cv has not published"),
        ({"datasets": ["cv"], "hold_out": ["cv"]}, "(1 held_out)"),
    ],
)
def test_a_set_that_cannot_be_built_says_why(project, corpus, add_set, keys, words):
    corpus("cv", ("1.wav", "one", "ann", "train"))
    assert words in reports(add_set(**keys), status=1)["set"]["error"]


def test_a_set_waits_for_its_datasets(project, add_set):
    add_set(["cv"]).add(name="cv", index_file="m.csv")
    assert reports(project)["set"]["status"] == "no_data"
    assert "not all of 'cv' are published" in project.run("ingest", "set", status=1).stderr


def test_the_example_set_from_python(project):
    project.add_examples().run("ingest")
    assert pipeline.ingest(REPO / "schemas/sets/example-set.yaml", out=project.out).rows == 5


@needs_shared
def test_validated_less_all_that_dev_and_test_have(project, add_set):
    corpus = SHARED / "real/cv22-tw"
    project.add(name="cv22-tw", **yaml.safe_load((corpus / "schema.yaml").read_text()))
    write(project.data, {"cv22-tw": corpus})
    query = "SELECT * FROM utterances WHERE partition = 'validated'"
    add_set(["cv22-tw"], query, hold_out=["cv22-tw/dev", "cv22-tw/test"]).run("ingest")
    validated, test = (pipeline.read("cv22-tw", project.out, name) for name in ("validated", "test"))
    for name in ("audio_path", "speaker_id", "transcription"):
        validated = validated[~validated[name].isin(test[name])]
    assert published(project, "audio_path") == sorted((path,) for path in validated["audio_path"])
    assert json.loads((project.out / "set/_versions/1.json").read_text())["made_from"][0]["version"] == 1
