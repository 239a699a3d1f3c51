"""What a run of each kind of asset does, and shows."""

import json

import dagster as dg
import pandas as pd
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.ingestion import contracts
from pipeline.orchestration import ops, overview, progress
from tests.orchestration.deployment import checks, failure, key_of, records, shown
from tests.support import ONE_ROW, SHARED, columns, needs_shared, speech, tone, write

pytestmark = pytest.mark.slow
SPLITS = {"a.tsv": "t\n", "b.tsv": "t\nx\n", "c.tsv": "t\nx\n"}


def test_a_run_reports_each_partition_and_one_verdict_for_each_check(project, dagster):
    project.add_examples("example-index")
    result = dagster.reload().run("example-index")
    steps = [event.step_key.split(".")[-1] for event in result.get_step_success_events()]
    assert steps == ["validate_schema", "discover_files", "map_columns", "check_contracts", "publish"]
    train = shown(result)["train"]
    assert train["dagster/row_count"] == 5
    assert train["dagster/partition_row_count"] == len(pd.read_parquet(train["path"])) == 4
    (example,) = records(train["unresolved_examples"])
    assert example["where"] == "metadata.tsv:5"
    assert "clips/0004.mp3" in example["message"]
    assert checks(result) == {"task_contract": True, "paths": False, "rows": True}
    assert dagster.tags_of(result)["catalog/outcome"] == "published"

    again = dagster.run("example-index")
    assert dagster.tags_of(again)["catalog/outcome"] == "unchanged"
    assert shown(again)["train"]["dagster/data_version"] == train["dagster/data_version"]


@needs_shared
def test_real_common_voice(project, dagster):
    corpus = SHARED / "real/cv22-tw"
    write(project.home, {"schemas/tw.yaml": corpus / "schema.yaml", "data/cv22-tw": corpus})
    partitions = shown(dagster.reload().run("cv22-tw", tags=dagster.schedule()["cv22-tw"]))
    rows = {"train": 205, "test": 20, "dev": 0, "validated": 225, "invalidated": 1, "other": 46}
    assert {name: it["dagster/partition_row_count"] for name, it in partitions.items()} == rows
    assert list(records(partitions["train"]["preview"])[0]) == ["transcription", "audio_path"]
    assert len(records(partitions["train"]["other_columns"])[0]["speaker_id"]) == 20


def test_an_asset_can_be_materialized_by_itself(project, dagster):
    project.add(SPLITS, root_strategy="multi_split", splits=list("abc"))
    assert dg.materialize([dagster.reload().definitions.resolve_assets_def(key_of("set"))]).success
    assert set(project.versions()) == set("abc")


def test_one_partition_alone_but_never_a_mix_of_schemas(project, dagster):
    project.add(SPLITS, root_strategy="multi_split", splits=list("abc"))
    assert list(shown(dagster.reload().run(partition_key="a"))) == list(project.versions()) == ["a"]
    project.add(root_strategy="multi_split", splits=list("abc"), columns={"new": {"source_column": "t"}})
    assert set(shown(dagster.run(partition_key="b"))) == set(project.versions()) == {"a", "b"}


def test_a_breach_withholds_publishing_unless_the_run_allows_it(project, dagster):
    project.add({"m.csv": "file,text\nlost.wav,x\n"}, columns=speech())
    result = dagster.reload().run(partition_key="unsplit")
    step, message = failure(result)
    assert step == "check_contracts"
    assert "resources.catalog.config.max_unresolved" in message
    assert checks(result) == {"paths": False}
    assert dagster.tags_of(result)["catalog/outcome"] == "failed"
    assert not project.versions()
    assert project.json("status")[0]["status"] == "failed"
    assert dagster.run(config={"max_unresolved": 1.0}).success
    assert dagster.run().success  # What was accepted stands.
    assert list(project.out.glob(".work/set/runs/*")) == []


def test_an_invalid_schema_or_missing_data_fails_alone(project, dagster):
    project.add(ONE_ROW, task="free text/1")
    project.add(name="absent", index_file="m.csv").add(name="broken", index_file="m.csv", quoting="some")
    step, message = failure(dagster.reload().run("broken"))
    assert step == "validate_schema"
    assert "line 3: quoting" in message
    assert "no data" in failure(dagster.run("absent"))[1]
    assert dagster.run().success


def test_any_id_makes_an_asset_with_an_audit(project, dagster):
    names = ["a-b", "a_b", "a.b", "español", "class"]
    for name in names:
        project.add({"m.csv": "file,text\na.wav,x\n", "a.wav": tone()}, name, columns=speech())
    result = dagster.reload().run(*names, "audits/español", "/catalog", partition_key="unsplit")
    assert len(result.get_asset_materialization_events()) == len(names) + 2


def test_metadata_stays_small_and_text_stays_text(project, dagster):
    hostile = "![x](http://example.org/x) `\x1b[31m"
    files = {"m.csv": f"{hostile}\n" + f"{hostile * 9}\n" + "x\n" * 1_000_000}
    project.add(files, task="ASR", columns={hostile: {"source_column": 0, "dtype": "int"}})
    result = dagster.reload().run(partition_key="unsplit")
    events = [*result.get_asset_materialization_events(), *result.get_asset_check_evaluations()]
    assert shown(result)["unsplit"]["problems"] == 1_000_001
    assert len(str(events)) < 20_000
    assert "u001b" not in json.dumps([dg.serialize_value(event) for event in events])
    (contract,) = (it.description for it in result.get_asset_check_evaluations() if it.check_name == "task_contract")
    assert (contract[:3], contract[-3:]) == ("`` ", " ``")


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, after the `check_contracts` op and before `publish`."""

    def arrange(action):
        def check_candidate(request, candidate):
            contracts.check_candidate(request, candidate)
            monkeypatch.setattr(ops, "check_candidate", contracts.check_candidate)
            monkeypatch.setattr(ops, "Step", step_after_action)

        def step_after_action(context, step=ops.Step):
            action()
            return step(context)

        monkeypatch.setattr(ops, "check_candidate", check_candidate)

    return arrange


def test_a_run_that_is_overtaken_does_not_publish_older_rows(project, dagster, meanwhile):
    project.add({"m.csv": "text\nold\n"})
    meanwhile(lambda: project.add({"m.csv": "text\nnew\n"}).ingest())
    assert dagster.reload().run().success
    assert pipeline.read("set", project.out)["text"].tolist() == ["new"]
    assert len(project.json("history", "set")) == 1


def test_rows_that_are_mapped_again_are_checked_again(project, dagster, meanwhile):
    project.add({"m.csv": "file,text\na.wav,x\n", "a.wav": tone()}, columns=speech())
    meanwhile(lambda: project.add(index_file="m.csv", columns=speech(path_template="lost/${value}")))
    assert failure(dagster.reload().run())[0] == "publish"
    assert not project.versions()


def test_the_files_of_a_killed_run_are_cleared_by_the_next(project, dagster):
    project.add(ONE_ROW)
    write(project.out, {".work/set/runs/killed/staging/rows.tmp": "x"})
    assert dagster.reload().run().success
    assert list(project.out.glob(".work/set/runs/*")) == []


def test_an_asset_has_its_name_and_tags_and_says_when_its_data_or_schema_is_gone(project, dagster):
    project.add(ONE_ROW, "orphan").run("ingest")
    (project.schemas / "orphan.yaml").unlink()
    about = "name: Twi [news](x) radio\nlanguage: tw\nlicense: CC BY 4.0\n"
    write(project.schemas, {"set.yaml": f"dataset_id: set\ntask: asr\nindex_file: m.csv\n{about}"})
    spec = dagster.reload().spec()
    assert spec.description.startswith("Twi `[news](x)` radio. No data yet.")
    assert spec.tags.items() >= {"language": "tw", "license": "CC-BY-4.0", "task": "ASR", "data": "absent"}.items()
    assert spec.kinds == {"parquet", "text"}
    assert dagster.spec("orphan").group_name == "orphaned"


@pytest.mark.parametrize(("every_seconds", "lines"), [(0, 1), (3600, 0)])
def test_a_long_run_logs_how_far_it_is(project, dagster, monkeypatch, every_seconds, lines):
    monkeypatch.setattr(progress, "EVERY_SECONDS", every_seconds)
    project.add(ONE_ROW, columns=columns("text"))
    messages = [event.user_message for event in dagster.instance.all_logs(dagster.reload().run("set").run_id)]
    assert messages.count("1 row") == lines


def test_the_catalog_puts_what_needs_attention_first_and_says_what_it_leaves_out(project, dagster, monkeypatch):
    monkeypatch.setattr(overview, "_PREVIEW_DATASETS", 4)
    project.add_examples("example-index").add(ONE_ROW, "failing", columns=columns("text")).run("ingest")
    project.run("audit", "example-index")
    write(project.data, {"failing/m.csv": "other\nx\n"})
    project.run("ingest", "failing", status=1)
    project.add(name="absent", index_file="m.csv").add(name="away", index_file="m.csv").add(name="invalid")
    metadata = shown(dagster.reload().run("/catalog"))[None]
    preview = records(metadata["preview"])
    assert [row["status"] for row in preview] == ["failed", "invalid", "published", "no_data"]
    assert [row["dataset_id"] for row in records(metadata["needs_attention"])] == ["failing", "invalid"]
    assert preview[2]["hours"] == "0.00"
    assert metadata["not_in_preview"].startswith("1 no_data.")
    assert pq.read_table(project.out / "_catalog.parquet").to_pylist() == project.json("status")
    assert key_of("failing") in {dep.asset_key for dep in dagster.spec("/catalog").deps}
