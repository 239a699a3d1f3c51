"""The definitions under real Dagster in one process, with each tick and run started by the test."""

import re

import dagster as dg

from pipeline.orchestration.location import build_definitions
from tests.support import REPO


class Deployment:
    def __init__(self, project, instance):
        self.instance, self.settings = instance, project.settings
        self.cursors, self.run_keys = {}, set()

    def reload(self, *own):
        """`own` are the definitions of a user's project."""
        self.definitions = dg.Definitions.merge(build_definitions(self.settings), *own)
        return self

    def spec(self, name="set"):
        return self.definitions.resolve_asset_graph().get(key_of(name)).to_asset_spec()

    def run(self, *names, config=None, **options):
        """A name is a dataset's id, or else a whole key such as `audits/set` or `/catalog`."""
        job = self.definitions.resolve_implicit_global_asset_job_def()
        selection = [key_of(name) for name in names or ["set"]]
        run_config = {"resources": {"catalog": {"config": config}}} if config else None
        return job.execute_in_process(
            run_config, self.instance, asset_selection=selection, raise_on_error=False, **options
        )

    def tags_of(self, result):
        return self.instance.get_run_by_id(result.run_id).tags

    def tick(self, name):
        """The tags of the runs that a sensor asks for, by name. A run key counts once, as under the daemon."""
        sensor, repository = self.definitions.resolve_sensor_def(name), self.definitions.get_repository_def()
        context = dg.build_sensor_context(self.instance, self.cursors.get(name), repository_def=repository)
        result = sensor.evaluate_tick(context)
        self.cursors[name], self.said = result.cursor or self.cursors.get(name), result.skip_message
        requests = [it for it in result.run_requests if it.run_key is None or it.run_key not in self.run_keys]
        self.run_keys.update(it.run_key for it in requests)
        return {name_of(request.asset_selection[0]): request.tags for request in requests}

    def follow(self, name):
        """Ticks a sensor, and does the runs that it asks for."""
        return {asset: self.run(asset, tags=tags) for asset, tags in self.tick(name).items()}

    def settle(self):
        """The names of all that `after_ingest` runs until it rests."""
        names = []
        while results := self.follow("after_ingest") or self.follow("after_ingest"):  # The catalog waits a tick.
            names += results
            assert len(names) < 15
        return names

    def schedule(self):
        # A context that stays open leaves its instance as Dagster's current one, for the next test to trip over.
        with dg.build_schedule_context(self.instance, repository_def=self.definitions.get_repository_def()) as context:
            requests = self.definitions.resolve_schedule_def("reingest").evaluate_tick(context).run_requests
        return {name_of(request.asset_selection[0]): request.tags for request in requests}


def key_of(name):
    return dg.AssetKey(name.lstrip("/").split("/") if "/" in name else ["datasets", name])


def name_of(key):
    return "/" + key.path[0] if len(key.path) == 1 else "/".join(key.path).removeprefix("datasets/")


def shown(result):
    """The metadata and tags of each partition's materialization."""
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return {it.partition: {name: value.value for name, value in it.metadata.items()} | it.tags for it in events}


def checks(result):
    return {it.check_name: it.passed for it in result.get_asset_check_evaluations()}


def failure(result):
    """The op that failed, and its message."""
    (event,) = result.get_step_failure_events()
    return event.step_key.split(".")[-1], event.step_failure_data.error.message


def records(table):
    return [record.data for record in table.records]


def documented(language):
    """The example in docs/your-project.md."""
    return re.search(f"```{language}\n(.*?)```", (REPO / "docs/your-project.md").read_text(), re.DOTALL)[1]
