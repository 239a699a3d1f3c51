"""The code location where the catalog is the whole project, as under `catalog dev` and on a cluster."""

import dagster as dg

from pipeline.orchestration.location import build_definitions
from pipeline.schema.registry import remote_of
from pipeline.support.places import BucketPath
from pipeline.support.settings import Settings, is_cluster_worker

settings = Settings.from_env()
# With output in a bucket, each machine has a clone of its own, and the sensor keeps only the head's up to date.
if is_cluster_worker() and isinstance(settings.out, BucketPath) and (remote := remote_of(settings)):
    remote.sync()

# A process for each op would cost many seconds a run.
defs = dg.Definitions.merge(build_definitions(settings), dg.Definitions(executor=dg.in_process_executor))
