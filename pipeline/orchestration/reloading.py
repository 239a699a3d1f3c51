"""The sensor that reloads the definitions, so that assets appear, go and change with no restart."""

import dagster as dg

from pipeline.orchestration.launching import LoadedCatalog, sensor
from pipeline.orchestration.listing import Listing, list_datasets
from pipeline.support.text import listed


def reload_sensor(loaded: LoadedCatalog) -> dg.SensorDefinition:
    @sensor("Reloads the definitions when an asset must appear, go or change. It starts no runs.", loaded.tick_seconds)
    def schema_reload(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if not (changed := _differences(loaded.listing, list_datasets(loaded.settings))):
            return dg.SkipReason("The definitions are up to date.")
        try:
            # Asks the code server itself, which works wherever the UI listens.
            context.code_location_origin.reload_location(context.instance).cleanup()  # type: ignore[union-attr]
        except Exception as error:
            raise dg.Failure(f"Reload the code location by hand, for {listed(changed, 5)}.") from error
        return dg.SkipReason(f"Reloaded the definitions, for {listed(changed, 5)}.")

    return schema_reload


def _differences(old: Listing, new: Listing) -> list[str]:
    changed = set(old.orphans) ^ set(new.orphans)
    for name in {*old.shapes, *new.shapes}:
        if old.shapes.get(name) != new.shapes.get(name) or old.labels.get(name) != new.labels.get(name):
            changed.add(name)
    return sorted(changed)
