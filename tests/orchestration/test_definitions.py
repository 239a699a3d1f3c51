"""The definitions under real Dagster, in one process."""

import json
from http.server import BaseHTTPRequestHandler

import dagster as dg
import pandas as pd
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.orchestration import arrivals
from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings
from tests.support import SHARED, commit, git, needs_git, needs_shared, serving, speech, write

ONE_ROW = {"m.csv": "text\nx\n"}


class Deployment:
    def __init__(self, project, instance):
        self.project, self.instance, self.cursors = project, instance, {}
        self.settings = project.settings

    def reload(self):
        self.definitions = build_definitions(self.settings)
        return self

    def run(self, name="set", prefix="datasets", config=None, **options):
        key = dg.AssetKey([prefix, name] if prefix else name)
        job = self.definitions.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(config, self.instance, asset_selection=[key], raise_on_error=False, **options)

    def tick(self, name):
        """The runs that a sensor asks for, by asset."""
        sensor, repository = self.definitions.resolve_sensor_def(name), self.definitions.get_repository_def()
        context = dg.build_sensor_context(self.instance, self.cursors.get(name), repository_def=repository)
        result = sensor.evaluate_tick(context)
        self.cursors[name], self.said = result.cursor or self.cursors.get(name), result.skip_message
        return {
            request.asset_selection[0].to_user_string().removeprefix("datasets/"): request.tags
            for request in result.run_requests
        }


@pytest.fixture
def dagster(project):
    with dg.instance_for_test() as instance:
        yield Deployment(project, instance)


def shown(result):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {it.partition: {name: value.value for name, value in it.metadata.items()} | it.tags for it in events}


def checks(result):
    return {(it.check_name, it.partition): it.passed for it in result.get_asset_check_evaluations()}


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_key.split(".")[-1], event.step_failure_data.error.message


def test_a_run_reports_each_partition_and_its_checks(project, dagster):
    project.add_examples("example-index")
    result = dagster.reload().run("example-index")
    steps = [event.step_key.split(".")[-1] for event in result.get_step_success_events()]
    assert steps == ["validate_schema", "discover_files", "map_columns", "check_contracts", "publish"]
    train = shown(result)["train"]
    assert (train["dagster/row_count"], train["unresolved_paths"], shown(result)["test"]["dagster/row_count"]) == (
        4,
        1,
        1,
    )
    assert train["unresolved_examples"].records[0].data["where"] == "metadata.tsv:5"
    assert len(pd.read_parquet(train["path"])) == len(train["preview"].records) == 4
    assert [key for key, passed in checks(result).items() if not passed] == [("paths", "train")]
    assert list(shown(result))[-1] == "train"  # The asset's page shows the latest.
    again = shown(dagster.run("example-index"))["train"]
    assert (again["status"], again["dagster/data_version"]) == ("unchanged", train["dagster/data_version"])


@needs_shared
def test_real_common_voice(project, dagster):
    corpus = SHARED / "real/cv22-tw"
    write(project.home, {"schemas/tw.yaml": corpus / "schema.yaml", "data/cv22-tw": corpus})
    counts = {
        name: (it["dagster/row_count"], it["unresolved_paths"])
        for name, it in shown(dagster.reload().run("cv22-tw")).items()
    }
    rows = {"train": 205, "test": 20, "dev": 0, "validated": 225, "invalidated": 1, "other": 46}
    assert counts == {name: (count, 0) for name, count in rows.items()}


def test_one_partition_alone_but_never_a_mix_of_schemas(project, dagster):
    project.add({"a.tsv": "t\n", "b.tsv": "t\nx\n", "c.tsv": "t\nx\n"}, root_strategy="multi_split", splits=list("abc"))
    assert list(shown(dagster.reload().run(partition_key="a"))) == list(project.versions()) == ["a"]
    project.add(root_strategy="multi_split", splits=list("abc"), columns={"new": {"source_column": "t"}})
    assert set(shown(dagster.run(partition_key="b"))) == set(project.versions()) == {"a", "b"}


def test_partitions_follow_the_data(project, dagster):
    project.add({"m.csv": "split\na\nb\n"})
    dagster.reload().run()
    write(project.root, {"m.csv": "split\nc\nb\n"})
    assert set(shown(dagster.run(partition_key="a"))) == {"b", "c"}
    assert sorted(dagster.instance.get_dynamic_partitions("splits_set")) == ["b", "c"]


def test_a_breach_withholds_publishing_unless_the_run_allows_it(project, dagster):
    project.add({"m.csv": "file,text\nlost.wav,x\n"}, columns=speech())
    result = dagster.reload().run(partition_key="unsplit")
    assert (
        failure(result)[0] == "check_contracts"
        and checks(result) == {("paths", "unsplit"): False}
        and not project.versions()
    )
    assert dagster.run(config={"resources": {"catalog": {"config": {"max_unresolved": 1.0}}}}).success


def test_an_invalid_schema_or_missing_data_fails_alone(project, dagster):
    for name in ("a-b", "a_b", "a.b", "é", "class"):
        project.add(ONE_ROW, name, task="free text/1")
    project.add(name="absent", index_file="m.csv").add(name="broken", index_file="m.csv", quoting="some")
    step, message = failure(dagster.reload().run("broken"))
    assert step == "validate_schema" and "line 3: quoting" in message
    assert "no data" in failure(dagster.run("absent"))[1]
    assert all(dagster.run(name).success for name in ("a-b", "a_b", "a.b", "é", "class"))


def test_metadata_stays_small_and_text_stays_text(project, dagster):
    hostile = "![x](http://example.org/x) `\x1b[31m"
    project.add(
        {"m.csv": f"{hostile}\n" + f"{hostile * 9}\n" + "x\n" * 1_000_000},
        task="ASR",
        columns={hostile: {"source_column": 0, "dtype": "int"}},
    )
    result = dagster.reload().run()
    events = [*result.get_asset_materialization_events(), *result.get_asset_check_evaluations()]
    assert shown(result)["unsplit"]["problems"] == 1_000_001 and len(str(events)) < 20_000
    assert "u001b" not in json.dumps([dg.serialize_value(event) for event in events])
    (contract,) = (it.description for it in result.get_asset_check_evaluations() if it.check_name == "task_contract")
    assert contract.startswith("`` ") and contract.endswith(" ``")


def test_the_schedule_skips_datasets_with_no_data(project, dagster):
    for n in range(20):
        project.add(name=f"idle{n}", index_file="m.csv")
    definitions = dagster.reload().definitions
    context = dg.build_schedule_context(dagster.instance, repository_def=definitions.get_repository_def())
    assert not definitions.resolve_schedule_def("reingest").evaluate_tick(context).run_requests
    assert [dagster.tick(sensor.name) for sensor in definitions.sensors] == [{}] * 4
    write(project.data, {"idle3/m.csv": "", "idle7/m.csv": ""})
    requests = definitions.resolve_schedule_def("reingest").evaluate_tick(context).run_requests
    assert [request.asset_selection[0].path[1] for request in requests] == ["idle3", "idle7"]


def test_new_data_runs_once_it_is_quiet_and_a_failure_waits_for_a_change(project, dagster, monkeypatch):
    project.add({"m.csv": "text\n"})
    dagster.reload()
    monkeypatch.setattr(arrivals, "LOOK_PAUSE_FACTOR", 0)
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3
    monkeypatch.setattr(arrivals, "QUIET_SECONDS", 0)
    assert list(dagster.tick("new_data")) == ["set"] and not dagster.run().success
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3
    write(project.root, ONE_ROW)
    assert [list(dagster.tick("new_data")) for _ in range(2)] == [[], ["set"]] and dagster.run().success
    assert [dagster.tick("new_data") for _ in range(3)] == [{}] * 3


def test_the_audit_and_the_catalog_table_follow_an_ingest(project, dagster):
    project.add_examples("example-index").add(ONE_ROW, "words")
    dagster.reload().run("example-index")
    assert (
        list(dagster.tick("after_ingest")) == ["audits/example-index", "catalog"] and dagster.tick("after_ingest") == {}
    )
    audit = dagster.run("example-index", "audits")
    assert [name for (name, _), passed in checks(audit).items() if not passed] == ["bad_audio"]
    assert list(dagster.tick("after_ingest")) == ["catalog"] and dagster.run("catalog", None).success
    assert pq.read_table(project.out / "_catalog.parquet").to_pylist() == project.json("status")


@needs_git
def test_commits_run_exactly_what_they_changed(project, dagster):
    for name in "abc":
        project.add(ONE_ROW, name)
    assert dagster.reload().tick("schema_commits") == {} and "not in a git repository" in dagster.said
    commit(project.schemas)
    assert dagster.tick("schema_commits") == {}

    project.add(ONE_ROW, "a", encoding="cp1252").add(name="idle", index_file="m.csv")
    commit(project.schemas)
    project.add(ONE_ROW, "new").add(name="b", index_file="..")
    (project.schemas / "c.yaml").rename(project.schemas / "renamed.yml")
    head = commit(project.schemas)
    assert dagster.tick("schema_commits") == {} and "reloaded" in dagster.said
    asked = dagster.reload().tick("schema_commits")
    assert {name: tags["catalog/schema_commit"] for name, tags in asked.items()} == dict.fromkeys(
        ["a", "b", "new"], head
    )
    assert dagster.tick("schema_commits") == {}
    assert dagster.run("a").success and not dagster.run("b").success
    assert project.json("status")[0]["schema_commit"] == head

    project.add(ONE_ROW, "b")
    (project.schemas / "a.yaml").unlink()
    commit(project.schemas, "--amend")
    assert list(dagster.reload().tick("schema_commits")) == ["b"] and dagster.run("b").success
    assert len(pipeline.read("a", project.out)) == 1 and git(project.schemas, "status", "--porcelain") == ""

    project.add(ONE_ROW, "b", encoding="cp1252")
    commit(project.schemas, "--amend")
    git(project.schemas, "reflog", "expire", "--expire=now", "--all")
    git(project.schemas, "gc", "--prune=now")
    assert "b" in dagster.tick("schema_commits")


@needs_git
def test_a_remote_registry_is_followed_in_a_clone_of_our_own(project, dagster):
    remote = project.home / "remote"
    write(remote, {"mkdocs.yml": "site: x", "registry/a/schema.yaml": "dataset_id: a\nindex_file: m.csv\n"})
    write(project.data / "a", ONE_ROW)
    commit(remote)
    git(remote, "checkout", "-b", "live")
    dagster.settings = Settings(
        project.schemas, project.data, project.out, schema_repo=f"file://{remote}#live:registry"
    )
    dagster.reload().tick("schema_commits")
    assert dagster.reload().tick("schema_commits") == {} and dagster.run("a").success
    write(remote, {"registry/a/schema.yaml": "dataset_id: a\nindex_file: m.csv\nstrict: true\n"})
    head = commit(remote, "--amend")
    assert dagster.tick("schema_commits")["a"]["catalog/schema_commit"] == head
    remote.rename(project.home / "gone")
    assert dagster.tick("schema_commits") == {} and "could not fetch" in dagster.said and dagster.run("a").success


@needs_git
def test_a_remotes_credentials_reach_no_message_or_file(project, dagster):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with serving(Refusing) as address:
        url = address.replace("//", "//robot:s3cr%40t-token@") + "/schemas.git"
        dagster.settings = Settings(project.schemas, project.data, project.out, schema_repo=url)
        dagster.reload().tick("schema_commits")
    stored = b"".join(path.read_bytes() for path in project.out.rglob("*") if path.is_file())
    assert (
        "could not fetch" in dagster.said
        and "s3cr" not in dagster.said + repr(dagster.settings)
        and b"s3cr" not in stored
    )
