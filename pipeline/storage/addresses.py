"""Opens and stamps a file by its address, which is the path that a published table holds."""

import os
import stat
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple

from pipeline.storage.archives.urls import MEMBER_SCHEMES, member_url
from pipeline.storage.buckets.listing import shared_listings
from pipeline.storage.buckets.objects import object_state, open_object, read_object
from pipeline.support.places import BucketPath, is_in_bucket
from pipeline.support.stamps import ABSENT, stamp_of
from pipeline.support.threads import in_threads
from pipeline.support.workers import on_all_cores


class UnreadableAddressError(Exception):
    """The file at a published address cannot be read. Its text says why, in a few words."""


class FileState(NamedTuple):
    bytes: int
    stamp: int
    """Another number after any change to the file."""


def open_address(address: str) -> BinaryIO:
    if url := member_url(address):
        member: BinaryIO = _in_place().open_member(url)
        return member
    if is_in_bucket(address):
        return open_object(BucketPath.of(address))
    return open(address, "rb")


def read_address(address: str) -> bytes:
    if member_url(address):
        with open_address(address) as member:
            return member.read()
    if is_in_bucket(address):
        return read_object(BucketPath.of(address))[0]
    with open(address, "rb", buffering=0) as file:
        return file.read()


def state_of(address: str, readable: tuple[str, ...]) -> FileState:
    """Take it before reading. `readable` holds the folders that a link may lead into."""
    if url := member_url(address):
        member: FileState = _in_place().member_state(url, readable)
        return member
    if is_in_bucket(address):
        return _state_in_bucket(address, readable)
    try:
        status = os.lstat(address)
        if stat.S_ISLNK(status.st_mode):
            _check_link(address, readable)
            status = os.stat(address)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UnreadableAddressError("missing") from error
    except (OSError, ValueError) as error:
        raise UnreadableAddressError(str(error)) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableAddressError("not a file")
    # The inode tells apart two files of one size and time, of which one took the other's place.
    return FileState(status.st_size, hash((*stamp_of(status), status.st_ino)))


def _state_in_bucket(address: str, readable: tuple[str, ...]) -> FileState:
    """Inside `listing_once`, no clip costs a request."""
    root = next((root for root in readable if address.startswith(root)), None)
    if root and (shared := shared_listings()):
        stamp = shared.below(BucketPath.of(root), readable).stamp(address.removeprefix(root))
    else:
        state = object_state(BucketPath.of(address))
        stamp = state.stamp if state else ABSENT
    if stamp == ABSENT:
        raise UnreadableAddressError("missing")
    return FileState(stamp[0], hash(stamp))


def for_each_address(
    work: Callable[..., Iterator[list[Any]]],
    items: list[Any],
    *more: Any,
    worth: int,
    address_of: Callable[[Any], str] = str,
) -> Iterator[Any]:
    """As `on_all_cores`. Work on files in a bucket mostly waits, so there it takes many threads of this process."""
    if any(address_of(item).startswith(MEMBER_SCHEMES) for item in items):
        from pipeline.storage.archives.order import in_stored_order

        return in_stored_order(work, items, *more, worth=worth, address_of=address_of)
    if any(is_in_bucket(address_of(item)) for item in items):
        return in_threads(lambda item: next(work([item], *more))[0], items)
    return on_all_cores(work, items, *more, worth=worth)


@cache
def _in_place() -> ModuleType:
    """It opens the archive itself through this module, and most runs do not need it."""
    from pipeline.storage.archives import in_place

    return in_place


def _check_link(path: str, readable: tuple[str, ...]) -> None:
    """A linked folder of audio belongs to the dataset. A single link to somewhere else does not."""
    own_folder = os.path.realpath(os.path.dirname(path)) + "/"
    if not os.path.realpath(path).startswith((*readable, own_folder)):
        raise UnreadableAddressError("a link leads outside the dataset")
