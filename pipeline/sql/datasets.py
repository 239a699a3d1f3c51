"""The rows of the view `datasets`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pipeline.audit.summary import last_audit, total_hours
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.schema.descriptions import Description


@dataclass(frozen=True)
class Listed:
    dataset: Dataset
    description: Description
    task: str | None
    version: Version | None


def dataset_rows(
    listed: Sequence[Listed], statuses: Callable[[], dict[str, str]], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """Looks at the data for `status`, and at the audits for `clips` and `hours`, only if `schema` has them."""
    status_of = statuses() if "status" in schema.names else {}
    rows = []
    for item in listed:
        row = vars(item.description) | {"dataset_id": item.dataset.id, "task": item.task}
        row["status"] = status_of.get(item.dataset.id, "published")
        row["is_set"] = bool(item.version and item.version.made_from)
        if item.version:
            row |= {"version": item.version.number, "rows": item.version.counts.rows}
            if {"clips", "hours"} & set(schema.names):
                row |= _amounts(item.dataset, item.version)
        rows.append(row)
    yield pa.RecordBatch.from_pylist(rows, schema)


def _amounts(dataset: Dataset, version: Version) -> dict[str, float | None]:
    audit = last_audit(dataset, version)
    return {"clips": audit.clips if audit else None, "hours": total_hours(version, audit)}
