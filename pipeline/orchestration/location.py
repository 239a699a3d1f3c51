"""Puts the assets, sensors and schedule together. Reads the schemas, and no corpus."""

import warnings

import dagster as dg

from pipeline.orchestration.arrivals import new_data_sensor
from pipeline.orchestration.assets import dataset_asset
from pipeline.orchestration.commits import reload_sensor, schema_commit_sensor
from pipeline.orchestration.downstream import audit_asset, catalog_asset, downstream_sensor
from pipeline.orchestration.launching import Loaded, reingest_schedule
from pipeline.orchestration.runs import resource_for
from pipeline.schema.registry import scan
from pipeline.support.settings import Settings


def build_definitions(settings: Settings) -> dg.Definitions:
    entries = scan(settings).values()
    loaded = Loaded(settings, entries)
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        warnings.simplefilter("ignore", dg.BetaWarning)
        resources = {"catalog": resource_for(settings)}
        assets = [dataset_asset(entry, resources) for entry in entries]
        assets += [audit_asset(entry, settings) for entry in entries if not entry.error and entry.schema.audio_column]
    return dg.Definitions(
        assets=[*assets, catalog_asset(settings)],
        sensors=[build(loaded) for build in (schema_commit_sensor, reload_sensor, new_data_sensor, downstream_sensor)],
        schedules=[reingest_schedule(loaded)],
        # The ops of a run share its lock and its folder listings, and a process each would cost seconds.
        executor=dg.in_process_executor,
    )
