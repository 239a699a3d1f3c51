"""The definitions to merge into a Dagster project of your own. The CATALOG_* variables say where things are."""

from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings

defs = build_definitions(Settings.from_env())
