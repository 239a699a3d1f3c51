"""The sensor that starts a dataset's first run, once its data is there and has stopped changing."""

import time
from dataclasses import dataclass, replace

import dagster as dg
from pydantic import TypeAdapter

from pipeline.orchestration.history import History, histories
from pipeline.orchestration.keys import dataset_key
from pipeline.orchestration.launching import LoadedCatalog, sensor
from pipeline.schema.registry import Entry
from pipeline.storage.archives.roots import find_data
from pipeline.storage.changes import last_change
from pipeline.support.fingerprints import digest
from pipeline.support.stamps import stamp
from pipeline.support.text import listed

QUIET_SECONDS = 8
LOOK_PAUSE_FACTOR = 10  # A tree that takes a second to look at is looked at every ten.
_TICK_BUDGET_SECONDS = 20


@dataclass(frozen=True)
class _Watch:
    """The cursor has one for each dataset that waits for its first version."""

    state: str = ""
    """A digest of the schema and of the data's last change."""
    since: float = 0
    next_look: float = 0
    tried: str | None = None
    """The state that has had its run."""


def new_data_sensor(loaded: LoadedCatalog) -> dg.SensorDefinition:
    @sensor("Starts a dataset's first run when its data has appeared and stopped changing.", loaded.tick_seconds)
    def new_data(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        deadline, cursor = time.time() + _TICK_BUDGET_SECONDS, TypeAdapter(dict[str, _Watch])
        earlier = cursor.validate_json(context.cursor or "{}")
        unpublished = _unpublished(loaded)
        past = histories(context.instance, [dataset_key(entry.id) for entry in unpublished])
        watches, requests = {}, []
        for entry in unpublished:
            watch, history = earlier.get(entry.id, _Watch()), past[dataset_key(entry.id)]
            if watch.next_look <= time.time() < deadline and not history.is_busy:
                watch, is_due = _look(loaded, entry, watch, history)
                if is_due:
                    requests.append(loaded.request(context.instance, entry))
            watches[entry.id] = watch
        return dg.SensorResult(requests, None if requests else _why_not(watches), cursor.dump_json(watches).decode())

    return new_data


def _unpublished(loaded: LoadedCatalog) -> list[Entry]:
    """Those with data, and the invalid, whose failure should show. `after_ingest` builds the training sets."""
    corpora = [entry for entry in loaded.entries() if not entry.needs]
    present = [entry for entry in corpora if entry.error or loaded.has_data(entry)]
    return [entry for entry in present if not loaded.current_version(entry)]


def _look(loaded: LoadedCatalog, entry: Entry, watch: _Watch, history: History) -> tuple[_Watch, bool]:
    """Also says whether to run the dataset now."""
    now = time.time()
    source = None if entry.error else find_data(loaded.settings.data, entry.id)
    changed_at, files = last_change(source, loaded.settings.out) if source else (0.0, 0)
    state = digest(entry.version, changed_at, files)[:12]
    since = watch.since if state == watch.state else now
    watch = _Watch(state, since, now + LOOK_PAUSE_FACTOR * (time.time() - now), watch.tried)
    # The wait also lets the commit sensor go first where a schema and its data are both new.
    if state == watch.tried or now - since <= QUIET_SECONDS:
        return watch, False
    schema_changed_at = max(stamp(file)[2] for file in (entry.file, *entry.rivals)) / 1e9
    return replace(watch, tried=state), not _has_failed_since(entry, history, max(changed_at, schema_changed_at))


def _has_failed_since(entry: Entry, history: History, moment: float) -> bool:
    """Whether a run that something else started has failed on this very data and schema."""
    if not history.last_run or not history.has_failed or history.was_invalid != bool(entry.error):
        return False
    return (history.last_run.start_time or 0) >= moment


def _why_not(watches: dict[str, _Watch]) -> str:
    reasons = []
    if settling := [name for name, watch in watches.items() if watch.state != watch.tried]:
        reasons.append(f"Waiting for {listed(settling, 5)} to stop changing.")
    if tried := [name for name, watch in watches.items() if watch.state == watch.tried]:
        reasons.append(f"Already tried as they are now: {listed(tried, 5)}.")
    return " ".join(reasons) or "Every dataset that has data is published."
