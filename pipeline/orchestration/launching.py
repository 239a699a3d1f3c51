"""What the sensors and the schedule share in asking for runs, and the schedule itself."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import dagster as dg

from pipeline.orchestration import keys
from pipeline.orchestration.assets import describe
from pipeline.schema.registry import Entry, scan, schemas_folder
from pipeline.storage.archives.roots import find_data
from pipeline.support import git
from pipeline.support.settings import Settings

# Dagster's implicit job is the only one that may mix partition definitions.
ASSET_JOB = "__ASSET_JOB"
DATASET_TAG = "catalog/dataset"
COMMIT_TAG = "catalog/schema_commit"
# The instance's queue lets only some runs with this tag go at once, so that ingests always find room.
BACKGROUND_TAG = "catalog/background"


class Loaded:
    """The running definitions, beside the schema files as they are now."""

    def __init__(self, settings: Settings, entries: Iterable[Entry]) -> None:
        self.settings = settings
        self._shapes = {entry.id: _shape(entry) for entry in entries}

    def is_current(self) -> bool:
        return self._shapes == {entry.id: _shape(entry) for entry in scan(self.settings).values()}

    def entries(self) -> list[Entry]:
        """Those that can be run without a reload."""
        return [entry for entry in scan(self.settings).values() if self._shapes.get(entry.id) == _shape(entry)]

    def has_data(self, entry: Entry) -> bool:
        return find_data(self.settings.data, entry.id) is not None

    def requests(
        self, entries: Iterable[Entry], commit: str | None = None, keyed: bool = False
    ) -> Iterator[dg.RunRequest]:
        """One run a dataset, of all its partitions. A schedule needs keys; with them a sensor would run once only."""
        entries = list(entries)
        commits = git.commits(schemas_folder(self.settings)) if entries and not commit else {}
        for entry in entries:
            tags = {DATASET_TAG: entry.id}
            if known := commit or commits.get(entry.file):
                tags[COMMIT_TAG] = known
            if not entry.error and not entry.schema.partitions_come_from_data:
                stems = keys.static_partitions(entry.schema)
                tags |= {
                    "dagster/asset_partition_range_start": stems[0],
                    "dagster/asset_partition_range_end": stems[-1],
                }
            yield dg.RunRequest(entry.id if keyed else None, asset_selection=[keys.dataset_key(entry.id)], tags=tags)


def _shape(entry: Entry) -> object:
    """All that a schema decides about its assets. The ops read the rest as they run."""
    if entry.error:
        return entry.error
    schema = entry.schema
    partitions = schema.partitions_come_from_data or keys.static_partitions(schema)
    return partitions, schema.task, bool(schema.audio_column), describe(entry)


def sensor(every_seconds: int = 5) -> Callable[[Callable[..., Any]], dg.SensorDefinition]:
    """On by default, and named and described by its function."""
    running = dg.DefaultSensorStatus.RUNNING
    return dg.sensor(
        asset_selection=dg.AssetSelection.all(), minimum_interval_seconds=every_seconds, default_status=running
    )


def reingest_schedule(loaded: Loaded) -> dg.ScheduleDefinition:
    @dg.schedule(
        loaded.settings.cron,
        job_name=ASSET_JOB,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Ingests every dataset that has data. Only what changed is rewritten.",
    )
    def reingest() -> list[dg.RunRequest] | dg.SkipReason:
        requests = list(loaded.requests(filter(loaded.has_data, loaded.entries()), keyed=True))
        return requests or dg.SkipReason("No dataset has data.")

    return reingest
