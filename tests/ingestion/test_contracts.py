import pytest

from tests.support import columns, speech, write

HUNDRED = "text,group\n" + "words,a\n" * 50 + "words,b\n" * 50
CUT_SHORT = "text,group\nwords,a\n"


@pytest.mark.parametrize(
    "edit",
    [
        {"task": "LLM"},
        {"columns": columns("text")},
        {"encoding": "utf-8-sig"},
        {"checksum": "0" * 64},
        {"roles": {"split": "group"}},
    ],
)
def test_an_edit_that_selects_no_rows_keeps_the_guard_against_lost_rows(project, edit):
    project.add({"m.csv": HUNDRED}).ingest()
    assert "from 100 rows to 1" in project.add({"m.csv": CUT_SHORT}, **edit).refusal()


def test_another_index_may_have_fewer_rows(project):
    project.add({"m.csv": HUNDRED}).ingest()
    assert project.add({"n.csv": CUT_SHORT}).ingest().rows == 1


def test_a_new_split_column_loses_nothing(project):
    project.add({"m.csv": "text,group\nx,\n" + "words,a\n" * 9}).ingest()
    assert project.add(index_file="m.csv", roles={"split": "group"}).ingest().partitions == {"unsplit": 1, "a": 9}


def test_dropping_one_declared_split_leaves_the_others_guarded(project):
    files = {"a.tsv": "t\n" + "x\n" * 9, "b.tsv": "t\n" + "x\n" * 90}
    project.add(files, root_strategy="multi_split", splits=["a", "b"]).ingest()
    assert "'a' would go" in project.add({"a.tsv": "t\nx\n"}, root_strategy="multi_split", splits=["a"]).refusal()
    assert project.add(files, root_strategy="multi_split", splits=["a"]).ingest().partitions == {"a": 9}


def test_growth_elsewhere_does_not_hide_a_lost_split(project):
    project.add({"m.csv": "split\n" + "train\n" * 100 + "test\n" * 10}).ingest()
    write(project.root, {"m.csv": "split\n" + "train\n" * 105})
    assert "'test' would go from 10 rows to 0" in project.refusal()


def test_a_lower_limit_judges_an_unchanged_dataset_again(project):
    project.add({"m.csv": "file,text\na,x\nb,x\nlost,x\n", "a": "", "b": ""}, columns=speech()).ingest()
    assert "1 of 3 values" in project.run("ingest", "--max-unresolved", 0.1, status=1).stderr
    assert project.ingest().status == "unchanged"


@pytest.mark.parametrize("share", [60, -1, float("nan")])
def test_a_limit_that_is_no_share_is_refused(project, share):
    assert "from 0 to 1" in project.add({"m.csv": "a\nx\n"}).refusal(max_unresolved=share)
