"""An ingest as its stages in order: discover, map, check, publish. Dagster's ops call the same four."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pipeline.catalog.dataset import ConflictError
from pipeline.ingestion.candidate import Candidate
from pipeline.ingestion.contracts import broken_contract, check_candidate
from pipeline.ingestion.discovery import Request, check_output_is_apart
from pipeline.ingestion.failures import forget_failure, remembering_failure
from pipeline.ingestion.publishing import Publication, publish
from pipeline.schema import Schema
from pipeline.storage.archives.roots import ARCHIVE_SUFFIXES
from pipeline.storage.buckets.listing import listing_anew
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import Place
from pipeline.support.text import listed

_ATTEMPTS = 3

MakeCandidate = Callable[[Request, Path], Candidate]


@dataclass(frozen=True)
class Report:
    dataset_id: str
    status: Literal["published", "unchanged", "no_data", "failed"]
    rows: int = 0
    unresolved_paths: int = 0
    partitions: dict[str, int] = field(default_factory=dict)
    """Rows by partition."""
    problems: dict[str, int] = field(default_factory=dict)
    """Counts by kind."""
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    version: int | None = None
    """The current one."""
    made_from: dict[str, int] = field(default_factory=dict)
    """The version of each dataset that gave a training set its rows."""
    hours: dict[str, dict[str, float]] = field(default_factory=dict)
    """A training set's, by `dataset`, by `language` and by `license`."""


def ingest(request: Request, make_candidate: MakeCandidate) -> Report:
    """A run that loses its commit to another machine starts again, and mostly finds nothing left to do."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ConflictError):
            return _ingest_once(request, make_candidate)
    return _ingest_once(request, make_candidate)


@listing_anew()
def _ingest_once(request: Request, make_candidate: MakeCandidate) -> Report:
    dataset = request.dataset
    check_output_is_apart(request)
    with disk_errors(dataset.out), dataset.writing(request.progress):
        with remembering_failure(dataset):
            candidate = make_candidate(request, dataset.staging)
        with remembering_failure(dataset, candidate):
            check_candidate(request, candidate)
        with remembering_failure(dataset):
            publication = publish(request, candidate)
        forget_failure(dataset)
    return report_of(request.schema, publication)


def report_of(schema: Schema, publication: Publication) -> Report:
    version = publication.version
    counts = version.counts
    warnings = [*schema.warnings, *publication.warnings]
    warnings += dict.fromkeys(warning for partition in version.partitions for warning in partition.warnings)
    if broken := broken_contract(version.task, version.dtypes):
        warnings.append(broken)
    return Report(
        dataset_id=version.dataset_id,
        status="published" if publication.is_published else "unchanged",
        rows=counts.rows,
        unresolved_paths=counts.unresolved_paths,
        partitions={partition.name: partition.counts.rows for partition in version.partitions},
        problems=counts.problems,
        warnings=warnings,
        version=version.number,
        made_from={it.dataset_id: it.version for it in version.made_from if it.gives_rows},
        hours=version.hours_by,
    )


def no_data(data: Place, schema: Schema) -> CatalogError:
    dataset_id = schema.dataset_id
    if schema.is_set:
        needed = listed(dict.fromkeys(reference.dataset_id for reference in schema.references))
        return CatalogError(schema.file, f"no data: not all of {needed} are published", "Ingest those first.")
    forms = f"the folder {dataset_id}/ or an archive {dataset_id}{', '.join(ARCHIVE_SUFFIXES)}"
    return CatalogError(data, f"no data: expected {forms}", "Put the data there, or set CATALOG_DATA.")
