"""What the sensors and the schedule share in asking for runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from pipeline.catalog.dataset import Dataset
from pipeline.catalog.manifest import Version
from pipeline.orchestration import checks, keys, partitions
from pipeline.orchestration.listing import Listing, has_data, shape_of
from pipeline.schema.registry import Entry, scan
from pipeline.storage.buckets.connection import BucketError
from pipeline.storage.buckets.listing import listing_once, listings
from pipeline.support.errors import CatalogError
from pipeline.support.places import BucketPath
from pipeline.support.settings import Settings

_TICK_SECONDS = 4


@dataclass(frozen=True)
class LoadedCatalog:
    """The running definitions, beside the files as they are now."""

    settings: Settings
    listing: Listing

    @property
    def tick_seconds(self) -> int:
        """Each dataset in a bucket costs requests at each tick, so more datasets are looked at less often."""
        if isinstance(self.settings.data, BucketPath) or isinstance(self.settings.out, BucketPath):
            return max(_TICK_SECONDS, sum(it.tags["data"] == "present" for it in self.listing.labels.values()))
        return _TICK_SECONDS

    def can_run(self, entry: Entry) -> bool:
        """False until the definitions are reloaded."""
        return self.listing.shapes.get(entry.id) == shape_of(entry)

    def entries(self) -> list[Entry]:
        return [entry for entry in scan(self.settings).values() if self.can_run(entry)]

    def has_data(self, entry: Entry) -> bool:
        return has_data(entry, self.settings)

    def current_version(self, entry: Entry) -> Version | None:
        """None too where it is damaged. That must stop no other dataset, and a run will say what is wrong."""
        out = self.settings.out
        if isinstance(out, BucketPath) and entry.id not in listings().children(out).folders:
            return None  # One request has answered for all the datasets that are not published.
        try:
            return Dataset(out, entry.id).current()
        except BucketError:  # The tick fails, so that a bucket which does not answer is not taken for an empty one.
            raise
        except (CatalogError, OSError):
            return None

    def request(
        self,
        instance: dg.DagsterInstance,
        entry: Entry,
        tags: Mapping[str, str] | None = None,
        run_key: str | None = None,
    ) -> dg.RunRequest:
        """A run of all the dataset's partitions."""
        all_tags = {keys.DATASET_TAG: entry.id, **(tags or {})}
        if not entry.error:
            all_tags |= partitions.range_tags(instance, entry.schema, self.current_version(entry))
        return dg.RunRequest(
            run_key,
            tags=all_tags,
            asset_selection=[keys.dataset_key(entry.id)],
            asset_check_keys=[spec.key for spec in checks.specs(entry.id)],
        )


def sensor(description: str, every_seconds: int) -> Callable[[Callable[..., Any]], dg.SensorDefinition]:
    """On by default. Dagster looks every five seconds, and would pass over one that is due a moment later."""
    define = dg.sensor(
        description=description,
        asset_selection=dg.AssetSelection.key_prefixes("datasets", "audits", "catalog"),
        minimum_interval_seconds=every_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    return lambda tick: define(listing_once()(tick))
