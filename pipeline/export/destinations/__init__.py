"""The folder that an export goes to, on a disk or in a bucket."""

from pipeline.export.destinations.base import Destination
from pipeline.export.destinations.bucket import BucketDestination
from pipeline.export.destinations.disk import DiskDestination
from pipeline.support.places import BucketPath, Place

__all__ = ["Destination", "destination_at"]


def destination_at(folder: Place) -> Destination:
    return BucketDestination(folder) if isinstance(folder, BucketPath) else DiskDestination(folder)
