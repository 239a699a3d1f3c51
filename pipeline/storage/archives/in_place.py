"""Opens and stamps a member by its address, and only in the release of the archive that the address was meant for.

An address does not say which release that is. A version's pins do, and so does the note that a publish leaves.
"""

import errno
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import xxhash

from pipeline.storage.addresses import FileState, UnreadableAddressError, state_of
from pipeline.storage.archives.index import Entry, Index
from pipeline.storage.archives.indexes import Indexes, cached_indexes, indexes_in
from pipeline.storage.archives.member import Extras
from pipeline.storage.archives.releases import ANYWHERE, Release, in_use, indexed, opened
from pipeline.storage.archives.urls import MemberUrl, Pin, archive_bytes, member_url, pins_in
from pipeline.support.errors import CatalogError
from pipeline.support.places import Place, is_in_bucket
from pipeline.support.settings import Settings

_OBJECT_TRUSTED_SECONDS = 5
"""Asking a bucket for each clip would take too long. What is read is safe anyway, as it is read by its ETag."""
_asked_at: dict[str, float] = {}
_found_published: set[tuple[Release, Place | None]] = set()


class ReplacedError(CatalogError):
    def __init__(self, archive: str) -> None:
        fault = "the archive has been replaced since these paths were published, so they would give other audio"
        super().__init__(archive, fault, "Ingest it and use the new version, or put the earlier archive back.")


def open_member(url: MemberUrl) -> BinaryIO:
    release = in_use.get(url.archive) or published_release(url.archive, None)
    archive = opened(release)
    if not (entry := archive.index.entry_at(url)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(url))
    return archive.content.open(entry.extent)


def member_state(url: MemberUrl, readable: tuple[str, ...]) -> FileState:
    pins = [pin for pin in pins_in(readable) if pin.archive == url.archive]
    try:
        release = _release(url.archive, _recent_state(url.archive, readable), pins, ())
    except ReplacedError as error:
        raise UnreadableAddressError("its archive has been replaced") from error
    if not (entry := opened(release).index.entry_at(url)):
        raise UnreadableAddressError("missing")
    return FileState(entry.extent.size, _stamp(release_number(release.pin.key), entry))


def notes_of(addresses: Iterable[str]) -> Iterator[tuple[int, str] | None]:
    """For each, its stamp and what was noted of it when its archive was indexed. Call `require_archives` first."""
    archives: dict[str, tuple[Index, int]] = {}
    for address in addresses:
        if not (url := member_url(address)) or url.archive not in in_use:
            yield None
            continue
        if url.archive not in archives:
            release = in_use[url.archive]
            archives = {url.archive: (opened(release).index, release_number(release.pin.key))}
        index, number = archives[url.archive]
        entry = index.entry_at(url)
        yield (_stamp(number, entry), entry.notes) if entry and entry.notes else None


def _stamp(release_number: int, entry: Entry) -> int:
    return hash((release_number, entry.extent.offset))


def release_number(key: str) -> int:
    return xxhash.xxh3_64_intdigest(key.encode()) >> 1


def replaced_archives(readable: tuple[str, ...], out: Place) -> list[str]:
    """Of a version's archives, those whose place another has taken. The others are read from now on."""
    replaced = []
    _asked_at.clear()
    for pin in pins_in(readable):
        _forget_if_index_is_gone(pin.archive)
        try:
            _release(pin.archive, _recent_state(pin.archive, readable), [pin], [indexes_in(out)])
        except ReplacedError:
            replaced.append(pin.archive)
        except UnreadableAddressError:
            in_use.pop(pin.archive, None)  # Its clips are missing, which is told as for any other file.
    return replaced


def require_archives(readable: tuple[str, ...], out: Place) -> None:
    if replaced := replaced_archives(readable, out):
        raise ReplacedError(replaced[0])


def mark_published(readable: tuple[str, ...], out: Place) -> None:
    """Tells `published_release` which archives the paths mean, and where to find that out."""
    for pin in pins_in(readable):
        indexes = indexes_in(out)
        indexes.mark_published(pin.archive, pin.key)
        _found_published.clear()
        with suppress(OSError):  # Without a cache folder, `pipeline.open` needs to be told the output folder.
            if cached_indexes().recall("home", pin.archive) != indexes.home:
                cached_indexes().remember(indexes.home, "home", pin.archive)


def published_release(address: str, out: Place | None) -> Release:
    """The archive as it is now, unless its paths were last published for another."""
    if url := member_url(address):
        published_release(url.archive, out)
    state = archive_state(address)
    _forget_if_index_is_gone(address)
    release = in_use.get(address)
    if release and release.state == state and (release, out) in _found_published:
        return release
    homes = [indexes_in(out)] if out else []
    pins = []
    for indexes in _likely_homes(address, homes):
        if key := indexes.published_key(address):
            pins.append(Pin(indexes.home, key, address))
            break
    release = _release(address, state, pins, homes)
    _found_published.add((release, out))
    return release


def present_release(address: str, out: Place) -> Release:
    return _release(address, archive_state(address), (), [indexes_in(out)])


def archive_state(address: str) -> FileState:
    try:
        return state_of(address, ANYWHERE)
    except UnreadableAddressError as error:
        raise FileNotFoundError(errno.ENOENT, str(error), address) from error


def _forget_if_index_is_gone(address: str) -> None:
    """The output folder may have been moved or pruned since this process last used it."""
    if (release := in_use.get(address)) and not Indexes(release.pin.home).has_at_hand(release.pin.key):
        del in_use[address]


def _recent_state(address: str, readable: tuple[str, ...]) -> FileState:
    if is_in_bucket(address):
        if address in in_use and time.monotonic() < _asked_at.get(address, 0) + _OBJECT_TRUSTED_SECONDS:
            return in_use[address].state
        _asked_at[address] = time.monotonic()
    return state_of(address, readable if member_url(address) else ANYWHERE)


def _release(address: str, state: FileState, pins: Sequence[Pin], homes: Iterable[Indexes]) -> Release:
    """An archive that is in a new state is read once, to tell a copy or a `touch` from other content."""
    release = in_use.get(address)
    if not release or release.state != state:
        if any(archive_bytes(pin.key) != state.bytes for pin in pins):
            raise ReplacedError(address)
        release = _find(address, state, [*(Indexes(pin.home) for pin in pins), *homes])
    for pin in pins:
        if pin.key != release.pin.key:
            raise ReplacedError(address)
    in_use[address] = release
    return release


def _find(address: str, state: FileState, homes: list[Indexes]) -> Release:
    for indexes in _likely_homes(address, homes):
        if key := indexes.find(address, state):
            return Release(Pin(indexes.home, key, address), state)
    return indexed(address, state, cached_indexes(), Extras())


def _likely_homes(address: str, first: list[Indexes]) -> Iterator[Indexes]:
    yield from first
    with suppress(OSError):
        if home := cached_indexes().recall("home", address):
            yield Indexes(home)
    yield indexes_in(Settings.from_env().out)
