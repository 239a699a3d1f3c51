"""One line for each dataset: what it is, how it is doing, and why."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.audit.summary import last_audit, total_hours
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.descriptions import description_of, stored_description
from pipeline.catalog.manifest import Version
from pipeline.schema.descriptions import Description
from pipeline.schema.registry import Entry, scan
from pipeline.status.overview import Line, Status, dataset_statuses, overview
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.problems import INTENDED_KINDS
from pipeline.support.settings import Settings
from pipeline.support.threads import in_threads

Health = Status | Literal["problems", "unchecked"]
BY_URGENCY: tuple[Health, ...] = (
    *("failed", "invalid", "stale", "problems", "pending", "orphaned"),
    *("no_data", "unchecked", "published"),
)
_CAUSES = {
    "stale": "The schema or the data has changed since it was published. `catalog ingest {id}` brings it up to date.",
    "pending": "It has data that is not published yet. `catalog ingest {id}` publishes it.",
    "orphaned": "It has no schema in the schemas folder. Put that back, or delete the dataset from the output folder.",
    "no_data": "Its data is not in the data folder. Put it there as `{id}`, then run `catalog ingest {id}`.",
}


@dataclass(frozen=True)
class Summary:
    id: str
    description: Description
    health: Health = "unchecked"
    cause: str | None = None
    version: Version | None = None
    hours: float | None = None
    findings: int | None = None
    """None before an audit."""

    @property
    def name(self) -> str:
        return self.description.name or self.id

    @property
    def is_idle(self) -> bool:
        """A registry holds hundreds of schemas whose data nobody has fetched."""
        return self.version is None and self.health in ("no_data", "unchecked")

    @property
    def needs_attention(self) -> bool:
        return not self.is_idle and self.health not in ("published", "unchecked")


def unchecked_summaries(settings: Settings) -> list[Summary]:
    """From the schemas and the manifests alone, which is quick however large the data is."""
    entries = scan(settings)
    names = sorted({*entries, *published_ids(settings.out)})
    return list(in_threads(lambda name: summary_of(settings, name, entries.get(name)), names))


def checked_summaries(settings: Settings) -> list[Summary]:
    """With the health that `catalog status` gives, for which it looks at the data."""
    lines = defaultdict(list)
    for line in overview(settings):
        lines[line.dataset_id].append(line)
    return [_with_health(it, lines[it.id]) for it in unchecked_summaries(settings) if it.id in lines]


def summary_of(settings: Settings, dataset_id: str, entry: Entry | None) -> Summary:
    try:
        with disk_errors(dataset_id):
            dataset = Dataset(settings.out, dataset_id)
            described = description_of(entry.schema, settings.data) if entry and not entry.error else None
            summary = Summary(dataset_id, described or stored_description(dataset), version=dataset.current())
    except CatalogError as error:
        return Summary(dataset_id, Description(), "invalid", str(error))
    if not summary.version:
        return summary
    audit = last_audit(dataset, summary.version)
    findings = sum(it.count for it in audit.findings.values()) if audit else None
    return replace(summary, hours=total_hours(summary.version, audit), findings=findings)


def _with_health(summary: Summary, lines: list[Line]) -> Summary:
    status = dataset_statuses(lines)[summary.id]
    if status != "published":
        error = next((line.error for line in lines if line.error), None)
        return replace(summary, health=status, cause=error or _CAUSES[status].format(id=summary.id))
    problems = summary.version.counts.problems if summary.version else {}
    faults = [f"{kind.replace('_', ' ')}: {count:,}" for kind, count in problems.items() if kind not in INTENDED_KINDS]
    if faults:
        return replace(summary, health="problems", cause=f"Some rows have problems ({', '.join(faults)}).")
    return replace(summary, health="published")
