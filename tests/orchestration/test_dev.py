"""`catalog dev` for real: the webserver, the daemon, git and a browser."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import dagster as dg
import psutil
import pytest
from filelock import FileLock

import pipeline
from tests.support import CATALOG, REPO, Project, commit, free_port, needs_git, wait_for, write

pytestmark = [needs_git, pytest.mark.xdist_group("servers")]
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def running(project, command, stop=signal.SIGTERM, cwd=None, **env):
    project.port = free_port()
    with open(project.home / "log", "ab") as log:
        server = subprocess.Popen(
            [*command, "--port", str(project.port)],
            cwd=cwd or project.home,
            env=project.env | env,
            stdout=log,
            stderr=log,
        )
    try:
        yield server
    finally:
        family = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(stop)
        server.wait(60)
        print((project.home / "log").read_text())
        wait_for(lambda: not [it for it in family if it.is_running() and it.status() != psutil.STATUS_ZOMBIE], 30)


def history(project):
    return dg.DagsterInstance.from_config(str(project.out / ".dagster"))


def runs_of(instance, name):
    return instance.get_runs(dg.RunsFilter(tags={"catalog/dataset": name}))


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("live").resolve()).add_examples()
    commit(project.schemas)
    with running(project, [*CATALOG, "dev"]):
        wait_for(lambda: all(line["hours"] for line in project.json("status")), 240)
        yield project


def test_the_examples_publish_themselves_and_a_commit_adds_a_table(live):
    assert wait_for((live.out / "_catalog.parquet").exists)
    live.add({"m.csv": "text\nhello\n"}, "fresh").add(name="broken", index_file="m.csv", quoting="some")
    head = commit(live.schemas)
    wait_for(lambda: live.versions("fresh"), 60)
    assert pipeline.read("fresh", live.out)["text"].tolist() == ["hello"]
    with history(live) as instance:
        wait_for(lambda: any(run.is_failure for run in runs_of(instance, "broken")))
        assert [run.tags["catalog/schema_commit"] for run in runs_of(instance, "fresh")] == [head]
        assert len(runs_of(instance, "example-index")) == 1


@pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")
def test_materialize_in_the_browser(live):
    from playwright.sync_api import expect, sync_playwright

    before = live.versions("example-index")
    with open(live.data / "example-index/metadata.tsv", "a") as index:
        index.write("0099\tNor was this one.\tben\ttrain\n")
    home = f"http://127.0.0.1:{live.port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        page.route(lambda url: not url.startswith(home), lambda route: route.abort())
        page.goto(f"{home}/assets/datasets/example-index")
        page.get_by_role("button", name="Materialize…").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch backfill").click()
        wait_for(lambda: page.wait_for_timeout(200) or live.versions("example-index") != before)
        page.goto(f"{home}/assets/datasets/example-index?view=partitions&partition=train")
        expect(page.get_by_role("cell", name="0099", exact=True)).to_be_visible(timeout=60_000)
        for name, value in (("dagster/row_count", 5), ("unresolved_paths", 2)):
            expect(page.get_by_role("row", name=f"{name} {value}", exact=True)).to_be_visible()
        page.screenshot(path=live.home / "asset.png")


def test_a_schedule_tick_rewrites_only_what_changed_and_a_stop_ends_every_run(project):
    project.add({"m.csv": "text\nold\n"}, "edited").add({"m.csv": "text\nold\n"}, "same")
    project.run("ingest")
    same = project.versions("same")
    with FileLock(project.out / ".work/edited/run.lock"), running(project, [*CATALOG, "dev"], signal.SIGINT) as server:
        wait_for((project.out / ".dagster/history/runs.db").exists)
        wait_for(lambda: len(psutil.Process(server.pid).children(recursive=True)) > 3)
        with history(project) as instance:
            wait_for(lambda: any(run.status.value == "STARTED" for run in runs_of(instance, "edited")), 120)
    assert server.returncode == 0

    with running(project, [*CATALOG, "dev"], CATALOG_CRON="* * * * *"), history(project) as instance:
        wait_for(
            lambda: all(any(run.is_success for run in runs_of(instance, name)) for name in ("edited", "same")), 120
        )
        assert runs_of(instance, "edited")[-1].is_failure  # History is kept, and the stopped run was tried again.
        wait_for(lambda: all(run.is_finished for run in runs_of(instance, "edited")))
        write(project.data, {"edited/m.csv": "text\nnew\n"})
        wait_for(lambda: pipeline.read("edited", project.out)["text"].tolist() == ["new"], 120)
        assert runs_of(instance, "edited")[0].tags["dagster/schedule_name"] == "reingest"
        wait_for(
            lambda: any(run.is_success and "dagster/schedule_name" in run.tags for run in runs_of(instance, "same"))
        )
    assert project.versions("same") == same


def test_plain_dagster_dev_in_the_checkout(project):
    project.add({"m.csv": "text\nhello\n"})
    os.mkdir(home := project.home / "dagster")
    with running(project, [sys.executable, "-m", "dagster", "dev"], cwd=REPO, DAGSTER_HOME=str(home)):
        assert wait_for(project.versions, 120)
