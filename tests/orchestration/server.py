"""A real webserver and daemon, read and driven through GraphQL as the UI does it."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil

from benchmarks.s3 import free_port
from tests.orchestration.deployment import key_of
from tests.support import wait_for

PATIENCE = 180  # Seconds. A busy machine takes ten times as long as an idle one.
_ERROR = "... on Error { message } ... on PythonError { errorChain { error { message } } }"
_METADATA = """metadataEntries { label ... on IntMetadataEntry { intValue } ... on TextMetadataEntry { text }
    ... on TableMetadataEntry { table { records } } }"""


def eventually(condition):
    return wait_for(condition, PATIENCE)


@contextmanager
def running(project, command, stop=signal.SIGTERM, cwd=None, **env):
    """Yields the `Server`. On leaving, all of its processes must end by themselves."""
    port = free_port()
    with open(project.home / "log", "ab") as log:
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=cwd or project.home,
            env=project.env | env,
            stdout=log,
            stderr=log,
        )
    try:
        server = Server(project, port, process)
        eventually(server.is_up)
        yield server
    finally:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(stop)
        try:
            process.wait(60)
            wait_for(lambda: not any(map(_is_alive, family)), 30)
        finally:
            for member in filter(_is_alive, family):
                member.kill()
            print((project.home / "log").read_text()[-20_000:])


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _key(name):
    return {"path": list(key_of(name).path)}


class Server:
    def __init__(self, project, port, process):
        self.project, self.process, self.url = project, process, f"http://127.0.0.1:{port}"

    def ask(self, query, **variables):
        """The value of the query's one field."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        try:
            response = urlopen(Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"}))
        except HTTPError as error:
            response = error  # An error in our code comes with status 500.
        with response:
            answer = json.load(response)
        assert answer.get("data"), answer
        (value,) = answer["data"].values()
        return value

    def is_up(self):
        with suppress(OSError):
            found = self.ask("{ repositoriesOrError { ... on RepositoryConnection { nodes { location { name } } } } }")
            for node in found["nodes"]:
                self.repository = {
                    "repositoryLocationName": node["location"]["name"],
                    "repositoryName": "__repository__",
                }
                return True
        return False

    def asset(self, name, fields):
        """Empty while there is no such asset."""
        query = (
            f"query($key: AssetKeyInput!) {{ assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{ {fields} }} }} }}"
        )
        return self.ask(query, key=_key(name))

    def partitions(self, name):
        """The colours of the list of assets: the keys that are `materialized`, and `failed`."""
        fields = "materializedPartitions failedPartitions"
        found = self.asset(name, f"assetPartitionStatuses {{ ... on DefaultPartitionStatuses {{ {fields} }} }}")
        statuses = found.get("assetPartitionStatuses", {})
        return {status.removesuffix("Partitions"): sorted(keys) for status, keys in statuses.items() if keys}

    def last_run_status(self, name):
        query = "query($key: AssetKeyInput!) { assetsLatestInfo(assetKeys: [$key]) { latestRun { status } } }"
        return next(
            (info["latestRun"]["status"] for info in self.ask(query, key=_key(name)) if info["latestRun"]), None
        )

    def checks(self, name):
        execution = "executionForLatestMaterialization { status }"
        found = self.asset(name, f"assetChecksOrError {{ ... on AssetChecks {{ checks {{ name {execution} }} }} }}")
        checks = found["assetChecksOrError"]["checks"]
        return {it["name"]: (it["executionForLatestMaterialization"] or {}).get("status") for it in checks}

    def metadata(self, name):
        """Of the last materialization; empty before the first."""
        events = self.asset(name, f"assetMaterializations(limit: 1) {{ {_METADATA} }}").get("assetMaterializations")
        shown = {}
        for entry in events[0]["metadataEntries"] if events else []:
            rows = [json.loads(record) for record in entry["table"]["records"]] if "table" in entry else None
            shown[entry["label"]] = entry.get("intValue", entry.get("text", rows))
        return shown

    def runs(self, tags=None):
        """Newest first, each with its `id`, `status` and `tags`."""
        query = """query($tags: [ExecutionTag!]) {
            runsOrError(filter: {tags: $tags}) { ... on Runs { results { id status tags { key value } } } } }"""
        found = self.ask(query, tags=[{"key": key, "value": value} for key, value in (tags or {}).items()])
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found["results"]]

    def runs_of(self, name):
        return self.runs({"catalog/dataset": name})

    def log_of(self, run_id):
        query = """query($id: ID!) {
            logsForRun(runId: $id) { ... on EventConnection { events { ... on MessageEvent { message } } } } }"""
        return "\n".join(event["message"] for event in self.ask(query, id=run_id)["events"])

    def freeze_run(self, run_id):
        pid = int(re.search(r"Started process for run \(pid: (\d+)\)", self.log_of(run_id))[1])
        (process,) = [it for it in psutil.Process(self.process.pid).children(recursive=True) if it.pid == pid]
        process.suspend()  # Killed, it would be noticed by the code server. The stop kills it.

    def ticks(self, sensor):
        query = """query($sensor: SensorSelector!) { sensorOrError(sensorSelector: $sensor) {
            ... on Sensor { sensorState { ticks(limit: 100) {
                timestamp status skipReason error { message errorChain { error { message } } } } } } } }"""
        return self.ask(query, sensor=self.repository | {"sensorName": sensor})["sensorState"]["ticks"]

    def preview_schedule(self):
        """The tags of each run that a tick would ask for, by dataset."""
        query = """mutation($schedule: ScheduleSelector!) { scheduleDryRun(selectorData: $schedule, timestamp: 1e9) {
            ... on DryRunInstigationTick { evaluationResult { runRequests { tags { key value } } } } } }"""
        found = self.ask(query, schedule=self.repository | {"scheduleName": "reingest"})
        runs = [{tag["key"]: tag["value"] for tag in it["tags"]} for it in found["evaluationResult"]["runRequests"]]
        return {tags["catalog/dataset"]: tags for tags in runs}

    def launch(self, *names, tags=None, config=None, **selector):
        query = f"""mutation($run: ExecutionParams!) {{
            launchRun(executionParams: $run) {{ {_ERROR} ... on LaunchRunSuccess {{ run {{ id }} }} }} }}"""
        selection = {"jobName": "__ASSET_JOB", "assetSelection": [_key(name) for name in names]}
        run = {
            "selector": self.repository | selection | selector,
            "runConfigData": {"resources": {"catalog": {"config": config or {}}}},
            "executionMetadata": {"tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]},
        }
        return self.ask(query, run=run)

    def run(self, *names, partition=None, tags=None, **options):
        """Launches a run, and returns it once it has ended."""
        launched = self.launch(*names, tags={"dagster/partition": partition} if partition else tags, **options)
        assert "run" in launched, launched
        run_id = launched["run"]["id"]
        ended = ("SUCCESS", "FAILURE")
        return eventually(lambda: [run for run in self.runs() if run["id"] == run_id and run["status"] in ended])[0]

    def materialize_all(self, name):
        """Returns the backfill's status once it has ended."""
        query = """mutation($key: AssetKeyInput!) {
            launchPartitionBackfill(backfillParams: {assetSelection: [$key], allPartitions: true}) {
                ... on LaunchBackfillSuccess { backfillId } } }"""
        backfill_id = self.ask(query, key=_key(name))["backfillId"]
        query = (
            "query($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"
        )
        eventually(lambda: self.ask(query, id=backfill_id)["status"] != "REQUESTED")
        return self.ask(query, id=backfill_id)["status"]

    def wait_for_rest(self):
        """Until no run is under way, and `after_ingest` has since found nothing to do."""

        def is_at_rest():
            last_tick = self.ticks("after_ingest")[0]
            runs = self.ask("{ runsOrError { ... on Runs { results { endTime } } } }")["results"]
            has_seen_all_end = all(run["endTime"] and run["endTime"] < last_tick["timestamp"] for run in runs)
            return has_seen_all_end and last_tick["skipReason"] == "No dataset has a new version."

        eventually(is_at_rest)
