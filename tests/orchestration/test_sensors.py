"""What the sensors and the schedule ask for."""

from dataclasses import replace

import dagster as dg
import pytest

import pipeline
from pipeline.orchestration import arrivals
from tests.orchestration.deployment import checks, failure, key_of, shown
from tests.support import ONE_ROW, commit, git, needs_git, write

pytestmark = pytest.mark.slow
COMMIT = "catalog/schema_commit"


def texts(project, name="set"):
    return pipeline.read(name, project.out).iloc[:, 0].tolist()


def test_datasets_with_no_data_cause_no_run(project, dagster):
    for n in range(20):
        project.add(name=f"idle{n}", index_file="m.csv")
    assert dagster.reload().schedule() == {}
    assert [dagster.tick(sensor.name) for sensor in dagster.definitions.sensors] == [{}] * 4
    write(project.data, {"idle3/m.csv": "", "idle7/m.csv": ""})
    assert list(dagster.schedule()) == ["idle3", "idle7"]


def test_new_data_runs_once_it_is_quiet_and_a_failure_waits_for_a_change(project, dagster, monkeypatch):
    project.add({"m.csv": "text\n"})
    dagster.reload()
    monkeypatch.setattr(arrivals, "LOOK_PAUSE_FACTOR", 0)
    monkeypatch.setattr(arrivals, "QUIET_SECONDS", 3600)
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3
    assert dagster.said == "Waiting for 'set' to stop changing."
    monkeypatch.setattr(arrivals, "QUIET_SECONDS", 0)
    assert not dagster.follow("new_data")["set"].success
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3
    write(project.root, ONE_ROW)
    assert dagster.tick("new_data") == {}
    assert dagster.follow("new_data")["set"].success
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3


def test_a_damaged_dataset_stops_no_other(project, dagster):
    project.add(ONE_ROW).add(ONE_ROW, "damaged").run("ingest")
    write(project.out, {"damaged/_versions/1.json": "{"})
    assert list(dagster.reload().schedule()) == ["damaged", "set"]
    assert dagster.settle() == ["set", "/catalog"]


def test_partitions_follow_the_data_once_no_run_needs_the_old_ones(project, dagster):
    project.add({"m.csv": "split\na\nb\n"})
    dagster.reload().run(tags=dagster.schedule()["set"])
    write(project.root, {"m.csv": "split\nc\nb\n"})
    assert shown(dagster.run(partition_key="a"))["a"]["status"] == "not in this version"
    waiting = dg.DagsterRun("job", asset_selection=frozenset([key_of("set")]))
    dagster.instance.add_run(waiting)
    dagster.tick("after_ingest")
    assert dagster.instance.get_dynamic_partitions("splits_set") == ["unsplit", "a", "b", "c"]
    dagster.instance.report_run_canceled(waiting)
    dagster.tick("after_ingest")
    assert dagster.instance.get_dynamic_partitions("splits_set") == ["b", "c"]


def test_only_a_new_version_is_audited(project, dagster):
    project.add_examples("example-index").add(ONE_ROW, "words")
    dagster.reload().run("example-index")
    results = dagster.follow("after_ingest")
    assert list(results) == ["audits/example-index"]
    assert [name for name, passed in checks(results["audits/example-index"]).items() if not passed] == ["bad_audio"]
    assert dagster.settle() == ["/catalog"]
    dagster.run("example-index", tags=dagster.schedule()["example-index"])
    assert dagster.settle() == []


def test_an_ingest_and_a_rollback_outside_dagster_reach_it_and_the_rollback_holds(project, dagster):
    project.add_examples("example-sections").run("ingest")
    write(project.data, {"example-sections/sessions/evening/lines.csv": "take1|Other words.\n"})
    project.run("ingest")

    def versions():
        keys = map(key_of, ["example-sections", "audits/example-sections"])
        events = [dagster.instance.get_latest_materialization_event(key) for key in keys]
        return [event.asset_materialization.metadata["version"].value for event in events]

    dagster.reload().settle()
    assert versions() == [2, 2]
    project.run("rollback", "example-sections", 1)
    dagster.settle()
    assert versions() == [1, 1]
    dagster.run("example-sections", tags=dagster.schedule()["example-sections"])
    assert dagster.settle() == []
    assert versions() == [1, 1]


def test_a_failure_outside_dagster_shows_and_so_does_its_end(project, dagster):
    project.add(ONE_ROW).run("ingest")
    dagster.reload().settle()
    write(project.root, {"m.csv": "text\n"})
    project.run("ingest", status=1)
    results = dagster.follow("after_ingest")
    assert "found no rows" in failure(results["set"])[1]
    assert dagster.settle() == ["/catalog"]
    write(project.root, ONE_ROW)
    project.run("ingest")
    assert dagster.follow("after_ingest")["set"].success
    assert dagster.settle() == ["/catalog"]


@needs_git
def test_commits_run_exactly_what_they_changed(project, dagster):
    for name in "abc":
        project.add(ONE_ROW, name)
    assert dagster.reload().tick("schema_commits") == {}
    assert "not in a git repository" in dagster.said
    commit(project.schemas)
    assert dagster.tick("schema_commits") == {}

    project.add(ONE_ROW, "a", encoding="cp1252").add(name="idle", index_file="m.csv")
    commit(project.schemas)
    project.add(ONE_ROW, "new").add(name="b", index_file="..")
    (project.schemas / "c.yaml").rename(project.schemas / "renamed.yml")
    head = commit(project.schemas)
    assert dagster.tick("schema_commits") == {}
    assert "waits for 'b', 'new' to be reloaded" in dagster.said
    results = dagster.reload().follow("schema_commits")
    assert {name: result.success for name, result in results.items()} == {"a": True, "b": False, "new": True}
    assert {dagster.tags_of(result)[COMMIT] for result in results.values()} == {head}
    assert dagster.tick("schema_commits") == {}
    assert project.json("status")[0]["schema_commit"] == head
    assert COMMIT not in dagster.schedule()["a"]

    project.add(ONE_ROW, "b")
    (project.schemas / "a.yaml").unlink()
    commit(project.schemas, "--amend")
    assert list(dagster.reload().follow("schema_commits")) == ["b"]
    assert texts(project, "a") == ["x"]
    assert git(project.schemas, "status", "--porcelain") == ""

    project.add(ONE_ROW, "b", encoding="cp1252")
    commit(project.schemas, "--amend")
    git(project.schemas, "reflog", "expire", "--expire=now", "--all")
    git(project.schemas, "gc", "--prune=now")
    assert "b" in dagster.tick("schema_commits")


def reading(project, source_column):
    project.add({"m.csv": "a,b,c\n1,2,3\n"}, columns={"text": {"source_column": source_column}})


@needs_git
def test_a_commits_run_publishes_no_uncommitted_edit_and_no_overtaken_commit(project, dagster):
    reading(project, "a")
    first = commit(project.schemas)
    reading(project, "b")
    dagster.reload().run(tags={COMMIT: first})
    assert texts(project) == ["1"]
    second = commit(project.schemas)
    reading(project, "c")
    assert dagster.tags_of(dagster.run(tags={COMMIT: first}))[COMMIT] == second
    assert texts(project) == ["2"]
    dagster.run()
    assert [version["schema_commit"] for version in project.json("history", "set")] == [first, second, None]


@needs_git
def test_deleting_the_other_file_with_its_id_runs_a_dataset(project, dagster):
    project.add(ONE_ROW)
    commit(project.schemas)
    dagster.reload().tick("schema_commits")
    write(project.schemas, {"copy.yaml": project.schema.read_text()})
    commit(project.schemas)
    assert not dagster.reload().follow("schema_commits")["set"].success
    (project.schemas / "copy.yaml").unlink()
    commit(project.schemas)
    assert dagster.reload().follow("schema_commits")["set"].success


@needs_git
def test_schemas_in_a_submodule_are_followed(project, dagster):
    inner = project.schemas / "inner"
    write(project.home, {"schemas/inner/a.yaml": "dataset_id: a\nindex_file: m.csv\n", "data/a/m.csv": "text\nx\n"})
    commit(inner)
    commit(project.schemas)
    dagster.reload().tick("schema_commits")
    write(inner, {"a.yaml": "dataset_id: a\nindex_file: m.csv\nstrict: true\n"})
    head = commit(inner)
    assert dagster.tags_of(dagster.follow("schema_commits")["a"])[COMMIT] == head
    assert texts(project, "a") == ["x"]
    commit(project.schemas)
    assert dagster.tick("schema_commits") == {}


@needs_git
def test_a_remote_registry_is_followed_in_a_clone_that_outlasts_it(project, dagster):
    remote = project.home / "remote"
    write(remote, {"mkdocs.yml": "site: x", "registry/a/schema.yaml": "dataset_id: a\nindex_file: m.csv\n"})
    write(project.data / "a", ONE_ROW)
    commit(remote)
    git(remote, "checkout", "-b", "live")
    dagster.settings = replace(project.settings, schema_repo=f"file://{remote}#live:registry")
    assert dagster.reload().tick("schema_commits") == {}
    write(remote, {"registry/a/schema.yaml": "dataset_id: a\nindex_file: m.csv\nstrict: true\n"})
    head = commit(remote, "--amend")
    assert dagster.reload().tick("schema_commits")["a"][COMMIT] == head
    remote.rename(project.home / "gone")
    with pytest.raises(dg.Failure, match="could not fetch"):
        dagster.tick("schema_commits")
    assert dagster.run("a").success
