"""The second stage: maps the changed sources into staged files, and describes the version that they would make."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.footer import Footer
from pipeline.catalog.manifest import Partition, StoredFile, Version
from pipeline.catalog.names import UNSPLIT, inputs_name, partition_keys, stored_name
from pipeline.catalog.reading import problems_of
from pipeline.ingestion.discovery import Discovery, Request
from pipeline.ingestion.freshness import fingerprint
from pipeline.ingestion.staging import SourceWriter, TooManySplitsError
from pipeline.ingestion.streaming import Stream, map_into
from pipeline.mapping.plan import Plan
from pipeline.readers.base import Source
from pipeline.support.fingerprints import Stamped
from pipeline.support.problems import Problem


@dataclass(frozen=True)
class Candidate:
    """Plain values only, so that another process can check and publish it."""

    version: Version
    """Numbered as the next. Its other files are those of the newest version."""
    staged: dict[str, Path]
    """The local file for each name that is not stored yet."""
    origin: str
    """The file or folder that the rows come from, for messages."""
    warnings: tuple[str, ...]

    def problem_files(self, dataset: Dataset) -> Iterator[pq.ParquetFile]:
        for name in (it.problems.name for it in self.version.partitions if it.counts.problems):
            with open(self.staged[name], "rb") if name in self.staged else dataset.files.open(name) as file:
                yield pq.ParquetFile(file, pre_buffer=False)

    def problems(self, dataset: Dataset) -> Iterator[Problem]:
        for file in self.problem_files(dataset):
            yield from problems_of(file)


@dataclass(frozen=True)
class StagedPartitions:
    partitions: list[Partition]
    files: dict[str, Path]


def map_columns(request: Request, discovery: Discovery, staging: Path) -> Candidate:
    origin = describe_origin(discovery.sources)
    if discovery.plan is None:
        assert discovery.newest
        return unchanged_candidate(discovery.newest, discovery.kept, origin, discovery.warnings)
    staging.mkdir(parents=True)
    tree = discovery.sources[0].tree
    outline = outline_version(request, discovery.newest, discovery.plan, tree.root.address, tree.volume.readable)
    sink = partial(_stage, staging=staging, plan=discovery.plan, outline=outline)
    staged = map_into(sink, discovery.to_read, discovery.plan, request.progress)
    partitions = {it.name: it for it in [*discovery.kept, *(it for source in staged for it in source.partitions)]}
    order = request.schema.declared_partitions or list(partitions)
    version = replace(
        outline,
        partitions=tuple(partitions[name] for name in order if name in partitions),
        unpublished=tuple(name for name in order if name not in partitions),
    )
    files = {name: file for source in staged for name, file in source.files.items()}
    return Candidate(version, files, origin, discovery.warnings)


def unchanged_candidate(
    newest: Version, kept: tuple[Partition, ...], origin: str, warnings: tuple[str, ...]
) -> Candidate:
    return Candidate(replace(newest, number=newest.number + 1, partitions=kept), {}, origin, warnings)


def describe_origin(sources: tuple[Source, ...]) -> str:
    return sources[0].where if len(sources) == 1 else sources[0].tree.root.address


def outline_version(
    request: Request, newest: Version | None, plan: Plan, root: str, readable: tuple[str, ...]
) -> Version:
    """The next version, less its partitions."""
    return Version(
        dataset_id=request.dataset.id,
        number=newest.number + 1 if newest else 1,
        published_at=datetime.now(UTC).isoformat(timespec="seconds"),
        task=request.schema.task,
        dtypes=plan.dtypes,
        roles=plan.roles,
        partitions=(),
        unpublished=(),
        source=str(request.source),
        root=root,
        readable=readable,
        schema_digest=request.schema.digest,
        schema_commit=request.schema_commit,
        schema_keys=request.schema.model_dump(mode="json", exclude_defaults=True),
    )


def _stage(source: Source, stream: Stream, staging: Path, plan: Plan, outline: Version) -> StagedPartitions:
    def write(only: str | None) -> StagedPartitions:
        with SourceWriter(staging, plan.arrow_schema, only, plan.roles.split) as writer, closing(stream()) as batches:
            writer.write(batches)
            made_from, declared = fingerprint(source, source.tree.stamped()), source.schema.declared_partitions
            return finish_partitions(writer, outline, declared, made_from, source.tree.stamped(), source.warnings)

    try:
        return write(source.partition)
    except TooManySplitsError:
        return write(UNSPLIT)


def finish_partitions(
    writer: SourceWriter,
    outline: Version,
    declared: list[str],
    made_from: str,
    inputs: Iterable[Stamped],
    warnings: list[str],
) -> StagedPartitions:
    """`made_from` is the fingerprint, and `inputs` are the paths that it covers."""
    writers = writer.partitions()
    keys = partition_keys(declared or writers)
    with open(writer.folder / made_from, "wb") as record:
        record.writelines(part.paths for part in inputs)
    files = {inputs_name(made_from): writer.folder / made_from}

    def stored(file: Path) -> StoredFile:
        files[name := stored_name(outline.number)] = file
        return StoredFile(name, file.stat().st_size)

    partitions, distinct_warnings = [], tuple(dict.fromkeys(warnings))
    for name, written in writers.items():
        own = {"partition": name, "partitions": list(keys), "counts": asdict(written.counts), "fingerprint": made_from}
        table, problems = map(stored, written.finish(_shared_footer(outline) | own))
        partitions.append(Partition(name, keys[name], written.counts, table, problems, made_from, distinct_warnings))
    return StagedPartitions(partitions, files)


def _shared_footer(version: Version) -> Footer:
    fields = ["format_version", "dataset_id", "task", "dtypes", "source", "root", "readable"]
    fields += ["schema_digest", "schema_commit", "published_at"]
    return {name: getattr(version, name) for name in fields} | {"audio_column": version.roles.audio}
