"""When a dataset's data last changed, for those who wait until a copy or an upload is over."""

from typing import NamedTuple

from pipeline.storage.buckets.listing import listings
from pipeline.storage.sources import is_folder
from pipeline.storage.tree import tree_at
from pipeline.support.places import BucketPath, Place
from pipeline.support.stamps import stamp

# In a larger folder, which holds clips, only their coming and going is watched.
_MAX_FILES_TO_STAT = 5_000


class Change(NamedTuple):
    at: float
    """In seconds since the epoch."""
    objects: int = 0
    """In a bucket, where a deletion leaves no time behind."""


def last_change(source: Place, out: Place) -> Change:
    if isinstance(source, BucketPath):
        return _in_bucket(source)
    latest = stamp(source)[2]
    if source.is_dir():
        tree = tree_at(str(source.resolve()), out)
        for path, folder in tree.walk():
            files = folder.files if len(folder.files) <= _MAX_FILES_TO_STAT else ()
            latest = max(latest, folder.stamps[path][2], *(tree.volume.stamp(path + name)[2] for name in files))
    return Change(latest / 1e9)


def _in_bucket(source: BucketPath) -> Change:
    if is_folder(source):
        listing = listings().below(source)
        return Change(listing.changed_at, len(listing))
    archive = listings().children(source.parent).files.get(source.name)
    return Change(archive["last_modified"].timestamp(), 1) if archive else Change(0)
