"""Chooses the back end for a folder that we write to."""

from pathlib import Path
from uuid import uuid4

from pipeline.storage.buckets.directory import BucketDirectory
from pipeline.storage.directory import Directory
from pipeline.storage.disk_directory import DiskDirectory
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place
from pipeline.support.settings import local_folder

PROBE = "conditional-create"


def directory_at(place: Place, scratch: Path | None = None) -> Directory:
    """On a disk, unfinished files are kept in `scratch`, or else in the folder itself."""
    if isinstance(place, Path):
        return DiskDirectory(place, scratch or place)
    return BucketDirectory(place, local_folder(place))


def require_conditional_create(directory: Directory) -> None:
    """Some servers ignore the condition, and there the later of two runs would overwrite the other's commit."""
    if directory.is_shared and all(directory.create(PROBE, uuid4().hex.encode()) for _ in range(2)):
        fault = "this server ignores conditional writes (If-None-Match), so runs could overwrite each other"
        raise CatalogError(directory.path.parent, fault, "Upgrade the server, or write to a disk.")
