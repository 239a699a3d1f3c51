"""The sensor that starts a dataset's first run, once its data is there and has stopped changing."""

import json
import time
from pathlib import Path

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.orchestration.keys import dataset_key
from pipeline.orchestration.launching import DATASET_TAG, Loaded, sensor
from pipeline.schema.registry import Entry
from pipeline.storage.archives.roots import find_data
from pipeline.storage.tree import tree_at
from pipeline.support.stamps import digest, stamp

QUIET_SECONDS = 8
LOOK_PAUSE_FACTOR = 10  # A tree that takes a second to look at is looked at every ten.
_TICK_BUDGET_SECONDS = 20
# In a larger folder, which holds clips, only their coming and going is watched.
_MAX_FILES_TO_STAT = 5_000


def new_data_sensor(loaded: Loaded) -> dg.SensorDefinition:
    settings = loaded.settings

    @sensor()
    def new_data(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Starts a dataset's first run when its data has appeared and stopped changing."""
        started, seen = time.time(), json.loads(context.cursor or "{}")
        watched, due = {}, []
        for entry, source in _never_ingested(context.instance, loaded):
            last = watched[entry.id] = seen.get(entry.id, {"next_look": 0})
            if (now := time.time()) < last["next_look"] or now > started + _TICK_BUDGET_SECONDS:
                continue
            changed_at = 0.0 if entry.error else _last_change(source, settings.out)
            state = digest(entry.version, changed_at)[:12]
            since = last["since"] if state == last.get("state") else now
            watched[entry.id] = last | {
                "state": state,
                "since": since,
                "next_look": now + LOOK_PAUSE_FACTOR * (time.time() - now),
            }
            # The wait also lets the commit sensor go first where a schema and its data are both new.
            if state != last.get("tried") and now - since > QUIET_SECONDS:
                watched[entry.id]["tried"] = state
                if not _has_run_since(context.instance, entry, max(changed_at, stamp(entry.file)[2] / 1e9)):
                    due.append(entry)
        waiting = sum(look.get("state") != look.get("tried") for look in watched.values())
        skip = None if due else f"{waiting} with data that is new or still changing."
        return dg.SensorResult(list(loaded.requests(due)), skip, json.dumps(watched))

    return new_data


def _never_ingested(instance: dg.DagsterInstance, loaded: Loaded) -> list[tuple[Entry, Path]]:
    """Those with data that the store or Dagster does not know yet, and the invalid, whose failure should show."""
    settings = loaded.settings
    present = [
        (entry, source or entry.file)
        for entry in loaded.entries()
        if (source := find_data(settings.data, entry.id)) or entry.error
    ]
    known = instance.get_latest_materialization_events([dataset_key(entry.id) for entry, _ in present])
    return [
        (entry, source)
        for entry, source in present
        if not (known.get(dataset_key(entry.id)) and Dataset(settings.out, entry.id).numbers())
    ]


def _last_change(source: Path, out: Path) -> float:
    tree = tree_at(str(source.resolve()), out)
    latest = stamp(source)[2]
    for path, folder in tree.walk() if source.is_dir() else ():
        files = folder.files if len(folder.files) <= _MAX_FILES_TO_STAT else ()
        latest = max(latest, folder.stamps[path][2], *(tree.volume.stamp(path + name)[2] for name in files))
    return latest / 1e9


def _has_run_since(instance: dg.DagsterInstance, entry: Entry, moment: float) -> bool:
    """Whether another sensor or the schedule has started or failed a run on this very data and schema."""
    records = instance.get_run_records(dg.RunsFilter(tags={DATASET_TAG: entry.id}), limit=1)
    return any(not it.dagster_run.is_success and it.create_timestamp.timestamp() >= int(moment) for it in records)
