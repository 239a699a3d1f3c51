"""Keeps a disk busy with many small files at once. Worker processes import this, so it imports little."""

import os
import resource
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

_FILES_AHEAD, _BYTES_AHEAD = 128, 256 << 10


def fetched_ahead(paths: Iterable[str], prefix: str = "") -> Iterator[str]:
    """For a caller that reads each in turn. While they come from the disk and not its cache, many are asked for."""
    remaining, blocks_before = iter(paths), _blocks_read()
    while some := list(islice(remaining, _FILES_AHEAD)):
        blocks = _blocks_read()
        if blocks > blocks_before:
            for path in some:
                with suppress(OSError, ValueError):  # Reading it reports that.
                    _ask_for(prefix + path)
        blocks_before = blocks
        yield from some


def _ask_for(address: str) -> None:
    if sys.platform == "linux" and address.startswith("/"):
        # Nobody has looked at it yet, so the file itself may be a pipe or a link.
        descriptor = os.open(address, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        try:
            os.posix_fadvise(descriptor, 0, _BYTES_AHEAD, os.POSIX_FADV_WILLNEED)
        finally:
            os.close(descriptor)


def _blocks_read() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock
