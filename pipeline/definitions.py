"""The Dagster code location: `dagster dev -m pipeline.definitions`."""

from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings

defs = build_definitions(Settings.from_env())
