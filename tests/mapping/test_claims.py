"""A row gets its own file or none, whatever else is lying around."""

import random
import warnings
from pathlib import Path

import pytest

import pipeline
from pipeline.mapping import containing, searches
from tests.mapping.test_paths import resolve
from tests.support import columns, speech, write


def index(*values):
    return "file\ttext\n" + "".join(f"{value}\tx\n" for value in values)


@pytest.mark.parametrize(
    "strategy, files, expected",
    [
        ("direct", ["qT.wav"], {"Qt.wav": None, "qT.wav": "qT.wav"}),
        ("direct", ["ann/1.wav"], {"Ann/1.wav": None, "ann/1.wav": "ann/1.wav"}),
        ("direct", ["qt.wav"], {"Qt.wav": None, "qT.wav": None}),
        ("exact", ["x/ann/1.wav"], {"1.wav": None, "ann/1.wav": "x/ann/1.wav"}),
        ("exact", ["x/ann/1.wav"], {"Ann/1.wav": None, "ann/1.wav": "x/ann/1.wav"}),
        ("exact", ["x/a.b.wav"], {"a.b": None, "a.b.wav": "x/a.b.wav"}),
        ("exact", ["x/ann/1.wav", "x/bo/1.wav"], {"bo/1": "x/bo/1.wav", "ann/1.WAV": "x/ann/1.wav", "cy/1": None}),
        ("exact", ["ann/1.wav"], {"bo/1.wav": None}),
        ("exact", ["ann/day/1.wav"], {"bo/day/1.wav": None}),
        ("exact", ["ann/wav/1.wav"], {"ann/1.wav": "ann/wav/1.wav"}),
        ("exact", ["x/1.txt", "x/2.txt", "x/2.flac"], {"1": None, "2": "x/2.flac"}),
        ("exact", ["1.wav", "bo/2.wav"], {"bo/1.wav": None}),
        ("exact", ["1.wav"], {"n\0l/1.wav": "1.wav", "/n\0l/2.wav": None}),
        ("exact", [], {"1": None, "a/1": None}),
        ("contains", [], {"1": None}),
        ("contains", ["r_70.wav", "r_17.wav", "r_\u0667\u0660.wav"], {"7": None, "\u0667": None}),
        ("contains", ["r_70.wav", "r_7.wav", "r_7.txt"], {"7": "r_7.wav", "70": "r_70.wav"}),
        ("contains", ["r_a_b.wav"], {"r_a": None, "r_a_b": "r_a_b.wav"}),
        ("contains", ["up_down.wav"], {"up": None, "down": None}),
        ("contains", ["day1/r_2.mp3"], {"1": None, "2": "day1/r_2.mp3", "3": None}),
        ("contains", ["joann/r1.wav"], {"ann/r1": None}),
    ],
)
def test_which_value_gets_a_file(project, strategy, files, expected):
    assert resolve(project, files, list(expected), path_match_strategy=strategy) == list(expected.values())
    assert project.problems("value") == [(value,) for value, file in expected.items() if not file]


def test_a_refused_claim_leaves_no_trace_of_the_first_attempt(project):
    words = {"source_column": "file", "dtype": "file_content", "file_extension": ".txt"}
    files = {"m.tsv": index("A", "b", "a"), "a.txt": "first", "b.txt": "second"}
    project.add(files, task="OTH", columns={"words": words})
    assert project.ingest().problems == {"unresolved_path": 1}
    assert project.rows() == [[None], ["second"], ["first"]]
    assert project.ingest().status == "unchanged"


def test_a_tie_is_ambiguous_and_a_loss_is_unresolved(project):
    resolve(project, ["ab.wav", "cd.wav"], ["Ab.wav", "aB.wav", "Cd.wav", "cd.wav"])
    assert project.problems("kind", "message") == [
        ("ambiguous_path", "found only 'ab.wav', which another value names as well"),
        ("ambiguous_path", "found only 'ab.wav', which another value names as well"),
        ("unresolved_path", "found only 'cd.wav', which another value names better"),
    ]


@pytest.mark.parametrize("strategy", ["direct", "exact", "contains"])
def test_rows_may_repeat_a_loose_value(project, strategy):
    assert resolve(project, ["talk.wav"], ["TALK.wav"] * 2, path_match_strategy=strategy) == ["talk.wav"] * 2


@pytest.mark.parametrize("strategy", ["direct", "exact", "contains"])
@pytest.mark.parametrize("old", ["/no/such/place/", "D:\\corpus\\"])
def test_another_machines_paths_are_placed_by_their_tail(project, strategy, old):
    values = [f"{old}{tail}/1.wav" for tail in ("bo/wav", "ann/wav", "cy/wav", "dee")]
    found = resolve(project, ["x/ann/wav/1.wav", "x/bo/wav/1.wav"], values, path_match_strategy=strategy)
    assert found[:2] == ["x/bo/wav/1.wav", "x/ann/wav/1.wav"]
    assert project.problems("row") == [(2,), (3,)]


def test_a_file_that_exists_outside_is_not_replaced_by_its_namesake(project):
    write(project.data, {"other/wav/1.wav": ""})
    assert resolve(project, ["wav/1.wav"], [f"{project.data}/other/wav/1.wav"]) == [None]


def test_many_speakers_with_the_same_names(project):
    values = [f"s{speaker}/{clip}.wav" for speaker in range(30) for clip in range(2)]
    files = [f"all/{value}" for value in values]
    assert resolve(project, files, [*values, "0.wav", "s99/0.wav"], path_match_strategy="exact") == [*files, None, None]
    assert project.problems("kind") == [("ambiguous_path",), ("unresolved_path",)]


@pytest.mark.parametrize("template", [None, "take${value}.wav"])
@pytest.mark.parametrize("optional, problems", [(False, [("the cell is empty",)]), (True, [])])
def test_an_empty_cell(project, template, optional, problems):
    assert resolve(project, ["take.wav"], [" "], optional=optional, path_template=template) == [None]
    assert project.problems("message") == problems


def test_a_missing_file_is_named(project):
    resolve(project, ["wav/a.wav"], ["a", "b"], "wav", file_extension=".wav")
    assert project.problems("message")[0][0].startswith("expected 'wav/b.wav'")


@pytest.mark.parametrize("first, last", [("A.wav", "a.wav"), ("a.wav", "A.wav")])
def test_the_better_value_may_be_in_another_batch(project, first, last):
    filler = f"OTHER.wav\t{'x' * 10_000}\n" * 1_200
    if first == "a.wav":
        filler = filler.replace("OTHER", "other")
    project.add({"m.tsv": f"{index(first)}{filler}{last}\tx\n", "a.wav": "", "other.wav": ""}, columns=speech())
    assert project.ingest().rows == 1_202
    assert project.problems("kind", "value") == [("unresolved_path", "A.wav")]


@pytest.mark.parametrize("before", [{"train.tsv": index("b.wav")}, {}])
def test_a_change_to_another_split_reopens_a_loose_match(project, before):
    files = {"x/test.tsv": index("A.wav"), "x/a.wav": "", "x/b.wav": "", "y/z/keep": ""}
    files |= {f"y/z/{name}": text for name, text in before.items()}
    project.add(files, root_strategy="multi_split", splits=["train", "test"], base_audio_path="x", columns=speech())
    assert project.rows()[0][0] == "x/a.wav"
    assert project.ingest().status == "unchanged"
    write(project.root, {"y/z/train.tsv": index("a.wav")})
    assert [row[0] for row in project.rows()] == [None, "x/a.wav"]


def test_an_unchanged_split_keeps_its_files_and_is_not_rewritten(project):
    files = {"train.tsv": index("a.wav"), "test.tsv": index("b.wav"), "a.wav": "", "b.wav": ""}
    project.add(files, root_strategy="multi_split", splits=["train", "test"], columns=speech()).ingest()
    before = project.versions()["train"]
    write(project.root, {"test.tsv": index("A.wav")})
    assert [row[0] for row in project.rows()] == [None, "a.wav"]
    assert project.versions()["train"] == before


def test_a_section_does_not_fall_back_on_the_clip_of_another(project):
    files = {"s/a/m.tsv": index("1.wav", "2.wav"), "s/a/2.wav": "", "s/b/m.tsv": index("../../1.wav"), "1.wav": ""}
    keys = {"root_strategy": "multi_sections", "sections": ["a", "b"], "section_root": "s", "index_file": "m.tsv"}
    project.add(files, columns=speech(), **keys)
    assert [row[0] for row in project.rows()] == [None, "s/a/2.wav", "1.wav"]


@pytest.mark.parametrize("strategy", ["direct", "exact", "contains"])
@pytest.mark.parametrize("base, head", [("clips", ""), ("", "clips/")])
def test_a_split_without_its_clips_folder_takes_no_clip_of_another(project, strategy, base, head):
    files = {"train.tsv": index(f"{head}1.wav"), "clips/1.wav": "", "test/test.tsv": index(f"{head}1.wav")}
    keys = {"root_strategy": "multi_split", "splits": ["train", "test"], "base_audio_path": base}
    project.add(files, columns=speech(path_match_strategy=strategy), **keys)
    assert [row[0] for row in project.rows(max_unresolved=1)] == [None, "clips/1.wav"]  # Test, then train.


def test_a_section_without_its_clips_folder_takes_no_clip_of_another(project):
    files = {"s/a/m.tsv": index("clips/1.wav"), "s/b/m.tsv": index("../../clips/1.wav"), "clips/1.wav": ""}
    keys = {"root_strategy": "multi_sections", "sections": ["a", "b"], "section_root": "s", "index_file": "m.tsv"}
    project.add(files, columns=speech(), **keys)
    assert [row[0] for row in project.rows(max_unresolved=1)] == [None, "clips/1.wav"]


def test_an_index_without_its_clips_folder_takes_no_clip_of_another(project):
    files = {"m.tsv": index("clips/1.wav"), "clips/1.wav": "", "tw/m.tsv": index("clips/1.wav")}
    project.add(files, root_strategy="index", index_files="**/m.tsv", columns=speech())
    assert [row[0] for row in project.rows()] == ["clips/1.wav", None]


def test_a_speaker_without_a_folder_takes_no_clip_of_another(project):
    files = {"m.csv": "file,text,who\n1.wav,x,ann\n1.wav,y,.\n", "1.wav": ""}
    project.add(files, columns=speech(), base_audio_path="${who}")
    assert [row[0] for row in project.rows()] == [None, "1.wav"]


@pytest.mark.parametrize("value, clip", [("clips/1.wav", "clips/1.wav"), ("a/clips/1.wav", "a/clips/1.wav")])
def test_splits_in_folders_of_their_own_may_share_a_clip(project, value, clip):
    files = {"a/train.tsv": index("clips/1.wav"), "b/all.tsv": index(value), clip: ""}
    project.add(files, root_strategy="multi_split", splits=["train", "all"], columns=speech())
    assert [row[0] for row in project.rows()] == [clip, clip]


def test_a_transcript_is_never_found_in_audio(project):
    content = {"dtype": "file_content", "path_match_strategy": "exact"}
    project.add({"m.csv": "t\n1\n2\n", "x/1.txt": "one", "x/1.wav": "", "x/2.wav": "RIFF"}, columns=columns(t=content))
    assert project.rows() == [["one"], [None]]


def layout(kind, rng):
    """The schema's keys, the text files, and each row's own clip by the row's text."""
    names = rng.sample(["k1", "K1", "k10", "k11", "k1_b", "k2", "K2", "ak1"], 5)
    pairs = [(who, name) for who in ("ann", "joann", "Ann") for name in names]

    def table(rows):
        return "file\twho\ttext\n" + "".join(f"{value}\t{who}\t{clip}\n" for value, who, clip in rows)

    def indexed(rows, strategy, **keys):
        rng.shuffle(rows)
        keys = {"index_file": "m.tsv", "columns": speech(path_match_strategy=strategy)} | keys
        return keys, {"m.tsv": table(rows)}, [clip for *_, clip in rows]

    strategy = rng.choice(["direct", "exact", "contains"])
    if kind == "folders":
        return indexed([(f"{w}/{n}.wav", w, f"{w}/{n}.wav") for w, n in pairs], strategy)
    if kind == "tails":
        return indexed([(f"{w}/{n}", w, f"deep/{w}/{n}.wav") for w, n in pairs], "exact")
    if kind == "absolute":
        return indexed([(f"/no/such/{w}/{n}.wav", w, f"deep/{w}/{n}.wav") for w, n in pairs], strategy)
    if kind == "row bases":
        return indexed([(f"{n}.wav", w, f"{w}/{n}.wav") for w, n in pairs], strategy, base_audio_path="${who}")
    if kind == "two bases":
        rows = [(f"{n}.wav", "", f"p/{n}.wav") for n in names] + [(f"q/{n}.wav", "", f"q/{n}.wav") for n in names]
        return indexed(rows, strategy, base_audio_path=["p", "q"])
    if kind == "stems":
        return indexed([(n, "", f"deep/{n}.wav") for n in names], "exact")
    if kind == "parts":
        return indexed(
            [(f"k{n}", "", f"deep/mic_k{n}_ok.wav") for n in rng.sample([1, 10, 11, 101, 2, 21], 5)], "contains"
        )
    if kind == "splits":
        homes = {"train": "", "test": "test/"}
        keys = {"root_strategy": "multi_split", "splits": list(homes), "base_audio_path": "wav"}
        rows = {split: [(f"{n}.wav", "", f"{home}wav/{n}.wav") for n in names] for split, home in homes.items()}
        files = {f"{home}{split}.tsv": table(rows[split]) for split, home in homes.items()}
        clips = [clip for some in rows.values() for *_, clip in some]
        return keys | {"columns": speech(path_match_strategy=strategy)}, files, clips
    if kind == "sections":
        keys = {
            "root_strategy": "multi_sections",
            "sections": ["ann", "Ann"],
            "section_root": "s",
            "index_file": "m.tsv",
        }
        files = {f"s/{w}/m.tsv": table((f"{n}.wav", w, f"s/{w}/{n}.wav") for n in names) for w in keys["sections"]}
        clips = [f"s/{w}/{n}.wav" for w in keys["sections"] for n in names]
        return keys | {"columns": speech(path_match_strategy=strategy)}, files, clips
    keys = {"root_strategy": "paired_glob", "audio_extension": ".wav"}
    clips = [f"{n}.wav" for n in names]
    if kind == "text sidecars":
        return keys | {"file_pattern": "*.txt"}, {f"{n}.txt": f"{n}.wav" for n in names}, clips
    own = columns(audio_path="file_path", transcription={"source_column": "text"})
    files = {f"{n}.json": {"text": f"{n}.wav"} for n in names}
    return keys | {"file_pattern": "*.json", "format": "json", "columns": own}, files, clips


KINDS = ["folders", "tails", "absolute", "row bases", "two bases", "stems", "parts", "splits", "sections"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [*KINDS, "text sidecars", "json sidecars"])
def test_deleting_a_clip_changes_only_its_own_row(tmp_path, kind, seed):
    keys, files, clips = layout(kind, random.Random(f"{kind}{seed}"))
    write(tmp_path, files | dict.fromkeys(clips, ""))

    def pairs():
        with warnings.catch_warnings(action="ignore"):
            frame = pipeline.load({"dataset_id": "set"} | keys, tmp_path).fillna("")
        rows = zip(frame["transcription"], map(Path, frame["audio_path"]), strict=True)
        return {own: str(path.relative_to(tmp_path)) for own, path in rows if path.is_file()}

    assert pairs() == {clip: clip for clip in clips}
    for gone in clips:
        (tmp_path / gone).unlink()
        assert pairs() == {clip: clip for clip in clips if clip != gone}, gone
        (tmp_path / gone).touch()


def test_values_that_are_read_ahead_keep_to_their_own_base(project, monkeypatch):
    monkeypatch.setattr(searches, "_FILES_WORTH_READING_AHEAD", 1)
    monkeypatch.setattr(containing, "_NEEDLES_AT_ONCE", 2)
    index = "file,text\ncat,ann\ncat,bo\ndog,ann\ndog,bo\ncat,cy\n"
    files = dict.fromkeys(["ann/a_cat.wav", "bo/b_cat.wav", "bo/b_dog.wav"], "")
    project.add({"m.csv": index} | files, columns=speech(path_match_strategy="contains"), base_audio_path="${text}")
    assert [row[0] for row in project.rows()] == ["ann/a_cat.wav", "bo/b_cat.wav", None, "bo/b_dog.wav", None]


def test_values_that_are_read_ahead_find_the_same_files(project, monkeypatch):
    monkeypatch.setattr(searches, "_FILES_WORTH_READING_AHEAD", 1)
    monkeypatch.setattr(containing, "_NEEDLES_AT_ONCE", 2)
    index = "file,text\ncat,1\nDOG,2\nbird,3\nfox,4\ncat,5\n"
    files = dict.fromkeys(["a_cat.wav", "a_dog.wav", "a_bird.wav", "b_bird.wav"], "")
    project.add({"m.csv": index} | files, columns=speech(path_match_strategy="contains"))
    assert [row[0] for row in project.rows()] == ["a_cat.wav", "a_dog.wav", None, None, "a_cat.wav"]
    assert project.problems("kind", "line") == [("ambiguous_path", 4), ("unresolved_path", 5)]


def add_rivals(project):
    index = "file,text\nclip_a,1\nclip_a_b,2\nother,3\n"
    files = dict.fromkeys(["clip_a_b.wav", "x_other.wav"], "")
    return project.add({"m.csv": index} | files, columns=speech(path_match_strategy="contains"))


def test_claims_that_wait_in_a_temporary_file_are_weighed_alike(project, monkeypatch):
    monkeypatch.setattr("pipeline.mapping.claims._BYTES_IN_MEMORY", 1)
    assert add_rivals(project).rows() == [[None, "1"], ["clip_a_b.wav", "2"], ["x_other.wav", "3"]]


def test_a_temporary_folder_that_cannot_be_written_is_named(project, monkeypatch):
    monkeypatch.setattr("pipeline.mapping.claims._BYTES_IN_MEMORY", 1)
    monkeypatch.setattr("tempfile.tempdir", str(project.home / "absent"))
    assert str(project.home / "absent") in add_rivals(project).refusal()
    assert not project.versions()


def test_contains_finds_each_file_when_they_are_scanned_in_many_pieces(project, monkeypatch):
    monkeypatch.setattr("pipeline.mapping.searched_files._FILES_AT_ONCE", 7)
    files = [f"Día{number % 3}/mic_{number}_ok.wav" for number in range(100)]
    index = "file,text\n" + "".join(f"C_{number}_,x\n" for number in range(100))
    project.add({"m.csv": index} | dict.fromkeys(files, ""), columns=speech(path_match_strategy="contains"))
    assert [row[0] for row in project.rows()] == files
