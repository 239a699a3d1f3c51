"""Opens a published address only if it belongs to its dataset. A table also keeps addresses that were refused."""

import os
from typing import BinaryIO

from pipeline.storage.addresses import UnreadableAddressError, open_address, state_of
from pipeline.storage.archives.urls import member_url, pins_in
from pipeline.support.places import is_in_bucket


def open_inside(address: str, readable: tuple[str, ...]) -> tuple[BinaryIO, int]:
    """The file and its stamp. Raises `UnreadableAddressError`."""
    if not _is_inside(address, readable):
        raise UnreadableAddressError("outside the dataset")
    stamp = state_of(address, readable).stamp
    try:
        return open_address(address), stamp
    except OSError as error:
        raise UnreadableAddressError(error.strerror or str(error)) from error


def _is_inside(address: str, readable: tuple[str, ...]) -> bool:
    if url := member_url(address):
        return any(pin.archive == url.archive for pin in pins_in(readable))
    if is_in_bucket(address):
        return address.startswith(readable)
    return os.path.normpath(address).startswith(readable)
