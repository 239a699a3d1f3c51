import datetime
import decimal
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

import pipeline
from tests.export.reading import heard
from tests.support import columns, speech, tone, write

EMBEDDED = speech() | {"audio_path": {"source_column": "audio", "dtype": "file_path"}}


def parquet(options=None, **values):
    pq.write_table(pa.table(values), content := io.BytesIO(), **(options or {}))
    return content.getvalue()


def shard(*tenths, name="clip.mp3"):
    """A row for each length of clip."""
    audio = [{"bytes": tone(it / 10) if it else None, "path": name} for it in tenths]
    return parquet({"row_group_size": 2}, audio=audio, text=[f"It lasts {it} tenths." for it in tenths])


def clips(project):
    return [Path(row[0]).read_bytes() for row in project.rows()]


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pa.array([0.1], pa.float32()), "0.1"),
        (pa.array([7.0]), "7.0"),
        (pa.array([0.1 + 0.2]), "0.30000000000000004"),
        (pa.array([2**63 + 1], pa.uint64()), "9223372036854775809"),
        (pa.array([decimal.Decimal("0.000000010")]), "0.000000010"),
        (pa.array([True]), "true"),
        (pa.array([datetime.date(2020, 1, 2)]), "2020-01-02"),
        (pa.array([datetime.timedelta(seconds=1.5)]), "1.5"),
        (pa.array([["ɛ", None]]), '["ɛ", null]'),
        (pa.array([{"a": 1}]), '{"a": 1}'),
        (pa.array(["ɛ".encode()]), "ɛ"),
        (pa.array(["a"]).dictionary_encode(), "a"),
        (pa.array(["a"], pa.large_string()), "a"),
        (pa.array([None]), None),
    ],
)
def test_each_type_becomes_text_with_nothing_lost(project, values, text):
    assert project.add({"m.PARQUET": parquet(cell=values)}, columns=columns("cell")).rows() == [[text]]


def test_a_structs_fields_are_columns(project):
    project.add({"m.parquet": parquet(translation=[{"en": "Yes", "tw": "Aane"}, None])}).ingest()
    assert pipeline.read("set", project.out)["translation.tw"].fillna("none").tolist() == ["Aane", "none"]


def test_bytes_that_are_no_text_are_reported_by_their_row(project):
    assert project.add({"m.parquet": parquet(text=[b"a", b"\xff", b"b"])}).rows() == [["a"], ["b"]]
    assert project.problems() == [("malformed_row", "m.parquet", 2)]


@pytest.mark.parametrize("content", [b"", shard(1)[:-50], shard(1)[:4] + bytes(300) + shard(1)[304:]], ids=range(3))
def test_a_damaged_file_is_refused(project, content):
    assert "cannot be read as Parquet" in project.add({"m.parquet": content}, columns=EMBEDDED).refusal()


def add_shards(project, files):
    return project.add(files, root_strategy="index", index_files="*.parquet", columns=EMBEDDED)


def test_each_row_gets_its_own_audio_whatever_it_is_named(project):
    add_shards(project, {"a.parquet": shard(1, 2, 3, name="../../x"), "b.parquet": shard(4, name=None)})
    assert clips(project) == [tone(0.1), tone(0.2), tone(0.3), tone(0.4)]


def test_a_damaged_shard_is_reported_and_the_rest_published(project):
    add_shards(project, {"a.parquet": shard(1)[:-9], "b.parquet": shard(2, 3)})
    assert clips(project) == [tone(0.2), tone(0.3)]
    assert project.problems() == [("unreadable_file", "a.parquet", None)]


def test_a_shards_text_never_passes_for_unpacked_audio(project):
    add_shards(project, {"a.parquet": shard(2, 3), "b.parquet": parquet(audio=["/elsewhere.wav"], text=["No"])})
    assert clips(project) == [tone(0.2), tone(0.3)]


def test_a_row_without_bytes_is_unresolved(project):
    rows = project.add({"m.parquet": shard(1, 0, 2)}, columns=EMBEDDED).rows()
    assert rows[1] == [None, "It lasts 0 tenths."]
    assert project.problems() == [("unresolved_path", "m.parquet", 2)]


def test_plain_bytes_are_audio_where_the_schema_says_so(project):
    project.add({"m.parquet": parquet(audio=[tone(0.1)], text=["One"])}, columns=EMBEDDED)
    assert clips(project) == [tone(0.1)]


def test_the_same_bytes_keep_their_paths_and_prune_frees_the_others(project):
    before = add_shards(project, {"a.parquet": shard(1), "b.parquet": shard(2)}).rows()
    assert project.ingest().status == "unchanged"
    after = add_shards(project, {"a.parquet": shard(1), "b.parquet": shard(3)}).rows()
    assert after[0] == before[0]
    assert os.path.exists(before[1][0])
    project.run("prune", "--keep", 1)
    assert [os.path.exists(row[0]) for row in before + after] == [True, False, True, True]


def test_audio_that_was_deleted_is_unpacked_again(project):
    ((path, _),) = project.add({"m.parquet": shard(1)}, columns=EMBEDDED).rows()
    shutil.rmtree(Path(path).parents[2])
    assert clips(project) == [tone(0.1)]


def test_the_audio_stays_where_it_is_when_the_data_moves(project):
    ((path, _),) = project.add({"m.parquet": shard(1)}, columns=EMBEDDED).rows()
    moved = project.root.rename(project.home / "moved")
    assert pipeline.read("set", project.out, root=moved)["audio_path"].tolist() == [path]


@pytest.mark.parametrize("names", [("data/train-00000-of-00001", "data/test-00000-of-00001"), ("train/0", "test/0")])
def test_a_hub_dataset_goes_from_init_to_the_trainer(project, names):
    write(project.root, {f"{names[0]}.parquet": shard(5, 6, 7), f"{names[1]}.parquet": shard(8)})
    project.run("init", project.root, "--write")
    project.run("ingest", "set")
    project.run("audit", "set")
    project.run("export", "set", "--format", "nemo", "--to", project.home / "export")
    samples, _ = heard(project.home / "export", "nemo", "test")["It lasts 8 tenths."]
    assert np.allclose(samples, soundfile.read(io.BytesIO(tone(0.8)))[0], atol=1e-4)
    assert len(heard(project.home / "export", "nemo", "train")) == 3


def test_init_takes_an_embedded_clip_whole_whatever_its_times(project):
    audio = [{"bytes": tone(0.5 + at / 10), "path": None} for at in range(3)]
    texts = ["One it is.", "Two it is.", "Three it is."]
    write(project.root, {"m.parquet": parquet(audio=audio, text=texts, start=[0.1, 9, 20], end=[0.4, 9.6, 20.7])})
    project.run("init", project.root, "--write")
    project.run("ingest", "set")
    project.run("export", "set", "--format", "nemo", "--to", project.home / "export")
    assert [len(samples) for samples, _ in heard(project.home / "export", "nemo").values()] == [8000, 9600, 11200]


def test_init_finds_the_audio_beside_a_table(project):
    table = parquet(audio=[{"bytes": None, "path": f"{it}.wav"} for it in "ab"], text=["It is a.", "It is b."])
    write(project.root, {"meta/m.parquet": table, "wav/a.wav": tone(0.1), "wav/b.wav": tone(0.2)})
    project.run("init", project.root, "--write")
    assert [row[:2] for row in project.rows()] == [["wav/a.wav", "It is a."], ["wav/b.wav", "It is b."]]


def test_init_takes_no_copy_of_the_splits_for_a_split(project):
    texts = ["It is one.", "It is two.", "It is three."]
    parts = {"train": texts[:2], "test": texts[2:], "all": texts}
    write(project.root, {f"{name}.parquet": parquet(text=part) for name, part in parts.items()})
    project.run("init", project.root, "--write")
    assert sorted(project.rows()) == [["It is one.", "train"], ["It is three.", "test"], ["It is two.", "train"]]
