"""The state that Dagster derives and shows, under one `catalog dev`. Each test has datasets of its own."""

from urllib.request import urlopen

import pytest

import pipeline
from tests.orchestration.server import PATIENCE, eventually, running
from tests.support import (
    CATALOG,
    CHROMIUM,
    ONE_ROW,
    Project,
    columns,
    commit,
    needs_chromium,
    needs_git,
    speech,
    tone,
    write,
)

pytestmark = [needs_git, pytest.mark.slow, pytest.mark.exhaustive, pytest.mark.xdist_group("servers")]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("live").resolve()).add_examples("example-index")
    project.add({"m.csv": "file,text\na.wav,hola\n", "a.wav": tone()}, "español", columns=speech())
    project.add(
        {"m.csv": "file,text,split\nlost.wav,x,a\n"}, "refused", task="LLM", columns=speech() | columns("split")
    )
    project.add({"m.csv": "text,split\nx,a\ny,b\n"}, "moving").add(ONE_ROW, "twin")
    project.add(name="broken", index_file="m.csv", quoting="some").add(name="absent", index_file="m.csv")
    commit(project.schemas)
    with running(project, [*CATALOG, "dev"]) as server:
        eventually(lambda: server.metadata("audits/example-index") and server.metadata("audits/español"))
        server.wait_for_rest()
        yield server


def test_the_catalog_shows_every_dataset_with_the_troubled_first(live):
    statuses = [(row["dataset_id"], row["status"]) for row in live.metadata("/catalog")["preview"]]
    assert statuses[:3] == [("refused", "failed"), ("broken", "invalid"), ("example-index", "published")]
    assert statuses[-1] == ("absent", "no_data")
    assert "resources.catalog.config.max_unresolved" in live.metadata("/catalog")["needs_attention"][0]["error"]
    assert len(live.asset("/catalog", "dependencyKeys { path }")["dependencyKeys"]) == len(statuses) == 7


@pytest.mark.parametrize(
    ("name", "shown"),
    [("español", "hola"), ("broken", "broken"), ("audits/example-index", "Bad audio"), ("/catalog", "Datasets")],
)
def test_each_asset_links_to_its_page_in_the_browser(live, name, shown):
    entries = live.asset(name, "metadataEntries { label ... on UrlMetadataEntry { url } }")["metadataEntries"]
    (url,) = [entry["url"] for entry in entries if entry["label"] == "browse"]
    with urlopen(url) as page:
        assert shown in page.read().decode()


def test_sensors_say_what_they_do_and_wait_for(live):
    query = """query($where: RepositorySelector!) {
        sensorsOrError(repositorySelector: $where) { ... on Sensors { results { description } } } }"""
    sensors = live.ask(query, where=live.repository)
    assert [bool(sensor["description"]) for sensor in sensors["results"]] == [True] * 4
    eventually(lambda: "'broken', 'refused'" in (live.ticks("new_data")[0]["skipReason"] or ""))


@pytest.mark.parametrize("share", [60, -1])
def test_a_wrong_share_launches_no_run(live, share):
    answer = live.launch("refused", config={"max_unresolved": share})
    assert "run" not in answer
    assert "from 0 to 1" in str(answer)


def test_a_failed_first_run_is_red_and_can_be_launched_again(live):
    assert live.partitions("refused") == {"failed": ["unsplit"]}
    assert live.checks("refused")["paths"] == "FAILED"
    assert live.run("refused", partition="unsplit", config={"max_unresolved": 1})["status"] == "SUCCESS"
    eventually(lambda: live.asset("refused", "partitionKeys") == {"partitionKeys": ["a"]})
    assert live.partitions("refused") == {"materialized": ["a"]}


def test_a_dataset_and_its_audit_go_in_one_run(live):
    run = live.run("español", "audits/español", partition="unsplit")
    assert live.asset("audits/español", "assetMaterializations(limit: 1) { runId } staleStatus") == {
        "assetMaterializations": [{"runId": run["id"]}],
        "staleStatus": "FRESH",
    }
    assert "did not yield" not in live.log_of(run["id"])


def test_the_schedules_preview_launches_and_an_unchanged_run_starts_nothing(live):
    live.wait_for_rest()
    files, runs = live.project.versions("example-index"), len(live.runs())
    tags = live.preview_schedule()["example-index"]
    assert "catalog/schema_commit" not in tags
    run = live.run("example-index", tags=tags, assetCheckSelection=[])
    assert run["tags"]["catalog/outcome"] == "unchanged"
    assert live.checks("example-index") == {"task_contract": "SUCCEEDED", "paths": "FAILED", "rows": "SUCCEEDED"}
    live.wait_for_rest()
    assert len(live.runs()) == runs + 1
    assert live.project.versions("example-index") == files


def test_the_checks_alone_ingest_nothing(live):
    write(live.project.data, {"español/m.csv": "file,text\na.wav,adiós\n"})
    check = {"assetKey": {"path": ["datasets", "español"]}, "name": "rows"}
    assert live.run(assetCheckSelection=[check])["status"] == "SUCCESS"
    assert pipeline.read("español", live.project.out)["transcription"].tolist() == ["hola"]


def test_partitions_from_the_data_turn_red_and_recover_and_are_renamed(live):
    write(live.project.data, {"moving/m.csv": "text,split\n"})
    live.run("moving", tags=live.preview_schedule()["moving"])
    assert live.partitions("moving") == {"failed": ["a", "b"]}

    write(live.project.data, {"moving/m.csv": "text,split\nx,a\ny,b\n"})
    live.run("moving", partition="a")
    assert live.partitions("moving") == {"materialized": ["a", "b"]}
    banner = live.asset("moving", 'latestRunForPartition(partition: "b") { status }')
    assert banner == {"latestRunForPartition": {"status": "SUCCESS"}}

    write(live.project.data, {"moving/m.csv": "text,split\nx,a\ny,c\n"})
    assert live.materialize_all("moving") == "COMPLETED_SUCCESS"
    eventually(lambda: live.partitions("moving") == {"materialized": ["a", "c"]})


def test_commits_add_name_break_and_mend_datasets(live):
    project = live.project
    assert live.last_run_status("broken") == "FAILURE"
    project.add({"m.csv": "a,b\ncommitted,edited\n"}, "fresh", columns={"text": {"source_column": "a"}})
    project.add(name="broken", index_file="m.csv")
    write(project.schemas, {"twin2.yaml": "dataset_id: twin\nindex_file: m.csv\n"})
    write(project.schemas, {"absent.yaml": "dataset_id: absent\nindex_file: m.csv\nname: Twi radio\n"})
    head = commit(project.schemas)
    project.add(name="fresh", index_file="m.csv", columns={"text": {"source_column": "b"}})
    eventually(lambda: project.versions("fresh"))
    assert pipeline.read("fresh", project.out)["text"].tolist() == ["committed"]
    assert [run["tags"]["catalog/schema_commit"] for run in live.runs_of("fresh")] == [head]
    eventually(lambda: live.asset("absent", "description")["description"].startswith("Twi radio. No data yet."))
    eventually(lambda: live.last_run_status("broken") is None)
    eventually(lambda: live.last_run_status("twin") == "FAILURE")

    (project.schemas / "twin2.yaml").unlink()
    (project.schemas / "fresh.yaml").unlink()
    commit(project.schemas)
    eventually(lambda: live.last_run_status("twin") == "SUCCESS")
    eventually(lambda: live.asset("fresh", "groupName") == {"groupName": "orphaned"})


@needs_chromium
def test_materialize_all_in_the_browser(live):
    from playwright.sync_api import expect, sync_playwright

    with open(live.project.data / "example-index/metadata.tsv", "a") as index:
        index.write("0099\tNor was this one.\tben\ttrain\n")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        page.set_default_timeout(PATIENCE * 1000)
        page.route(lambda url: not url.startswith(live.url), lambda route: route.abort())
        page.goto(f"{live.url}/assets/datasets/example-index")
        page.get_by_role("button", name="Materialize…").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch backfill").click()
        # The page goes on only while Playwright waits.
        eventually(lambda: page.wait_for_timeout(200) or live.metadata("example-index")["version"] == 2)
        eventually(lambda: live.last_run_status("example-index") == "SUCCESS")
        assert live.checks("example-index")["paths"] == "FAILED"
        assert live.metadata("example-index")["dagster/row_count"] == 6

        page.goto(f"{live.url}/assets/datasets/example-index?view=partitions&partition=train")
        expect(page.get_by_role("cell", name="0099", exact=True)).to_be_visible(timeout=PATIENCE * 1000)
        for row in ("dagster/partition_row_count 5", "unresolved_paths 2"):
            expect(page.get_by_role("row", name=row, exact=True)).to_be_visible(timeout=PATIENCE * 1000)
