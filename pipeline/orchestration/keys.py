"""What datasets, their versions and their runs are called in Dagster."""

import re
from enum import StrEnum

import dagster as dg

from pipeline.catalog.manifest import Version
from pipeline.support.fingerprints import digest

CATALOG_KEY = dg.AssetKey("catalog")
IO_MANAGER_KEY = "catalog_io_manager"

DATASET_TAG = "catalog/dataset"
COMMIT_TAG = "catalog/schema_commit"
OUTCOME_TAG = "catalog/outcome"
# A run with this tag ingests nothing. It shows what the store holds.
REPORT_TAG = "catalog/report"
# On a run whose failure the store remembers too. It is hidden in the UI.
REMEMBERED_TAG = ".dagster/catalog_failure"
# The instance's queue lets only some runs with this tag go at once, so that ingests always find room.
BACKGROUND_TAG = "catalog/background"


class Outcome(StrEnum):
    """A run of several datasets gets the first of these that any of them had."""

    INVALID = "invalid"
    FAILED = "failed"
    PUBLISHED = "published"
    UNCHANGED = "unchanged"
    REPORTED = "reported"


class Subject(StrEnum):
    """What a run with `REPORT_TAG` shows."""

    VERSION = "version"
    FAILURE = "failure"


def dataset_key(dataset_id: str) -> dg.AssetKey:
    return dg.AssetKey(["datasets", dataset_id])


def audit_key(dataset_id: str) -> dg.AssetKey:
    return dg.AssetKey(["audits", dataset_id])


def identifier(text: str) -> str:
    """A name that Dagster accepts, and that no other text gets."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", text)
    return plain if plain == text else f"{plain}_{digest(text)[:6]}"


def data_version(version: Version) -> str:
    """The number alone would come again after the output folder was deleted."""
    return f"{version.number}-{digest(sorted(version.file_sizes))[:8]}"


class CheckSpec(dg.AssetCheckSpec):
    def get_python_identifier(self) -> str:
        """Dagster's own name for the check's output is invalid where the dataset's id is not ASCII."""
        return f"check_{self.name}"
