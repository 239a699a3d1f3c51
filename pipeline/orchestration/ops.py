"""The five ops that every dataset's asset is made of. Each delegates to a stage and reports on it."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from pipeline.ingestion.contracts import BreachError
from pipeline.ingestion.stages import Run
from pipeline.orchestration import metadata
from pipeline.orchestration.keys import dataset_key, dynamic_partitions_name, has_dynamic_partitions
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
        run = runs.advance(dataset_id, 1, asked)
    for warning in run.roots.warnings:
        context.log.warning(warning)
    changed = [source.origin or source.schema.file_pattern for source in run.stale]
    context.log.info(f"{counted(len(run.sources), 'source')}; changed: {listed(changed)}")


@_stage(2)
def map_columns(context: dg.OpExecutionContext) -> None:
    """Streams the rows through the column mappings into staged Parquet."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        run = runs.advance(dataset_id, 2, asked)
    context.log.info(f"Staged {counted(sum(part.footer.counts.rows for part in run.staged.values()), 'row')}")


@_stage(3)
def check_contracts(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Refuses to publish a table that lost too many rows or paths."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        try:
            runs.advance(dataset_id, 3, asked)
        except BreachError as breach:
            yield from metadata.breach_evaluations(dataset_key(dataset_id), breach, asked)
            raise
    yield dg.Output(None)


@_stage(4, dict.fromkeys(("table", *metadata.CHECKS), _OPTIONAL))
def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Swaps the staged files in, and reports each partition with its checks."""
    runs, dataset_id, asked = _unpack(context)
    with runs.step(dataset_id):
        run = runs.advance(dataset_id, 3, asked)
        report = run.publish()
        if has_dynamic_partitions(run.schema):
            _mirror_partitions(context.instance, run)
        stems = [stem for stem in run.footers if not asked or stem in asked or stem in run.staged]
        # The asset's page shows the latest partition, so the one that most needs a look comes last.
        stems.sort(key=lambda stem: (run.footers[stem].counts.problems.total(), run.footers[stem].counts.rows))
        # Events in place of outputs: an output would mark the partitions asked for, whether or not they exist.
        yield from (metadata.materialization(run, stem) for stem in stems)
        yield from metadata.evaluations(run, stems)
    runs.close(dataset_id)
    context.log.info(f"{report.status}: {counted(report.rows, 'row')}")


def _mirror_partitions(instance: dg.DagsterInstance, run: Run) -> None:
    name = dynamic_partitions_name(run.dataset.id)
    instance.add_dynamic_partitions(name, list(run.footers))
    for gone in set(instance.get_dynamic_partitions(name)) - run.footers.keys():
        instance.delete_dynamic_partition(name, gone)
