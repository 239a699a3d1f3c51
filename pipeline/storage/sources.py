"""What is at a place that a user gave as data, on a disk or in a bucket."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.storage.buckets.connection import DeniedError
from pipeline.storage.buckets.listing import listings
from pipeline.storage.buckets.objects import read_object
from pipeline.support.places import BucketPath, Place


def is_file(place: Place) -> bool:
    if isinstance(place, Path):
        return os.path.isfile(place)
    return listings().state(place) is not None


def is_folder(place: Place) -> bool:
    if isinstance(place, Path):
        return os.path.isdir(place)
    return listings().has_visible_objects(place)


def read_if_present(place: Place) -> bytes | None:
    """For a small file that is optional, so also None where it may not be read."""
    with suppress(OSError, DeniedError):
        return place.read_bytes() if isinstance(place, Path) else read_object(place)[0]
    return None


def find_source(data: Place, name: str, suffixes: Sequence[str]) -> Place | None:
    """The folder of that name, if there is anything in it, or else the newest file with one of the suffixes."""
    if isinstance(data, BucketPath):
        return _find_in_bucket(data, name, suffixes)
    with suppress(OSError), os.scandir(data / name) as entries:
        if any(not entry.name.startswith(".") for entry in entries):
            return data / name
    files = [path for suffix in suffixes if os.path.isfile(path := data / f"{name}{suffix}")]
    return max(files, key=os.path.getmtime, default=None)


def _find_in_bucket(data: BucketPath, name: str, suffixes: Sequence[str]) -> BucketPath | None:
    """One listing of the data folder serves every dataset."""
    folders, files = listings().children(data)
    if name in folders and listings().has_visible_objects(data / name):
        return data / name
    present = [name + suffix for suffix in suffixes if name + suffix in files]
    if not present:
        return None
    return data / max(present, key=lambda file: files[file]["last_modified"])
