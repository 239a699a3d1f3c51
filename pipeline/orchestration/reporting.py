"""Tells Dagster of a dataset's current version: the asset's output, its partitions and its checks."""

from collections.abc import Collection, Iterator
from typing import Any

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData

from pipeline.catalog.reading import OpenPartition, OpenVersion, open_version
from pipeline.ingestion.publishing import Publication
from pipeline.ingestion.run import report_of
from pipeline.orchestration import checks, keys, metadata, partitions
from pipeline.orchestration.step import Step

TABLE_OUTPUT = "table"


def report(step: Step, is_published: bool, warnings: tuple[str, ...], reread: Collection[str]) -> Iterator[Any]:
    """`reread` has the keys of the partitions whose sources the run has read."""
    with open_version(step.dataset) as opened:
        if step.key in step.context.selected_asset_keys:
            summary = report_of(step.schema, Publication(opened.version, is_published, warnings))
            yield from _materializations(step, opened, metadata.of_version(opened.version, summary), reread)
        for verdict in checks.verdicts(opened):
            if verdict.asset_check_key in step.context.selected_asset_check_keys:
                yield dg.Output(None, verdict.check_name)
            yield verdict  # Also where it was not selected, or the UI would show none for the new version.


def _materializations(
    step: Step, opened: OpenVersion, shared: metadata.Metadata, reread: Collection[str]
) -> Iterator[Any]:
    context, version = dg.AssetExecutionContext(step.context), opened.version
    by_key = {it.partition.key: it for it in opened.partitions}
    for key in step.asked:
        own = metadata.of_partition(step.dataset, by_key[key]) if key in by_key else metadata.of_absent_partition()
        context.add_asset_metadata(own, step.key, key)
    data_version = keys.data_version(version)
    yield dg.Output(version.number, TABLE_OUTPUT, shared, dg.DataVersion(data_version))

    # The output stands only for the keys that were asked for, so the others are events.
    tags = {"dagster/data_version": data_version, "dagster/data_version_is_user_provided": "true"}
    for other in _also_reported(step, opened, reread):
        _announce(step, other.partition.key)
        shown = shared | metadata.of_partition(step.dataset, other)
        yield dg.AssetMaterialization(step.key, metadata=shown, partition=other.partition.key, tags=tags)


def _also_reported(step: Step, opened: OpenVersion, reread: Collection[str]) -> list[OpenPartition]:
    """The asset's page shows the partition that was reported last, so the one that most needs a look comes last."""
    definition = step.context.assets_def.partitions_def
    if definition is None:
        return []
    if isinstance(definition, dg.DynamicPartitionsDefinition):
        brought = set(partitions.add_keys(step.context.instance, step.dataset.id, opened.version))
    else:
        brought = {key for key in definition.get_partition_keys() if key in reread or not step.asked}
    ranked = sorted(opened.partitions, key=lambda it: (it.partition.counts.problem_count, it.partition.counts.rows))
    others = [it for it in ranked if it.partition.key in brought and it.partition.key not in step.asked]
    has_absent_key = bool(set(step.asked) - {it.partition.key for it in ranked})
    if has_absent_key and not others:
        return [it for it in ranked if it.partition.key in step.asked][-1:]
    return others


def _announce(step: Step, partition_key: str) -> None:
    """The UI takes a partition's last run from its last plan, and would go on showing an earlier run's failure."""
    context = step.context
    plan = AssetMaterializationPlannedData(step.key, partition=partition_key, partitions_subset=None)
    event = dg.DagsterEvent.build_asset_materialization_planned_event(context.job_name, str(context.op_handle), plan)
    context.instance.report_dagster_event(event, context.run_id, "DEBUG")
