import pytest

from tests.support import columns, speech, write

MAPPED = speech() | {"language": {"source_column": "parent"}, "split": {"source_column": "stem"}}


def languages(*codes):
    files = {f"r/{code}/{split}.tsv": f"file\ttext\n{split}.wav\t{code} {split}\n" for code in codes for split in "ab"}
    return files | {f"r/{code}/clips/{split}.wav": "" for code in codes for split in "ab"}


def add(project, files, pattern="*.tsv", mapped=MAPPED):
    return project.add(files, root_strategy="index", index_files=pattern, base_audio_path="clips", columns=mapped)


def test_each_files_rows_find_their_own_audio_and_get_its_path(project):
    assert add(project, languages("fi", "tw"), ["*/a.tsv", "tw/*.tsv"]).rows() == [
        ["r/fi/clips/a.wav", "fi a", "fi", "a"],
        ["r/tw/clips/a.wav", "tw a", "tw", "a"],
        ["r/tw/clips/b.wav", "tw b", "tw", "b"],
    ]


@pytest.mark.parametrize("strategy", ["direct", "exact"])
def test_a_missing_clip_is_not_taken_from_another_files_folder(project, strategy):
    files = languages("fi", "tw")
    del files["r/tw/clips/a.wav"]
    add(project, files, mapped=speech(path_match_strategy=strategy)).ingest()
    assert project.problems() == [("unresolved_path", "r/tw/a.tsv", 2)]


def test_a_file_that_cannot_be_read_is_reported_and_the_rest_is_published(project):
    broken = {"r/aa/a.tsv": "other\tcolumns\n1\t2\n", "r/zz/a.tsv": b"file\ttext\na.wav\t\xff\n"}
    assert add(project, broken | languages("fi")).ingest().rows == 2
    assert project.problems() == [("unreadable_file", "r/aa/a.tsv", None), ("unreadable_file", "r/zz/a.tsv", 2)]


def test_files_with_different_columns_and_a_column_that_is_called_like_a_path_source(project):
    files = {"a.csv": "t\nx\n", "b.csv": "n,stem,t\n1,own,y\n"}
    assert add(project, files, "*.csv", columns("t", "stem", n={"optional": True})).rows() == [
        ["x", "a", None],
        ["y", "own", "1"],
    ]


def test_a_new_file_is_noticed_and_no_match_is_refused(project):
    add(project, languages("fi")).ingest()
    write(project.root, languages("tw"))
    assert project.ingest().rows == 4
    assert "no file matches '*.csv'" in add(project, {}, "*.csv").refusal()
