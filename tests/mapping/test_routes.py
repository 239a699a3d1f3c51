"""A shuffled index over many folders that hold the same names, read in many batches."""

import random

import pytest

from pipeline.mapping import routing, searches
from pipeline.readers import blocks
from tests.support import speech, write

CLIPS = [(f"s{speaker}", name) for speaker in range(12) for name in ("cat", "dog", "owl", "fox")]


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 32)


@pytest.fixture(params=["with all remembered", "with little remembered"])
def _memory(request, monkeypatch):
    if "little" in request.param:
        monkeypatch.setattr(routing, "_ROUTES_KEPT", 2)
        monkeypatch.setattr(searches, "_FILES_WORTH_READING_AHEAD", 1)


@pytest.mark.usefixtures("_memory")
@pytest.mark.parametrize(
    ("spell", "base", "strategy"),
    [
        ("{}/clips/my_{}.wav".format, "sound", "direct"),
        (lambda speaker, name: f"{speaker}/clips/my_{name}.wav".upper(), "sound", "direct"),
        ("/home/kim/sound/{}/clips/my_{}.wav".format, "sound", "direct"),
        ("my_{1}.wav".format, "sound/${text}/clips", "direct"),
        ("my_{1}".format, "sound/${text}", "exact"),
        ("{1}".format, "sound/${text}", "contains"),
    ],
)
def test_each_row_gets_its_own_speakers_clip_or_none(project, spell, base, strategy):
    chance = random.Random(base + strategy)
    rows, lost = chance.sample(CLIPS, len(CLIPS)), chance.sample(CLIPS, 5)
    paths = {(speaker, name): f"sound/{speaker}/clips/my_{name}.wav" for speaker, name in rows}
    index = "file,text\n" + "".join(f"{spell(speaker, name)},{speaker}\n" for speaker, name in rows)
    files = {path: "" for row, path in paths.items() if row not in lost}
    project.add({"m.csv": index} | files, columns=speech(path_match_strategy=strategy), base_audio_path=base)
    found = [path if path in files else None for path, _ in project.rows(max_unresolved=1)]
    assert found == [None if row in lost else paths[row] for row in rows]
    assert project.problems("line") == [(at + 2,) for at, row in enumerate(rows) if row in lost]


def test_a_name_that_many_files_have_is_reported_with_the_first_of_them(project):
    files = {f"s{speaker:02}/cat.wav": "" for speaker in range(40)}
    project.add({"m.csv": "file,text\ncat,meow\n"} | files, columns=speech(path_match_strategy="exact"))
    project.ingest(max_unresolved=1)
    assert project.problems("message") == [("matches 's00/cat.wav', 's01/cat.wav', 's02/cat.wav' and more",)]


def test_a_split_goes_stale_only_by_the_folders_that_its_own_rows_search(project):
    indexes = {"train.csv": "file,text\nlost,both\nlost,ann\n", "test.csv": "file,text\nlost,both\nlost,bo\n"}
    files = dict.fromkeys(["both/x/cat.wav", "ann/x/cat.wav", "bo/x/cat.wav"], "")
    keys = {"root_strategy": "multi_split", "splits": ["train", "test"], "splits_file_pattern": "*.csv"}
    project.add(indexes | files, columns=speech(path_match_strategy="exact"), base_audio_path="${text}", **keys)
    for folder, stale in (("ann", ["train"]), ("bo", ["test"]), ("both", ["test", "train"])):
        project.ingest(max_unresolved=1, force=True)
        write(project.root, {f"{folder}/x/new.wav": ""})
        assert sorted(it["partition"] for it in project.json("status") if it["status"] == "stale") == stale


def test_rows_whose_folders_and_bases_spell_the_same_end_to_end_keep_their_own_clips(project):
    files = {"m.csv": "file,text\na/x.wav,b/c\na/b/x.wav,c\n", "b/c/a/x.wav": "", "c/a/b/x.wav": ""}
    project.add(files, columns=speech(), base_audio_path="${text}")
    assert [path for path, _ in project.rows()] == ["b/c/a/x.wav", "c/a/b/x.wav"]
