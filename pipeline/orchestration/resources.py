"""The resource that says where the catalog is, and the IO manager that hands its tables to other assets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
import pyarrow as pa

import pipeline
from pipeline.catalog.dataset import Dataset
from pipeline.catalog.frames import as_frame
from pipeline.catalog.reading import OpenVersion, open_version
from pipeline.orchestration.failures import plain_failures
from pipeline.orchestration.keys import IO_MANAGER_KEY
from pipeline.schema.registry import schemas_folder
from pipeline.storage.archives.in_place import require_archives
from pipeline.support.errors import CatalogError
from pipeline.support.places import parse_place
from pipeline.support.settings import Settings
from pipeline.support.text import listed

if TYPE_CHECKING:
    import pandas as pd

_RUN_CONFIG = {
    "force": dg.Field(bool, False, description="Read what is unchanged again, and accept the loss of rows."),
    "max_unresolved": dg.Field(
        float,
        is_required=False,
        description="The share of a required file column that may be unresolved, from 0 to 1. "
        "Without it, what was accepted before stands.",
    ),
}


class CatalogResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The catalog's folders, and the options of a run's ingests."""

    schemas: str
    data: str
    out: str
    in_place: bool | None = None
    force: bool = False
    max_unresolved: float | None = None

    @property
    def settings(self) -> Settings:
        return Settings(Path(self.schemas), parse_place(self.data), parse_place(self.out), in_place=self.in_place)

    def read(self, dataset_id: str, partition: str | None = None, version: int | None = None) -> "pd.DataFrame":
        return pipeline.read(dataset_id, self.out, partition, version)


class CatalogIOManager(dg.ConfigurableIOManager):
    """Loads a dataset's current version as a pandas DataFrame, or as a `pyarrow.Table` where that is the annotation."""

    out: str

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """The `publish` op has stored the table, as one commit."""

    def load_input(self, context: dg.InputContext) -> "pd.DataFrame | pa.Table":
        dataset = Dataset(parse_place(self.out), context.asset_key.path[-1])
        with plain_failures(dataset.out), open_version(dataset) as opened:
            require_archives(opened.version.readable, dataset.out)
            table = _table_of(opened, _keys_to_load(context, opened))
        return table if context.dagster_type.typing_type is pa.Table else as_frame(table)


def _keys_to_load(context: dg.InputContext, opened: OpenVersion) -> list[str]:
    version = opened.version
    held = [partition.key for partition in version.partitions]
    if _takes_every_partition(context):
        keys, lacking = held, list(version.unpublished)
    else:
        keys = list(context.asset_partition_keys)
        # Where the data gives the partitions, a key that it lacks truly has no rows.
        is_declared = isinstance(context.asset_partitions_def, dg.StaticPartitionsDefinition)
        lacking = [key for key in keys if is_declared and key not in held]
    if lacking:
        fault = f"version {version.number} lacks partition {listed(lacking)}"
        raise CatalogError(version.dataset_id, fault, "Materialize the whole dataset first.")
    return keys


def _takes_every_partition(context: dg.InputContext) -> bool:
    """Dagster's list of keys cannot tell, as it may be behind the store."""
    if not context.has_asset_partitions:
        return True
    if not context.has_input_name or not (asset := context.step_context.assets_def):
        return False
    mapping = asset.get_partition_mapping_for_dep(context.asset_key)
    if mapping is None:
        return asset.partitions_def is None
    return isinstance(mapping, dg.AllPartitionMapping)


def _table_of(opened: OpenVersion, keys: list[str]) -> pa.Table:
    tables = [it.read() for it in opened.partitions if it.partition.key in keys]
    return pa.concat_tables(tables) if tables else opened.partitions[0].table_file.schema_arrow.empty_table()


def resources_for(settings: Settings) -> dict[str, dg.ResourceDefinition]:
    # A remote registry is known by its clone, because its address may hold a password and config is stored.
    folders: dict[str, Any] = {
        "schemas": str(schemas_folder(settings)),
        "data": str(settings.data),
        "out": str(settings.out),
    }

    @dg.resource(config_schema=_RUN_CONFIG)
    def catalog(context: dg.InitResourceContext) -> CatalogResource:
        return CatalogResource(**folders, in_place=settings.in_place, **context.resource_config)

    io_manager = dg.IOManagerDefinition.hardcoded_io_manager(CatalogIOManager(out=folders["out"]))
    return {
        "catalog": catalog.configured(_checked, _RUN_CONFIG, CatalogResource.__doc__),
        IO_MANAGER_KEY: io_manager,
    }


def _checked(config: dict[str, Any]) -> dict[str, Any]:
    """Dagster calls this at the launch, so that a wrong value makes no run."""
    if not 0 <= (share := config.get("max_unresolved", 0)) <= 1:
        raise ValueError(f"max_unresolved: expected a share from 0 to 1, found {share:g}. For 60%, give 0.6.")
    return config
