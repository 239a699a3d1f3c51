"""Puts the assets, sensors and schedule together. Reads the schemas, and no corpus."""

import warnings

import dagster as dg

from pipeline.orchestration.arrivals import new_data_sensor
from pipeline.orchestration.assets import dataset_asset, orphan_asset
from pipeline.orchestration.audits import audit_asset
from pipeline.orchestration.commits import schema_commit_sensor
from pipeline.orchestration.following import after_ingest_sensor
from pipeline.orchestration.launching import LoadedCatalog
from pipeline.orchestration.listing import list_datasets
from pipeline.orchestration.overview import catalog_asset
from pipeline.orchestration.reloading import reload_sensor
from pipeline.orchestration.resources import resources_for
from pipeline.orchestration.schedule import reingest_schedule
from pipeline.support.settings import Settings

_SENSORS = (schema_commit_sensor, reload_sensor, new_data_sensor, after_ingest_sensor)


def build_definitions(settings: Settings) -> dg.Definitions:
    """They set no executor and no `io_manager`, so that they merge into any project."""
    listing = list_datasets(settings)
    assets: list[dg.AssetsDefinition | dg.AssetSpec] = [orphan_asset(name, settings) for name in listing.orphans]
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        for dataset_id, shape in listing.shapes.items():
            assets.append(dataset_asset(dataset_id, shape, listing.labels[dataset_id]))
            if shape.has_audio:
                assets.append(audit_asset(dataset_id, listing.labels[dataset_id], settings))
    loaded = LoadedCatalog(settings, listing)
    return dg.Definitions(
        assets=[*assets, catalog_asset(listing, settings)],
        sensors=[build(loaded) for build in _SENSORS],
        schedules=[reingest_schedule(loaded)],
        resources=resources_for(settings),
    )
