"""An export's steps: check, stage the splits and what describes them, and commit."""

from dataclasses import dataclass

from pipeline.audit.splits import HELD_OUT, held_out_warnings, purpose_of
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import OpenVersion, open_version
from pipeline.export.about import about
from pipeline.export.alterations import Alterations
from pipeline.export.checks import check_place, check_roles, check_unnamed_export
from pipeline.export.destinations import destination_at
from pipeline.export.documents import write_documents
from pipeline.export.job import Job, Progress
from pipeline.export.names import split_names
from pipeline.export.namesakes import Namesakes
from pipeline.export.record import Record, Split
from pipeline.export.request import Request
from pipeline.export.speech import stage_speech
from pipeline.export.text import stage_text
from pipeline.storage.archives.in_place import require_archives
from pipeline.storage.buckets.listing import listing_once
from pipeline.support.errors import disk_errors
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.text import listed


@dataclass(frozen=True)
class Export:
    dataset_id: str
    version: int
    format: str
    folder: str
    splits: dict[str, int]
    left_out: dict[str, int]
    altered: dict[str, int]
    warnings: list[str]


@listing_once()
def export(dataset: Dataset, request: Request, progress: Progress) -> Export:
    with open_version(dataset, request.version, request.partitions) as opened, disk_errors(request.to):
        version = opened.version
        check_place(dataset, version, request)
        check_roles(opened, request)
        with (
            destination_at(request.to).opened(dataset.id) as destination,
            open_version(dataset, version.number) as whole,
        ):
            earlier = destination.record()
            check_unnamed_export(earlier, version, request.format, request.to)
            names = _names(version, request.format, earlier)
            namesakes = Namesakes(dataset, whole)
            job = Job(dataset, request, opened, whole, destination, names, namesakes, Alterations(), progress)
            return _stage_and_commit(job, earlier)


def _stage_and_commit(job: Job, earlier: Record) -> Export:
    form, version = job.request.format, job.version
    staged = stage_speech(job) if version.roles.audio else stage_text(job)
    replaced = {job.split_names[partition.name] for partition in job.opened.partitions}
    others = [it for it in earlier.splits if it.format != form or it.name not in replaced]
    splits = (*others, *staged.splits)
    warnings = [*_leak_warnings(job), *staged.warnings, *job.alterations.warnings(), *_mixture_warnings(others, job)]
    documents = earlier.documents
    if form == "hf":
        described = about(job.dataset, version, [split for split in splits if split.format == form])
        documents, kept_warnings = write_documents(described, job.destination)
        warnings += kept_warnings
    require_archives(version.readable, job.dataset.out)
    stop_if_interrupted()
    job.destination.commit(Record(job.dataset.id, splits, documents))
    rows = {split.name: split.rows or 0 for split in staged.splits}
    left_out, altered = dict(staged.left_out), dict(job.alterations.counts)
    return Export(job.dataset.id, version.number, form, str(job.request.to), rows, left_out, altered, warnings)


def _names(version: Version, form: str, earlier: Record) -> dict[str, str]:
    in_folder = {it.partition: it.name for it in earlier.splits if it.format == form and it.partition is not None}
    return split_names((partition.name for partition in version.partitions), form, in_folder)


def _leak_warnings(job: Job) -> list[str]:
    """`validated` holds the test clips whether or not `test` is exported with it."""
    exported = {partition.name for partition in job.opened.partitions}
    compared = [it for it in job.whole.partitions if it.name in exported or purpose_of(it.name) in HELD_OUT]
    return held_out_warnings(OpenVersion(job.version, compared))


def _mixture_warnings(others: list[Split], job: Job) -> list[str]:
    request, number = job.request, job.version.number
    warnings = []
    if files := [it.files[0] for it in others if it.version != number]:
        warnings.append(f"the folder also holds {listed(files)}, not known to be of version {number}; rows may repeat")
    if files := [
        it.files[0] for it in others if it.format == request.format and it.conversion != request.conversion_options
    ]:
        warnings.append(f"the folder also holds {listed(files)}, exported with other audio options")
    return warnings
