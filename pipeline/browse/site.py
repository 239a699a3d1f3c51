"""What the pages share: the server's state, and the dataset that a request names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from pipeline.audio.playback import DecodedRecordings
from pipeline.audit.summary import Audit, last_audit, total_hours
from pipeline.browse.background import Jobs, Monitor
from pipeline.browse.parameters import whole_number
from pipeline.browse.paths import dataset_path
from pipeline.catalog.dataset import Dataset, published_ids
from pipeline.catalog.descriptions import stored_description
from pipeline.catalog.manifest import Version
from pipeline.catalog.scanning import first_positions
from pipeline.ingestion.failures import Failure, last_failure
from pipeline.schema.ids import DATASET_ID
from pipeline.schema.registry import scan
from pipeline.status.health import Summary, summary_of
from pipeline.support.settings import Settings
from pipeline.support.text import did_you_mean, quoted


class Site:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.settings = settings
        self.monitor, self.jobs, self.decoded = Monitor(settings), Jobs(), DecodedRecordings(scratch)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


class Unpublished(NamedTuple):
    """A dataset with a schema, and no version yet."""

    dataset: Dataset
    summary: Summary


@dataclass
class Subject:
    """The dataset and the version that a page shows."""

    dataset: Dataset
    summary: Summary
    version: Version
    current: Version

    @cached_property
    def audit(self) -> Audit | None:
        return last_audit(self.dataset, self.version)

    @cached_property
    def failure(self) -> Failure | None:
        return last_failure(self.dataset)

    @property
    def hours(self) -> float | None:
        return total_hours(self.version, self.audit)

    @property
    def is_current(self) -> bool:
        return self.version.number == self.current.number

    @property
    def findings(self) -> dict[str, int]:
        findings = self.audit.findings if self.audit else {}
        return {check: it.count for check, it in findings.items() if it.count}

    @property
    def warnings(self) -> list[str]:
        of_ingest = [warning for partition in self.version.partitions for warning in partition.warnings]
        return list(dict.fromkeys(of_ingest + (self.audit.warnings if self.audit else [])))

    def link(self, *parts: object, **parameters: object) -> str:
        """To another page of this version."""
        version = None if self.is_current else self.version.number
        return dataset_path(self.dataset.id, *parts, **({"version": version} | parameters))

    def position_of(self, key: str, row: int) -> int:
        for partition in self.version.partitions:
            if partition.key == key and row < partition.counts.rows:
                return first_positions(self.version)[partition.name] + row
        raise HTTPException(404, f"Version {self.version.number} has no row {row} in {quoted(key)}.")


def named_dataset(request: Request) -> Subject | Unpublished:
    site, name = site_of(request), request.path_params["id"]
    if not DATASET_ID.fullmatch(name):
        raise HTTPException(404, f"{quoted(name)} is not a dataset id.")
    dataset = Dataset(site.settings.out, name)
    if not (current := dataset.current()):
        return _unpublished(site, dataset)
    summary = site.monitor.last_listing().summaries.get(name)
    if not summary or summary.version != current:  # What was said of its health is about another version.
        summary = Summary(name, stored_description(dataset))
    number = whole_number(request, "version")
    return Subject(dataset, summary, current if number is None else dataset.version(number), current)


def _unpublished(site: Site, dataset: Dataset) -> Unpublished:
    entries = scan(site.settings)
    if dataset.id not in entries:
        hint = did_you_mean(dataset.id, {*entries, *published_ids(site.settings.out)})
        raise HTTPException(404, f"There is no dataset {quoted(dataset.id)}. {hint}")
    summary = site.monitor.listing().summaries.get(dataset.id)
    return Unpublished(dataset, summary or summary_of(site.settings, dataset.id, entries[dataset.id]))


def subject_of(request: Request) -> Subject:
    if isinstance(subject := named_dataset(request), Unpublished):
        name = subject.dataset.id
        raise HTTPException(404, f"Nothing is published for {quoted(name)}. `catalog ingest {name}` publishes it.")
    return subject
