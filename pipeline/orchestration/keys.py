"""What datasets and their partitions are called in Dagster."""

import re

import dagster as dg

from pipeline.catalog.names import UNSPLIT, partition_keys
from pipeline.schema import Schema
from pipeline.support.stamps import digest

CATALOG_KEY = dg.AssetKey("catalog")


def dataset_key(dataset_id: str) -> dg.AssetKey:
    return dg.AssetKey(["datasets", dataset_id])


def audit_key(dataset_id: str) -> dg.AssetKey:
    return dg.AssetKey(["audits", dataset_id])


def identifier(text: str) -> str:
    """A name that Dagster accepts, and that no other text gets."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", text)
    return plain if plain == text else f"{plain}_{digest(text)[:6]}"


class CheckSpec(dg.AssetCheckSpec):
    def get_python_identifier(self) -> str:
        """Dagster's own name for the check's output is invalid where the dataset's id is not ASCII."""
        return f"check_{self.name}"


def dynamic_partitions_name(dataset_id: str) -> str:
    return f"splits_{identifier(dataset_id)}"


def static_partitions(schema: Schema) -> list[str]:
    return list(partition_keys(schema.declared_partitions).values()) or [UNSPLIT]
