"""The work that is done on each clip's file. Worker processes import this, so it imports little."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from pipeline.audio.clip import Clip, clip_of
from pipeline.audio.digests import file_digest
from pipeline.audio.measure import measure
from pipeline.storage.addresses import UnreadableAddressError, open_address, read_address, state_of
from pipeline.storage.read_ahead import fetched_ahead
from pipeline.support.stopping import stop_if_interrupted

SMALL_FILE_BYTES = 1 << 18
"""Up to this size, reading a file whole costs little more than opening it."""
_CLIPS_A_MESSAGE = 256


def examine_each(paths: list[str], readable: tuple[str, ...], decode: bool) -> Iterator[list[tuple[Any, ...]]]:
    examined = (tuple(_examine(path, readable, decode)) for path in fetched_ahead(paths))
    while some := list(islice(examined, _CLIPS_A_MESSAGE)):
        yield some


def identify_each(
    paths: list[str], readable: tuple[str, ...], sizes: set[int]
) -> Iterator[list[tuple[int | None, int | None]]]:
    """The stamp and the digest of each file that has one of `sizes`."""
    for start in range(0, len(paths), _CLIPS_A_MESSAGE):
        yield [_identify(path, readable, sizes) for path in paths[start : start + _CLIPS_A_MESSAGE]]


def _identify(path: str, readable: tuple[str, ...], sizes: set[int]) -> tuple[int | None, int | None]:
    try:
        size, stamp = state_of(path, readable)
        if size not in sizes:
            return None, None
        with open_address(path) as file:
            return stamp, file_digest(file)
    except (UnreadableAddressError, OSError):
        return None, None


def _examine(path: str, readable: tuple[str, ...], decode: bool) -> Clip:
    stop_if_interrupted()
    try:
        size, stamp = state_of(path, readable)
        if not size:
            return Clip(size, error="empty file")
        if size <= SMALL_FILE_BYTES:
            return _measure(io.BytesIO(read_address(path)), path, size, stamp, decode)
        with open_address(path) as file:
            return _measure(file, path, size, stamp, decode)
    except UnreadableAddressError as error:
        return Clip(error=str(error))
    except OSError as error:
        return Clip(error=error.strerror or str(error))


def _measure(file: BinaryIO, path: str, size: int, stamp: int, decode: bool) -> Clip:
    sound = measure(file, decode)
    if size <= SMALL_FILE_BYTES or decode or not sound.is_plain:
        digest = file_digest(file)
    else:
        digest = file_digest(io.BytesIO(f"{path}\0{stamp}".encode()))
    return clip_of(file, sound, size, stamp, digest, decode)
