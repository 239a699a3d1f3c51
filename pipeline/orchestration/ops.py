"""The five ops that every dataset's asset is made of. Each delegates to a stage and reports on it."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from pipeline.catalog.manifest import Version
from pipeline.catalog.reading import open_version
from pipeline.ingestion import publishing
from pipeline.ingestion.contracts import BreachError, check_candidate
from pipeline.ingestion.failures import forget_failure, remembering_failure
from pipeline.ingestion.run import report_of
from pipeline.orchestration import metadata
from pipeline.orchestration.keys import dataset_key, dynamic_partitions_name
from pipeline.orchestration.runs import Runs
from pipeline.support.text import counted, listed

OP_DATASET_TAG = "dataset_id"
_OPTIONAL = dg.Out(dg.Nothing, is_required=False)


def _stage(order: int, out: Any = None) -> Callable[[Callable[..., Any]], dg.OpDefinition]:
    """Later stages go first, so that a run of many datasets finishes one, and frees it, before it starts the next."""
    return dg.op(
        ins={"after": dg.In(dg.Nothing)} if order else {},
        out=out or dg.Out(dg.Nothing),
        required_resource_keys={"catalog"},
        tags={"dagster/priority": order},
    )


def _unpack(context: dg.OpExecutionContext) -> tuple[Runs, str, list[str]]:
    """The resource, the dataset's id, and the partitions that were asked for."""
    asked = context.has_partition_key or context.has_partition_key_range
    return context.resources.catalog, context.op.tags[OP_DATASET_TAG], list(context.partition_keys) if asked else []


@_stage(0)
def validate_schema(context: dg.OpExecutionContext) -> None:
    """Reads the schema file as it is now."""
    runs, dataset_id, _ = _unpack(context)
    with runs.step(dataset_id):
        for warning in runs.entry(dataset_id).schema.warnings:
            context.log.warning(warning)


@_stage(1)
def discover_files(context: dg.OpExecutionContext) -> None:
    """Unpacks archives, finds the files that hold the rows, and sees which of them changed."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        discovery = runs.ingest(dataset_id, asked).discovery
    for warning in discovery.warnings:
        context.log.warning(warning)
    changed = [source.origin or source.schema.file_pattern for source in discovery.to_read]
    context.log.info(f"{counted(len(discovery.sources), 'source')}; changed: {listed(changed)}")


@_stage(2)
def map_columns(context: dg.OpExecutionContext) -> None:
    """Streams the rows through the column mappings into staged Parquet."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        candidate = runs.ingest(dataset_id, asked).candidate
    context.log.info(f"The table has {counted(candidate.version.counts.rows, 'row')}")


@_stage(3)
def check_contracts(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Refuses to publish a table that lost too many rows or paths."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        try:
            ingest = runs.ingest(dataset_id, asked)
            with remembering_failure(ingest.request.dataset, ingest.candidate):
                check_candidate(ingest.request, ingest.candidate)
        except BreachError as breach:
            yield from metadata.breach_evaluations(dataset_key(dataset_id), breach, asked)
            raise
    yield dg.Output(None)


@_stage(4, dict.fromkeys(("table", *metadata.CHECKS), _OPTIONAL))
def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Swaps the staged files in, and reports each partition with its checks."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        ingest = runs.ingest(dataset_id, asked)
        request, candidate = ingest.request, ingest.candidate
        with remembering_failure(request.dataset, candidate):
            check_candidate(request, candidate)
            publication = publishing.publish(request, candidate)
        forget_failure(request.dataset)
        report = report_of(request.schema, publication)
        if request.schema.partitions_come_from_data:
            _mirror_partitions(context.instance, publication.version)
        read = {it.key for it in candidate.version.partitions if it.table.name in candidate.staged}
        with open_version(request.dataset) as opened:
            shown = [it for it in opened.partitions if not asked or it.partition.key in {*asked, *read}]
            # The asset's page shows the latest partition, so the one that most needs a look comes last.
            shown.sort(key=lambda it: (it.partition.counts.problem_count, it.partition.counts.rows))
            # Events in place of outputs: an output would mark the partitions asked for, whether or not they exist.
            yield from (metadata.materialization(request.dataset, it, report) for it in shown)
            yield from metadata.evaluations(shown)
    runs.close(dataset_id)
    context.log.info(f"{report.status}: {counted(report.rows, 'row')}")


def _mirror_partitions(instance: dg.DagsterInstance, version: Version) -> None:
    name, keys = dynamic_partitions_name(version.dataset_id), [it.key for it in version.partitions]
    instance.add_dynamic_partitions(name, keys)
    for gone in set(instance.get_dynamic_partitions(name)) - set(keys):
        instance.delete_dynamic_partition(name, gone)
