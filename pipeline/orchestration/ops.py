"""The five ops that every dataset's asset is made of. Each calls a stage of the ingest, and reports on it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import dagster as dg

from pipeline.ingestion import publishing
from pipeline.ingestion.candidate import Candidate
from pipeline.ingestion.contracts import BreachError, check_candidate
from pipeline.ingestion.failures import forget_failure, last_failure, remembering_failure
from pipeline.orchestration import checks, handover, keys, reporting
from pipeline.orchestration.failures import worded
from pipeline.orchestration.keys import Outcome, Subject
from pipeline.orchestration.step import Step
from pipeline.support.markdown import code
from pipeline.support.text import counted, listed

_PUBLISH_OUTPUTS = {
    reporting.TABLE_OUTPUT: dg.Out(io_manager_key=keys.IO_MANAGER_KEY, is_required=False),
    **{check: dg.Out(dg.Nothing, is_required=False) for check in checks.CHECKS},
}


def _stage(order: int, out: Mapping[str, dg.Out] | None = None) -> Callable[[Callable[..., Any]], dg.OpDefinition]:
    """Later stages go first, so that a run of many datasets finishes one before it starts the next."""
    return dg.op(
        ins={"after": dg.In(dg.Nothing)},
        out=out or dg.Out(dg.Nothing),
        required_resource_keys={"catalog"},
        tags={"dagster/priority": order},
    )


@_stage(0)
def validate_schema(context: dg.OpExecutionContext) -> None:
    """Reads the schema file: as it was committed if a commit started the run, and otherwise as it is now."""
    step = Step(context)
    with step.running():
        for warning in step.schema.warnings:
            context.log.warning(warning)


@_stage(1)
def discover_files(context: dg.OpExecutionContext) -> None:
    """Unpacks archives, finds the files that hold the rows, and sees which of them changed."""
    step = Step(context)
    if not step.ingests:
        return
    with step.running(), step.writing() as ingest, remembering_failure(step.dataset):
        handover.clear_dead_runs(step.dataset, context.instance)
        if step.schema.is_set:  # It has no files of its own.
            return
        discovery = ingest.discover()
    for warning in discovery.warnings:
        context.log.warning(warning)
    changed = [source.origin or source.schema.file_pattern for source in discovery.to_read]
    context.log.info(f"{counted(len(discovery.sources), 'source')}; changed: {listed(changed)}")


@_stage(2)
def map_columns(context: dg.OpExecutionContext) -> None:
    """Streams the rows through the column mappings into staged Parquet."""
    step = Step(context)
    if not step.ingests:
        return
    with step.running(), step.writing() as ingest, remembering_failure(step.dataset):
        candidate = ingest.candidate()
    context.log.info(f"The table has {counted(candidate.version.counts.rows, 'row')}")


@_stage(3)
def check_contracts(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Refuses to publish a table that lost too many rows or paths."""
    step = Step(context)
    if context.run.tags.get(keys.REPORT_TAG) == Subject.FAILURE and (failure := last_failure(step.dataset)):
        step.tag_failure(failure.error)
        raise dg.Failure(worded(failure.error, failure.option), allow_retries=False)
    if step.ingests:
        with step.running(), step.writing() as ingest:
            try:
                _checked_candidate(ingest)
            except BreachError as breach:
                description = code(worded(str(breach), breach.option), 2000)
                yield dg.AssetCheckEvaluation(step.key, breach.check, passed=False, description=description)
                raise
    yield dg.Output(None)


@_stage(4, _PUBLISH_OUTPUTS)
def publish(context: dg.OpExecutionContext) -> Iterator[Any]:
    """Commits a version if anything has changed, and reports the current one with its checks."""
    step = Step(context)
    with step.running():
        if step.ingests:
            yield from _publish(step)
        else:
            yield from reporting.report(step, is_published=False, warnings=(), reread=())
            step.tag_outcome(Outcome.REPORTED)


def _publish(step: Step) -> Iterator[Any]:
    with step.writing() as ingest:
        candidate = _checked_candidate(ingest)  # Again, as the lock was free between the ops.
        with remembering_failure(step.dataset):
            publication = publishing.publish(ingest.request, candidate)
        forget_failure(step.dataset)
        handover.clear(ingest.folder)
    outcome = Outcome.PUBLISHED if publication.is_published else Outcome.UNCHANGED
    step.tag_outcome(outcome)
    version = publication.version
    step.context.log.info(f"{outcome}: version {version.number}, {counted(version.counts.rows, 'row')}")
    reread = [it.key for it in candidate.version.partitions if it.table.name in candidate.staged]
    yield from reporting.report(step, publication.is_published, publication.warnings, reread)


def _checked_candidate(ingest: handover.Handover) -> Candidate:
    dataset = ingest.request.dataset
    with remembering_failure(dataset):
        candidate = ingest.candidate()
    with remembering_failure(dataset, candidate):
        check_candidate(ingest.request, candidate)
    return candidate
