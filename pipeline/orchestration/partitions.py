"""A dataset's partition keys in Dagster. Those that come from the data are kept in the instance."""

import dagster as dg

from pipeline.catalog.manifest import Version
from pipeline.catalog.names import UNSPLIT, partition_keys
from pipeline.orchestration.keys import identifier
from pipeline.schema import Schema


def definition(schema: Schema) -> dg.PartitionsDefinition:
    if schema.partitions_come_from_data:
        return dg.DynamicPartitionsDefinition(name=_name(schema.dataset_id))
    return dg.StaticPartitionsDefinition(_declared_keys(schema))


def range_tags(instance: dg.DagsterInstance, schema: Schema, version: Version | None) -> dict[str, str]:
    """The tags of a run of every partition. Without a range, Dagster shows a failure on no partition."""
    keys = (
        add_keys(instance, schema.dataset_id, version) if schema.partitions_come_from_data else _declared_keys(schema)
    )
    return {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}


def add_keys(instance: dg.DagsterInstance, dataset_id: str, version: Version | None) -> list[str]:
    """Returns the version's keys in Dagster's order. Before the first version, `unsplit` stands in for them."""
    wanted = _keys_of(version)
    known = list(instance.get_dynamic_partitions(_name(dataset_id)))
    if new := [key for key in wanted if key not in known]:
        instance.add_dynamic_partitions(_name(dataset_id), new)
        known = list(instance.get_dynamic_partitions(_name(dataset_id)))
    return [key for key in known if key in wanted]


def mirror_keys(instance: dg.DagsterInstance, dataset_id: str, version: Version | None) -> None:
    """Not while the asset has a run or a backfill, which would fail on losing a key."""
    known, wanted = set(instance.get_dynamic_partitions(_name(dataset_id))), set(_keys_of(version))
    if wanted - known:
        add_keys(instance, dataset_id, version)
    for key in known - wanted:
        instance.delete_dynamic_partition(_name(dataset_id), key)


def _name(dataset_id: str) -> str:
    return f"splits_{identifier(dataset_id)}"


def _keys_of(version: Version | None) -> list[str]:
    return [partition.key for partition in version.partitions] if version else [UNSPLIT]


def _declared_keys(schema: Schema) -> list[str]:
    return list(partition_keys(schema.declared_partitions).values()) or [UNSPLIT]
