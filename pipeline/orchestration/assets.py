"""Each schema file as a graph-backed, partitioned asset."""

from typing import Any

import dagster as dg

from pipeline.browse.paths import dataset_path
from pipeline.orchestration import checks, keys, ops
from pipeline.orchestration.links import link_to
from pipeline.orchestration.listing import Labels, Shape
from pipeline.orchestration.step import OP_DATASET_TAG
from pipeline.support.settings import Settings

PARQUET_KIND = {"dagster/kind/parquet": ""}


def dataset_asset(dataset_id: str, shape: Shape, labels: Labels) -> dg.AssetsDefinition:
    """An invalid schema has an asset too, whose first op fails with the error."""
    check_specs = checks.specs(dataset_id)
    outputs = ["result", *(spec.get_python_identifier() for spec in check_specs)]
    op_tags = {OP_DATASET_TAG: dataset_id}

    needed = {name: it.key for name, it in after(list(shape.needs)).items() if it.key}

    @dg.graph(
        name=f"datasets__{keys.identifier(dataset_id)}",
        ins={name: dg.GraphIn() for name in needed},
        out={name: dg.GraphOut() for name in outputs},
    )
    def ingest(**upstream: Any) -> dict[str, Any]:
        validate = ops.validate_schema.tag(op_tags)
        done = validate(list(upstream.values())) if upstream else validate()
        for stage in (ops.discover_files, ops.map_columns, ops.check_contracts, ops.publish):
            done = stage.tag(op_tags)(done)
        return dict(zip(outputs, done, strict=True))

    content_kind = {"dagster/kind/audio" if shape.has_audio else "dagster/kind/text": ""} if shape.partitions else {}
    return dg.AssetsDefinition.from_graph(
        ingest,
        keys_by_input_name=needed,
        partition_mappings={name: dg.AllPartitionMapping() for name in needed},
        keys_by_output_name={"result": keys.dataset_key(dataset_id)},
        partitions_def=shape.partitions,
        backfill_policy=dg.BackfillPolicy.single_run() if shape.partitions else None,
        check_specs=check_specs,
        can_subset=True,  # The UI may select the asset without its checks, or the checks alone.
        group_name=labels.group,
        descriptions_by_output_name={"result": labels.description},
        metadata_by_output_name={"result": labels.metadata},
        tags_by_output_name={"result": labels.tags | PARQUET_KIND | content_kind},
    )


def orphan_asset(dataset_id: str, settings: Settings) -> dg.AssetSpec:
    """It cannot be run, and other assets can still read it."""
    description = "No schema has this id: it was deleted, or is kept elsewhere. The table stays as it was published."
    spec = dg.AssetSpec(keys.dataset_key(dataset_id), description=description, group_name="orphaned", kinds={"parquet"})
    spec = spec.merge_attributes(metadata=link_to(dataset_path(dataset_id), settings))
    return spec.with_io_manager_key(keys.IO_MANAGER_KEY)


def after(dataset_ids: list[str]) -> dict[str, dg.AssetIn]:
    """Dependencies under names of our own, since Dagster's are invalid where an id is not ASCII."""
    return {
        f"dataset_{keys.identifier(dataset_id)}": dg.AssetIn(keys.dataset_key(dataset_id), dagster_type=dg.Nothing)
        for dataset_id in dataset_ids
    }
