import os
import shutil

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import pipeline
from tests.support import columns, speech, write

TWO_ROWS = "file\ttext\na.wav\tone\nb.wav\ttwo\n"


@pytest.fixture
def splits(project):
    files = {"train.tsv": TWO_ROWS, "test.tsv": TWO_ROWS, "clips/a.wav": "", "clips/b.wav": ""}
    project.add(files, root_strategy="multi_split", splits=["train", "test"], base_audio_path="clips", columns=speech())
    project.ingest()
    return project


def rewritten(project):
    before = project.versions()
    project.ingest()
    return {name for name, version in project.versions().items() if before.get(name) != version}


def test_plain_readers_get_one_typed_table(project):
    mapped = columns("empty", n="int", kind="category", none="category", x="float")
    files = {"a.tsv": "empty\tn\tkind\tnone\tx\n", "b.tsv": "empty\tn\tkind\tnone\tx\n\t1\tk\t\t\n\t\t\t\t2\n"}
    project.add(files, root_strategy="multi_split", splits=["a", "b"], columns=mapped).ingest()
    types = {"empty": "str", "n": "Int64", "kind": "category", "none": "category", "x": "float64", "split": "str"}
    for frame in (
        pd.read_parquet(project.out / "set"),
        pipeline.read("set", project.out, "a"),
        pipeline.load(project.schema, project.root),
    ):
        assert frame.dtypes.astype(str).to_dict() == types
    assert duckdb.sql(f"select count(*), sum(n) from '{project.out}/set/*.parquet'").fetchall() == [(2, 1)]


def test_split_values_become_safe_and_distinct_files(project):
    values = ["Dev", "a", "A", "../x", ".h", "_h", "con", "é", "e\u0301", "x" * 300, "a b", "a/b"]
    project.add(
        {"m.csv": "n,split\n" + "".join(f"1,{value}\n" for value in [*values, ""])}, columns=columns("n", "split")
    ).ingest()
    stems = list(project.versions())
    assert {"Dev", "a", "unsplit"} < set(stems)
    assert len({stem.lower() for stem in stems}) == len(values) + 1
    assert all(stem[0].isalnum() for stem in stems)
    assert all(stem.isascii() for stem in stems)
    assert "con" not in stems
    assert [pipeline.read("set", project.out, value)["split"].item() for value in values] == values


@pytest.mark.parametrize(("values", "partitions"), [(64, 64), (65, 1)])
def test_too_many_split_values_make_one_partition(project, values, partitions):
    body = "s0,x\n" * 300_000 + "".join(f"s{n},x\n" for n in range(values))
    report = project.add({"m.csv": "split,t\n" + body}, columns=columns("split")).ingest()
    assert (len(report.partitions), len(project.versions()), report.rows) == (partitions, partitions, 300_000 + values)


def test_a_problems_row_is_its_position_in_its_partition(project):
    body = "a,1\nb,1\n" * 200_000 + "b,x\n"
    project.add({"m.csv": "split,n\n" + body}, columns=columns("split", n="int")).ingest()
    assert pq.read_table(project.out / "set/_problems/b.parquet")["row"].to_pylist() == [200_000]


def test_only_what_changed_is_rewritten(splits):
    splits.schema.write_text("# A comment, and a default spelled out.\nstrict: false\n" + splits.schema.read_text())
    assert rewritten(splits) == set()
    assert splits.ingest().status == "unchanged"
    for word in ("uno", "ein", "yks"):  # The same size, within one second.
        write(splits.root, {"test.tsv": TWO_ROWS.replace("one", word)})
        assert rewritten(splits) == {"test"}
    assert splits.ingest(force=True).status == "published"


def test_clips_that_come_and_go_and_a_moved_root_are_noticed(splits):
    (splits.root / "clips/a.wav").unlink()
    assert splits.ingest().unresolved_paths == 2
    write(splits.root, {"a.wav": ""})
    assert splits.ingest().unresolved_paths == 0
    splits.root = splits.root.rename(splits.data / "moved")
    assert splits.rows()[0][0] == "a.wav"


def test_an_edited_sidecar_is_noticed(project):
    project.add(
        {"s/a.txt": "one", "s/a.wav": ""}, root_strategy="paired_glob", file_pattern="*.txt", audio_extension=".wav"
    ).ingest()
    write(project.root, {"s/a.txt": "two"})
    assert project.rows() == [["s/a.wav", "two", "s"]]


def test_an_output_folder_inside_the_root_is_no_part_of_the_dataset(project):
    project.add({"a.x": ""}, root_strategy="glob", file_pattern="*")
    project.out = project.root / "catalog"
    assert (project.ingest().rows, project.ingest().status) == (1, "unchanged")
    project.out = project.data
    assert "into the source" in project.refusal()


def test_partitions_that_no_longer_exist_leave(project):
    project.add({"m.csv": "split\nold\nkept\n"}).ingest()
    write(project.root, {"m.csv": "split\nnew\nkept\n"})
    project.ingest()
    assert sorted(path.stem for path in project.out.glob("set/**/*.parquet")) == ["kept", "kept", "new", "new"]


def test_a_source_cut_short_does_not_replace_the_table(splits):
    before = splits.versions()
    write(splits.root, {"test.tsv": "file\ttext\n", "train.tsv": TWO_ROWS + "a.wav\tthree\n"})
    assert "'test' would go from 2 rows to 0" in splits.refusal()
    assert splits.versions() == before
    assert not list(splits.out.rglob("*.tmp"))
    assert splits.ingest(force=True).partitions == {"test": 0, "train": 3}


def test_a_plain_file_that_was_deleted_or_swapped_is_put_back(splits):
    (splits.out / "set/train.parquet").unlink()
    os.replace(shutil.copy(splits.out / "set/_problems/test.parquet", splits.home), splits.out / "set/test.parquet")
    assert len(pipeline.read("set", splits.out)) == 4
    assert len(pd.read_parquet(splits.out / "set")) == 4


def test_a_table_that_was_written_over_is_never_read_and_the_next_run_mends_it(splits):
    (table := splits.out / "set/test.parquet").chmod(0o644)
    table.write_text("damaged")
    with pytest.raises(pipeline.CatalogError, match="damaged"):
        pipeline.read("set", splits.out)
    assert rewritten(splits) == {"test"}
    assert len(pipeline.read("set", splits.out)) == 4


def test_read_says_what_is_not_there(splits):
    with pytest.raises(pipeline.CatalogError, match="Did you mean 'set'"):
        pipeline.read("sett", splits.out)
    with pytest.raises(pipeline.CatalogError, match="'test', 'train'"):
        pipeline.read("set", splits.out, "dev")


def test_someone_elses_parquet_is_not_replaced(project):
    (project.out / "set").mkdir(parents=True)
    pd.DataFrame({"mine": [1]}).to_parquet(project.out / "set/unsplit.parquet")
    assert "not published by the catalog" in project.add({"m.csv": "a\nx\n"}).refusal()


def test_a_damaged_page_and_a_looping_root_are_plain_errors(splits):
    (splits.out / "set/test.parquet").chmod(0o644)
    with open(splits.out / "set/test.parquet", "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 36)
    with pytest.raises(pipeline.CatalogError, match="damaged"):
        pipeline.read("set", splits.out)
    assert len(splits.rows(force=True)) == 4
    splits.root = splits.home / "loop"
    splits.root.symlink_to(splits.root)
    assert "found nothing" in splits.refusal()
