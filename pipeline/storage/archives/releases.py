"""An archive as it is at one moment, with the index of just those bytes. It reads no others."""

import hashlib
import os
import sqlite3
import zlib
from functools import cached_property, lru_cache
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from pipeline.storage.addresses import FileState, UnreadableAddressError, open_address, state_of
from pipeline.storage.archives.content import Content
from pipeline.storage.archives.index import Index
from pipeline.storage.archives.indexes import Indexes
from pipeline.storage.archives.member import Extras, ReadAt
from pipeline.storage.archives.streams import Inflated, SharedFile, Slice
from pipeline.storage.archives.urls import Pin, member_url, outermost
from pipeline.support.errors import CatalogError, disk_errors
from pipeline.support.places import is_in_bucket

ANYWHERE = ("/",)
"""As `readable`: the link to an archive may lead anywhere."""
_OPEN_AT_ONCE = 64


class ArchiveChangedError(CatalogError):
    def __init__(self, address: str) -> None:
        super().__init__(address, "the archive changed during the run", "Run again once it is written.")


class Release(NamedTuple):
    pin: Pin
    state: FileState


class OpenArchive:
    def __init__(self, release: Release) -> None:
        self._address, self._state = release.pin.archive, release.state
        self.index = Index.at(Indexes(release.pin.home).local_file(release.pin.key))
        self._is_remote = is_in_bucket(outermost(self._address))

    @cached_property
    def content(self) -> Content:
        return Content(self._source(), self.index, self.index.facts.is_gzip)

    def _source(self) -> ReadAt:
        if self.index.has_zip_points and (deflated := _as_deflated(self._address)):
            read_at = Inflated(deflated.read_at, self.index.zip_point_before).read_at
        else:
            read_at = SharedFile(open_address(self._address), self._is_remote).read_at
        _check_unchanged(self._address, self._state)
        if self._is_remote or member_url(self._address):
            return read_at  # An object is read by its ETag, and an inner archive through the outer one.
        address, state = self._address, self._state

        def checked_read_at(offset: int, size: int) -> bytes:
            """A file can be written over while it is open."""
            data = read_at(offset, size)
            _check_unchanged(address, state)
            return data

        return checked_read_at


in_use: dict[str, Release] = {}
"""By address, the release that this process has last been told to read."""

opened = lru_cache(maxsize=_OPEN_AT_ONCE)(OpenArchive)
os.register_at_fork(after_in_child=opened.cache_clear)  # A child would share its parent's place in each file.


def indexed(address: str, state: FileState, indexes: Indexes, extras: Extras) -> Release:
    """Makes the index, unless it is there."""

    def build(file: Path) -> str:
        from pipeline.storage.archives.indexing import build_index

        try:
            facts = build_index(address, state.bytes, file, extras, _as_deflated(address))
        except sqlite3.OperationalError as error:
            fault = f"the index of {address} cannot be written: {error}"
            raise CatalogError(indexes.home, fault, "Free some disk space and run again.") from error
        _check_unchanged(address, state)
        return facts.key

    with disk_errors(address):
        key = indexes.find(address, state) or indexes.add(address, state, build)
    return Release(Pin(indexes.home, key, address), state)


def _as_deflated(address: str) -> Slice | None:
    """An inner archive's bytes as its zip holds them, if that has deflated them."""
    if not (url := member_url(address)) or url.scheme != "zip":
        return None
    from pipeline.storage.archives.zip import packed_content

    outer = opened(in_use[url.archive])
    entry = outer.index.entry_at(url)
    if not entry or entry.extent.zip_method != zlib.DEFLATED:
        return None
    return packed_content(outer.content.source, entry.extent)


def _check_unchanged(address: str, state: FileState) -> None:
    try:
        now = state_of(address, ANYWHERE)
    except UnreadableAddressError:
        now = None
    if now != state:
        raise ArchiveChangedError(address)


def checksum_of(pin: Pin) -> str:
    """The SHA-256 of an archive that is in use. If the index lacks it, the archive is read for it once."""
    release, indexes = in_use[pin.archive], Indexes(pin.home)
    if checksum := opened(release).index.facts.sha256 or indexes.recall("sha256", pin.archive, *release.state):
        return checksum
    with disk_errors(pin.archive), open_address(pin.archive) as file:
        checksum = hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
        indexes.remember(checksum, "sha256", pin.archive, *release.state)
    return checksum
