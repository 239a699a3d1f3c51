"""The code location where the catalog is the whole project, as under `catalog dev` and on a cluster."""

import dagster as dg

from pipeline.orchestration.location import build_definitions
from pipeline.support.settings import Settings

# A process for each op would cost many seconds a run.
defs = dg.Definitions.merge(build_definitions(Settings.from_env()), dg.Definitions(executor=dg.in_process_executor))
