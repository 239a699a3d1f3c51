"""The sensor that keeps Dagster in step with the store, whoever changed it.

It compares the two at each tick, and so needs no memory of datasets. A run's key holds the state that it is to mend,
so that a run which fails is not asked for again.
"""

import time

import dagster as dg

from pipeline.audit.summary import FINDINGS
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.lineage import resolve_all
from pipeline.catalog.manifest import Version
from pipeline.catalog.names import VERSIONS, version_name
from pipeline.ingestion.failures import last_failure
from pipeline.orchestration import keys, partitions
from pipeline.orchestration.history import History, histories
from pipeline.orchestration.keys import Subject
from pipeline.orchestration.launching import LoadedCatalog, sensor
from pipeline.schema.registry import Entry, scan
from pipeline.support.errors import CatalogError
from pipeline.support.fingerprints import digest
from pipeline.support.text import listed

_SHORT_RUN_SECONDS = 60
_DESCRIPTION = (
    "Rebuilds training sets after their datasets, audits each new version, "
    "rewrites the catalog table when its contents change, "
    "and shows the ingests and rollbacks that were made outside Dagster."
)


def after_ingest_sensor(loaded: LoadedCatalog) -> dg.SensorDefinition:
    @sensor(_DESCRIPTION, loaded.tick_seconds)
    def after_ingest(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        instance = context.instance
        entries = [entry for entry in loaded.entries() if not entry.error]
        assets = [key(entry.id) for entry in entries for key in (keys.dataset_key, keys.audit_key)]
        past = histories(instance, [*assets, keys.CATALOG_KEY])
        requests: list[dg.RunRequest] = []
        busy = []
        for entry in entries:
            history, audit_history = past[keys.dataset_key(entry.id)], past[keys.audit_key(entry.id)]
            if history.is_busy:
                busy.append(entry.id)
                continue
            rebuild = _rebuild_request(loaded, instance, entry, past)
            requests += filter(None, [rebuild, _follow(loaded, instance, entry, history, audit_history)])
        reason = f"Waiting for the runs of {listed(busy, 5)}." if busy else "No dataset has a new version."

        # The cursor has the contents that were written, and those of the last tick.
        written, _, seen = (context.cursor or "").partition(" ")
        contents = _catalog_contents(loaded, was_written=bool(written))
        if contents != written:
            if contents == seen and not _is_about_to_change(past):
                requests.append(_background_request(keys.CATALOG_KEY))
                written = contents
            elif not busy:
                reason = "The catalog table waits for its contents to stop changing."
        return dg.SensorResult(requests, None if requests else reason, f"{written} {contents}")

    return after_ingest


def _rebuild_request(
    loaded: LoadedCatalog, instance: dg.DagsterInstance, entry: Entry, past: dict[dg.AssetKey, History]
) -> dg.RunRequest | None:
    """For a training set that was never built, or one of whose datasets has another version since."""
    if not entry.needs or any(past.get(keys.dataset_key(name), History()).is_busy for name in entry.needs):
        return None
    dataset = Dataset(loaded.settings.out, entry.id)
    try:
        versions = {(it.id, version.number) for it, version in resolve_all(entry.schema, dataset)}
        newest = dataset.newest()
    except CatalogError:
        return None  # Not all of them are published yet.
    if newest and versions == {(it.dataset_id, it.version) for it in newest.made_from}:
        return None
    attempt = digest(entry.version, sorted(versions), newest.number if newest else 0)
    return loaded.request(instance, entry, run_key=attempt)


def _follow(
    loaded: LoadedCatalog, instance: dg.DagsterInstance, entry: Entry, history: History, audit_history: History
) -> dg.RunRequest | None:
    """Brings the asset's partitions up to date, and returns the next run that it needs."""
    version = loaded.current_version(entry)
    if entry.schema.partitions_come_from_data:
        partitions.mirror_keys(instance, entry.id, version)
    if version is None:
        if history.was_invalid and not loaded.has_data(entry) and history.materialization_id is None:
            # No run can succeed without data. The failure is all that the asset holds, and its run stays.
            instance.wipe_assets([keys.dataset_key(entry.id)])
        return None
    if report := _report_request(loaded, instance, entry, version, history):
        return report
    current = keys.data_version(version)
    if entry.schema.audio_column and version.roles.audio and current != audit_history.data_version:
        run_key = f"audit {entry.id} {current} {audit_history.materialization_id}"
        return None if audit_history.is_busy else _background_request(keys.audit_key(entry.id), run_key)
    return None


def _report_request(
    loaded: LoadedCatalog, instance: dg.DagsterInstance, entry: Entry, version: Version, history: History
) -> dg.RunRequest | None:
    failure = last_failure(Dataset(loaded.settings.out, entry.id))
    failed_at = history.last_run_tag(keys.REMEMBERED_TAG)
    is_mended = history.was_invalid or (failed_at is not None and failure is None)
    current = keys.data_version(version)
    if is_mended and history.last_run:
        subject, cause = Subject.VERSION, history.last_run.dagster_run.run_id
    elif current != history.data_version:
        subject, cause = Subject.VERSION, current
    elif failure and not history.has_failed:
        subject, cause = Subject.FAILURE, failure.failed_at
    else:
        return None
    run_key = f"{subject} {entry.id} {cause} {history.materialization_id}"
    return loaded.request(instance, entry, {keys.REPORT_TAG: subject.value}, run_key)


def _background_request(asset: dg.AssetKey, run_key: str | None = None) -> dg.RunRequest:
    tags = {keys.BACKGROUND_TAG: asset.path[0], "dagster/priority": "-1"}
    return dg.RunRequest(run_key, asset_selection=[asset], tags=tags)


def _is_about_to_change(past: dict[dg.AssetKey, History]) -> bool:
    """A run of the table would slow an ingest that has just begun, and be out of date at once."""
    recently = time.time() - _SHORT_RUN_SECONDS
    under_way = [it.last_run for it in past.values() if it.is_busy and it.last_run]
    return past[keys.CATALOG_KEY].is_busy or any(run.create_timestamp.timestamp() > recently for run in under_way)


def _catalog_contents(loaded: LoadedCatalog, was_written: bool) -> str:
    """A digest of what the table is made from. Empty while it was never written, and has nothing to say."""
    out, entries = loaded.settings.out, scan(loaded.settings)
    schemas = [(entry.id, entry.version, loaded.has_data(entry)) for entry in entries.values()]
    present = {name for name, _, has_data in schemas if has_data or entries[name].error}
    stored = []
    for dataset in (Dataset(out, name) for name in sorted({*present, *published_ids(out)})):
        failure = last_failure(dataset)
        stamps = _versions_state(dataset), dataset.files.state(FINDINGS)
        stored.append((dataset.id, stamps, failure.error if failure else None))
    if not stored and not was_written:
        return ""
    return digest(schemas, stored, [labels.name for labels in loaded.listing.labels.values()])


def _versions_state(dataset: Dataset) -> object:
    """A rollback or a touch rewrites a small file beside the newest manifest."""
    newest = max(dataset.numbers(), default=0)
    beside = [dataset.files.state(version_name(newest, suffix)) for suffix in (".json", ".rollback", ".seen")]
    return dataset.files.names(VERSIONS), beside
