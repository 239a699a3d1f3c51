"""`pipeline.open`. A trainer's workers import this, so it imports little."""

import os
from typing import BinaryIO

from pipeline.storage.addresses import open_address
from pipeline.storage.archives.in_place import published_release
from pipeline.storage.archives.urls import member_url
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import parse_place


def open(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> BinaryIO:
    """A seekable binary file for any published path. `out` is the output folder, which has the indexes of archives."""
    if not isinstance(path, str | os.PathLike):
        raise CatalogError("pipeline.open", f"expected a path, found {path!r}", "Leave out the rows that have none.")
    address = os.fspath(path)
    with disk_errors(address):
        if url := member_url(address):
            published_release(url.archive, None if out is None else parse_place(out))
        return open_address(address)
