"""One table of all datasets and partitions: what `catalog status` shows and the `catalog` asset writes."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.audit.summary import stored_audit, total_hours
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.descriptions import description_of, stored_description
from pipeline.catalog.manifest import Version
from pipeline.catalog.prune import preview_prune
from pipeline.ingestion.discovery import find_source
from pipeline.ingestion.failures import last_failure
from pipeline.ingestion.freshness import stale_partitions
from pipeline.schema.registry import Entry, scan, schemas_folder
from pipeline.storage.buckets.connection import BucketError
from pipeline.storage.buckets.listing import listing_once
from pipeline.storage.directories import directory_at
from pipeline.storage.sources import is_file, is_folder
from pipeline.support import git
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place, parse_place
from pipeline.support.settings import Settings

Status = Literal["published", "stale", "pending", "failed", "no_data", "invalid", "orphaned"]


@dataclass(frozen=True)
class Line:
    dataset_id: str
    partition: str | None
    status: Status
    task: str | None
    rows: int | None = None
    problems: int | None = None
    unresolved_paths: int | None = None
    hours: float | None = None
    published_at: str | None = None
    schema_commit: str | None = None
    error: str | None = None
    version: int | None = None
    """The current one."""
    newest_version: int | None = None
    """Differs from `version` after a rollback."""
    prunable_bytes: int | None = None
    """What `catalog prune --keep 1` would free of the whole dataset."""
    name: str | None = None
    dataset_hours: float | None = None
    """Of the whole dataset, with each clip once. Partitions may share clips, so their hours do not add up to it."""
    is_set: bool = False


TABLE = "_catalog.parquet"
_INTEGERS = ("rows", "problems", "unresolved_paths", "version", "newest_version", "prunable_bytes")
_TYPES = dict.fromkeys(_INTEGERS, pa.int64()) | {
    "hours": pa.float64(),
    "dataset_hours": pa.float64(),
    "is_set": pa.bool_(),
}


def write_overview(out: Place, lines: list[Line]) -> None:
    schema = pa.schema([(name, _TYPES.get(name, pa.string())) for name in Line.__annotations__])
    with directory_at(out).replacing(TABLE) as draft:
        pq.write_table(pa.Table.from_pylist(list(map(asdict, lines)), schema), draft)


@listing_once()
def overview(settings: Settings, ids: Collection[str] = ()) -> list[Line]:
    entries, commits = scan(settings), git.commits(schemas_folder(settings))
    lines = []
    for dataset_id in sorted(ids or {*entries, *published_ids(settings.out)}):
        entry = entries.get(dataset_id)
        try:
            lines += _lines(settings, dataset_id, entry, commits.get(entry.file) if entry else None)
        except BucketError:  # It says nothing about the dataset.
            raise
        except CatalogError as error:
            lines.append(Line(dataset_id, None, "invalid", None, error=str(error)))
    return lines


def dataset_statuses(lines: list[Line]) -> dict[str, Status]:
    """One for each dataset: `published` only if all its partitions are."""
    statuses: dict[str, Status] = {}
    for line in lines:
        if statuses.get(line.dataset_id, "published") == "published":
            statuses[line.dataset_id] = line.status
    return statuses


def _lines(settings: Settings, dataset_id: str, entry: Entry | None, commit: str | None) -> list[Line]:
    dataset = Dataset(settings.out, dataset_id)
    dataset.settle_if_allowed()
    version, data, description = dataset.current(), None, stored_description(dataset)
    if entry and not entry.error:
        data, description = find_source(entry.schema, settings), description_of(entry.schema, settings.data)
    if version and not data:
        data = _given_root(version)
    whole = replace(_whole_dataset(dataset, entry, data), name=description.name)
    if not version:
        return [whole] if entry else []
    if entry and entry.version == version.schema_digest:
        version = replace(version, schema_commit=version.schema_commit or commit)
    lines = _partition_lines(dataset, version, whole)
    if whole.status != "pending" or not entry or not data:
        return lines
    stale = stale_partitions(entry.schema, data, dataset)
    lines = [replace(it, status="stale" if stale is None or it.partition in stale else "published") for it in lines]
    return lines + [replace(whole, partition=name) for name in version.unpublished]


def _given_root(version: Version) -> Place | None:
    """Where it was ingested from with --root, if that is still there."""
    source = parse_place(version.source)
    return source if is_folder(source) or is_file(source) else None


def _whole_dataset(dataset: Dataset, entry: Entry | None, data: Place | None) -> Line:
    """What holds for every partition. `pending` stands for a valid schema with data and no failure."""
    if entry is None:
        return Line(dataset.id, None, "orphaned", None)
    if entry.error:
        return Line(dataset.id, None, "invalid", None, error=entry.error)
    if failure := last_failure(dataset):
        return Line(dataset.id, None, "failed", entry.schema.task, error=failure.error)
    return Line(dataset.id, None, "pending" if data else "no_data", entry.schema.task)


def _partition_lines(dataset: Dataset, version: Version, whole: Line) -> list[Line]:
    audit = stored_audit(dataset, version)
    shared = replace(
        whole,
        task=version.task,
        published_at=version.published_at,
        schema_commit=version.schema_commit,
        version=version.number,
        newest_version=max(dataset.numbers(), default=version.number),
        dataset_hours=total_hours(version, audit),
        is_set=bool(version.made_from),
        prunable_bytes=preview_prune(dataset, keep=1).bytes,
    )
    return [
        replace(
            shared,
            partition=partition.name,
            rows=partition.counts.rows,
            problems=partition.counts.problem_count,
            unresolved_paths=partition.counts.unresolved_paths,
            hours=audit.partitions[partition.name].seconds / 3600 if audit else None,
        )
        for partition in version.partitions
    ]
