"""Each schema file as a graph-backed, partitioned asset."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from pipeline.orchestration import keys, ops
from pipeline.orchestration.metadata import CHECKS, code
from pipeline.schema import Schema
from pipeline.schema.registry import Entry


def dataset_asset(entry: Entry, resources: Mapping[str, dg.ResourceDefinition]) -> dg.AssetsDefinition:
    """An invalid schema has an asset too, whose first op fails with the error."""
    key, tag = keys.dataset_key(entry.id), {ops.OP_DATASET_TAG: entry.id}
    partitions = None if entry.error else _partitions(entry.schema)
    checks = [
        keys.CheckSpec(name, asset=key, description=text, partitions_def=partitions) for name, text in CHECKS.items()
    ]
    outputs = ["result", *(check.get_python_identifier() for check in checks)]

    @dg.graph(name=f"datasets__{keys.identifier(entry.id)}", out={name: dg.GraphOut() for name in outputs})
    def ingest() -> dict[str, Any]:
        done = ops.validate_schema.tag(tag)()
        for stage in (ops.discover_files, ops.map_columns, ops.check_contracts, ops.publish):
            done = stage.tag(tag)(done)
        return dict(zip(outputs, done, strict=True))

    return dg.AssetsDefinition.from_graph(
        ingest,
        keys_by_output_name={"result": key},
        partitions_def=partitions,
        backfill_policy=None if entry.error else dg.BackfillPolicy.single_run(),
        check_specs=checks,
        resource_defs=resources,
        group_name="invalid" if entry.error else keys.identifier((entry.schema.task or "other").lower()),
        descriptions_by_output_name={"result": describe(entry)},
        metadata_by_output_name={"result": {"schema_file": dg.MetadataValue.path(entry.file)}},
    )


def _partitions(schema: Schema) -> dg.PartitionsDefinition:
    if schema.partitions_come_from_data:
        return dg.DynamicPartitionsDefinition(name=keys.dynamic_partitions_name(schema.dataset_id))
    return dg.StaticPartitionsDefinition(keys.static_partitions(schema))


def describe(entry: Entry) -> str:
    if entry.error:
        return f"This schema is invalid: {code(entry.error, 2000)}"
    schema = entry.schema
    row = schema.strategy.row.format(code(getattr(schema, schema.strategy.needs[0])))
    return f"One row is {row}. The data is the folder or archive {code(entry.id)} in the data folder."
