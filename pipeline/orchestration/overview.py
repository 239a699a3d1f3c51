"""The asset `catalog`: the table of `catalog status`, with what needs attention first."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.ingestion.failures import last_failure
from pipeline.orchestration import keys
from pipeline.orchestration.assets import after
from pipeline.orchestration.failures import plain_failures, worded
from pipeline.orchestration.links import link_to
from pipeline.orchestration.listing import Listing
from pipeline.orchestration.markup import table
from pipeline.orchestration.metadata import Metadata
from pipeline.status.health import BY_URGENCY
from pipeline.status.overview import TABLE, Line, Status, overview, write_overview
from pipeline.support.settings import Settings

_PREVIEW_DATASETS = 100


@dataclass(frozen=True)
class _Summary:
    """A dataset's lines as one."""

    dataset_id: str
    status: Status
    lines: list[Line]

    @property
    def is_idle(self) -> bool:
        return self.status == "no_data" and self.lines[0].version is None

    @property
    def problems(self) -> int:
        return sum(line.problems or 0 for line in self.lines)


def catalog_asset(listing: Listing, settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(
        key=keys.CATALOG_KEY,
        ins=after([*listing.shapes, *listing.orphans]),
        group_name="overview",
        metadata=link_to("/", settings),
        kinds={"parquet"},
    )
    def catalog(context: dg.AssetExecutionContext) -> None:
        """One row is a partition of a dataset, or a dataset that has none published."""
        with plain_failures(settings.out):
            lines = overview(settings)
            write_overview(settings.out, lines)
            context.add_asset_metadata(_metadata(lines, listing, settings))

    return catalog


def _metadata(lines: list[Line], listing: Listing, settings: Settings) -> Metadata:
    summaries = []
    for dataset_id, group in groupby(lines, lambda line: line.dataset_id):
        own = list(group)
        summaries.append(_Summary(dataset_id, min((line.status for line in own), key=BY_URGENCY.index), own))
    summaries.sort(key=lambda it: (it.is_idle, BY_URGENCY.index(it.status), -it.problems))
    statuses = Counter(it.status for it in summaries)
    shown: Metadata = {}
    if troubled := [it for it in summaries[:_PREVIEW_DATASETS] if it.lines[0].error]:
        errors = [{"dataset_id": it.dataset_id, "error": _error(it, settings)} for it in troubled]
        shown["needs_attention"] = table(errors)
    shown |= {
        "dagster/row_count": len(lines),
        "datasets": table([{"status": status, "datasets": count} for status, count in statuses.items()]),
        "preview": table([_row(it, listing) for it in summaries[:_PREVIEW_DATASETS]]),
        "path": dg.MetadataValue.path(str(settings.out / TABLE)),
    }
    if rest := Counter(it.status for it in summaries[_PREVIEW_DATASETS:]):
        counts = ", ".join(f"{count:,} {status}" for status, count in rest.items())
        shown["not_in_preview"] = f"{counts}. The file has them all."
    return shown


def _row(summary: _Summary, listing: Listing) -> dict[str, object]:
    first, labels = summary.lines[0], listing.labels.get(summary.dataset_id)
    row: dict[str, object] = {"dataset_id": first.dataset_id, "name": labels and labels.name, "status": summary.status}
    row |= dict.fromkeys(("version", "rows", "problems", "hours"))
    if first.version:
        rows = sum(line.rows or 0 for line in summary.lines)
        row |= {"version": first.version, "rows": rows, "problems": summary.problems}
        if first.dataset_hours is not None:
            row["hours"] = f"{first.dataset_hours:,.2f}"
    return row


def _error(summary: _Summary, settings: Settings) -> str | None:
    if summary.status == "failed" and (failure := last_failure(Dataset(settings.out, summary.dataset_id))):
        return worded(failure.error, failure.option)
    return summary.lines[0].error
