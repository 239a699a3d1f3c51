import pytest

import pipeline
from tests.orchestration.deployment import checks, key_of, records, shown
from tests.support import columns, speech, tone

pytestmark = pytest.mark.slow
ALL = "SELECT * FROM utterances"


def add_corpus(project, rows):
    index = "file,text,split\n" + "".join(f"{n}.wav,text {n},{split}\n" for n in range(rows) for split in ("a", "b"))
    clips = {f"{n}.wav": tone(0.2 + n / 10) for n in range(rows)}
    project.add({"m.csv": index} | clips, "español", columns=speech() | columns("split"))


def test_sets_have_lineage_and_are_rebuilt_after_their_datasets(project, dagster):
    add_corpus(project, 1)
    project.add(name="inner", root_strategy="query", datasets=["español"], query=ALL, split={"train": 1})
    project.add(root_strategy="query", datasets=["inner"], query=ALL)
    assert [dep.asset_key for dep in dagster.reload().spec("inner").deps] == [key_of("español")]
    assert "inner" not in dagster.settle()

    dagster.run("español")
    assert [name for name in dagster.settle() if "/" not in name] == ["inner", "set"]
    add_corpus(project, 2)
    project.run("ingest", "español")
    dagster.settle()
    assert len(pipeline.read("set", project.out)) == 2
    assert dagster.settle() == []


def test_a_set_is_built_in_the_same_run_as_its_dataset_and_duplicates_fail_no_check(project, dagster):
    add_corpus(project, 2)
    project.add(root_strategy="query", datasets=["español"], query=ALL)
    assert dagster.reload().run("español", "set").success
    result = dagster.run("set")
    assert set(checks(result).values()) == {True}
    assert shown(result)["a"]["made_from"].records[0].data == {"dataset": "español", "version": 1}


def test_the_catalog_counts_the_hours_of_a_sets_segments_not_of_their_recordings(project, dagster):
    files = {"m.csv": "file,text,start,end\na.wav,one,0,36\n", "a.wav": tone(108, rate=1000)}
    project.add(files, "talks", columns=speech() | columns(start="float", end="float"))
    project.add(root_strategy="query", datasets=["talks"], query=ALL).run("ingest")
    project.run("audit")
    preview = records(shown(dagster.reload().run("/catalog"))[None]["preview"])
    assert {row["dataset_id"]: row["hours"] for row in preview} == {"talks": "0.03", "set": "0.01"}
