"""The last stage: stores the files that are new, and commits a version if anything has changed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.descriptions import description_of, store_description
from pipeline.catalog.footer import is_foreign
from pipeline.catalog.inputs import latest_fingerprints, record_fingerprints
from pipeline.catalog.manifest import Partition, StoredFile, Version
from pipeline.catalog.names import inputs_name, table_name
from pipeline.ingestion.candidate import Candidate
from pipeline.ingestion.discovery import Request
from pipeline.storage.archives.in_place import mark_published
from pipeline.storage.archives.urls import releases_in

_COMPARED_ROWS = 16_384


@dataclass(frozen=True)
class Publication:
    version: Version
    """The current one. After a rollback that still holds, it is not the newest."""
    is_published: bool
    """False if the run changed nothing."""
    warnings: tuple[str, ...]


def publish(request: Request, candidate: Candidate) -> Publication:
    """Call it inside `Dataset.writing`."""
    publication = _publish_rows(request, candidate)
    if not request.schema.is_set:
        mark_published(publication.version.readable, request.dataset.out)
    store_description(request.dataset, description_of(request.schema, request.source.parent))
    return publication


def _publish_rows(request: Request, candidate: Candidate) -> Publication:
    dataset = request.dataset
    if not candidate.staged:
        return Publication(dataset.version(), False, candidate.warnings)
    newest = dataset.newest()
    if newest and newest.number >= candidate.version.number:
        raise dataset.overtaken(newest.number)
    # Another machine may prune any version but the newest, so in a bucket no other's files can be relied on.
    current = newest if dataset.files.is_shared else dataset.current()
    earlier = [version for version in (newest, current) if version]
    partitions = [_with_stored_files(it, candidate.staged, dataset, earlier) for it in candidate.version.partitions]
    version = replace(candidate.version, partitions=tuple(partitions))
    used = {*version.file_sizes, *(inputs_name(partition.fingerprint) for partition in partitions)}
    dataset.files.take({name: file for name, file in candidate.staged.items() if name in used})
    if request.force:
        _delete_files_in_the_way(dataset, version)
    if not newest or _content(version) != _content(newest):
        dataset.commit(version)
        return Publication(version, True, candidate.warnings)
    _note_new_inputs(dataset, newest, version)
    if request.force:
        dataset.make_current(newest.number, newest.number)
    return Publication(dataset.version(), request.force, candidate.warnings)


def _content(version: Version) -> object:
    """All that makes a version differ from another. When and from which stamps it was made does not."""
    files = [(it.name, it.table, it.problems, it.warnings) for it in version.partitions]
    origin = version.root, releases_in(version.readable), version.made_from
    return files, version.unpublished, version.schema_digest, version.roles, origin


def _note_new_inputs(dataset: Dataset, newest: Version, same_rows: Version) -> None:
    superseded = set(latest_fingerprints(dataset, newest).values())
    record_fingerprints(dataset, newest, {it.key: it.fingerprint for it in same_rows.partitions})
    in_use = {it.fingerprint for version in [*dataset.history(), same_rows] for it in version.partitions}
    for fingerprint in superseded - in_use:
        dataset.files.delete(inputs_name(fingerprint))


def _delete_files_in_the_way(dataset: Dataset, version: Version) -> None:
    for name in (table_name(partition.key) for partition in version.partitions):
        if is_foreign(dataset.files, name):
            dataset.files.delete(name)


def _with_stored_files(
    partition: Partition, staged: dict[str, Path], dataset: Dataset, earlier: list[Version]
) -> Partition:
    """A partition whose rows have not changed keeps its files, and so costs no new space."""
    if partition.table.name not in staged:
        return partition
    rivals = {it.table: it for version in earlier for it in version.partitions if it.name == partition.name}
    format_1_problems = [it.problems for version in earlier if version.schema_keys is None for it in version.partitions]
    for rival in rivals.values():
        if rival.counts == partition.counts and _holds_same_rows(dataset, rival.table, staged[partition.table.name]):
            # Format 1 worded its messages otherwise, which is no change to the dataset.
            ignored = ["message"] if rival.problems in format_1_problems else []
            same_problems = _holds_same_rows(dataset, rival.problems, staged[partition.problems.name], ignored)
            return replace(
                partition, table=rival.table, problems=rival.problems if same_problems else partition.problems
            )
    return partition


def _holds_same_rows(dataset: Dataset, stored: StoredFile, staged: Path, ignored: Collection[str] = ()) -> bool:
    """By value, since the same rows are cut into other row groups when a neighbouring partition changes."""
    try:
        with dataset.files.open(stored.name) as file, pq.ParquetFile(staged, pre_buffer=False) as new:
            if file.size() != stored.bytes:
                return False
            old = pq.ParquetFile(file, pre_buffer=False)
            if old.schema_arrow != new.schema_arrow or old.metadata.num_rows != new.metadata.num_rows:
                return False
            compared = [name for name in new.schema_arrow.names if name not in ignored]
            pairs = zip(_even_tables(old), _even_tables(new), strict=True)
            return all(ours.select(compared).equals(theirs.select(compared)) for ours, theirs in pairs)
    except (OSError, pa.ArrowException):
        return False


def _even_tables(file: pq.ParquetFile) -> Iterator[pa.Table]:
    """The rows in tables of one length, with categories as plain text."""
    plain = pa.schema(
        [it.with_type(pa.string()) if pa.types.is_dictionary(it.type) else it for it in file.schema_arrow]
    )
    held = plain.empty_table()
    for batch in file.iter_batches(_COMPARED_ROWS):
        held = pa.concat_tables([held, pa.Table.from_batches([batch.cast(plain)])])
        if len(held) >= _COMPARED_ROWS:
            yield held[:_COMPARED_ROWS]
            held = held[_COMPARED_ROWS:]
    yield held
