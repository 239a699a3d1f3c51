"""The schedule that finds changes to the data."""

import dagster as dg

from pipeline.orchestration.launching import LoadedCatalog
from pipeline.storage.buckets.listing import listing_once

# Dagster's implicit job is the only one that may mix partition definitions.
_ASSET_JOB = "__ASSET_JOB"


def reingest_schedule(loaded: LoadedCatalog) -> dg.ScheduleDefinition:
    @dg.schedule(
        loaded.settings.cron,
        job_name=_ASSET_JOB,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Ingests every dataset that has data. Only what changed is rewritten.",
    )
    @listing_once()
    def reingest(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        due = [entry for entry in loaded.entries() if loaded.has_data(entry)]
        requests = [loaded.request(context.instance, entry, run_key=entry.id) for entry in due]
        return requests or dg.SkipReason(f"No dataset has data in {loaded.settings.data}.")

    return reingest
