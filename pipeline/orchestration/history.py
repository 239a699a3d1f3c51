"""What Dagster knows of some assets: their last runs and materializations, and which of them are being run."""

from collections.abc import Sequence
from dataclasses import dataclass

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

from pipeline.orchestration import keys

_UNFINISHED_RUNS = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_UNFINISHED_BACKFILLS = [BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING, BulkActionStatus.FAILING]


@dataclass(frozen=True)
class History:
    is_busy: bool = False
    last_run: dg.RunRecord | None = None
    materialization_id: int | None = None
    """Of the last materialization, if there was one."""
    data_version: str | None = None

    def last_run_tag(self, tag: str) -> str | None:
        return self.last_run.dagster_run.tags.get(tag) if self.last_run else None

    @property
    def has_failed(self) -> bool:
        return self.last_run is not None and self.last_run.dagster_run.is_failure

    @property
    def was_invalid(self) -> bool:
        return self.last_run_tag(keys.OUTCOME_TAG) == keys.Outcome.INVALID


def histories(instance: dg.DagsterInstance, assets: Sequence[dg.AssetKey]) -> dict[dg.AssetKey, History]:
    """Call it before looking at the store, so that a run that ends in between is not taken for a change outside."""
    if not assets:
        return {}
    busy = _busy_assets(instance)
    entries = [record.asset_entry for record in instance.get_asset_records(assets)]
    run_ids = [entry.last_run_id for entry in entries if entry.last_run_id]
    runs = instance.get_run_records(dg.RunsFilter(run_ids=run_ids)) if run_ids else []
    runs_by_id = {record.dagster_run.run_id: record for record in runs}
    found = {asset: History(is_busy=asset in busy) for asset in assets}
    for entry in entries:
        run, event = runs_by_id.get(entry.last_run_id or ""), entry.last_materialization_record
        tags = event.asset_materialization.tags if event and event.asset_materialization else None
        found[entry.asset_key] = History(
            is_busy=entry.asset_key in busy or (run is not None and not run.dagster_run.is_finished),
            last_run=run,
            materialization_id=event.storage_id if event else None,
            data_version=tags.get("dagster/data_version") if tags else None,
        )
    return found


def _busy_assets(instance: dg.DagsterInstance) -> set[dg.AssetKey]:
    busy: set[dg.AssetKey] = set()
    for backfill in instance.get_backfills(BulkActionsFilter(statuses=_UNFINISHED_BACKFILLS)):
        busy.update(backfill.asset_selection or ())
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED_RUNS)):
        busy.update(record.dagster_run.asset_selection or ())
    return busy
