"""Stamps tell whether a file or folder changed, without reading it. Workers import this, so it imports little."""

import os
import time

Stamp = tuple[int, int, int]
ABSENT: Stamp = (-1, 0, 0)

_SECOND_NS = 10**9
_FINE_TICK_NS = 12_000_000  # Linux takes file times from a clock that ticks as seldom as every 10 ms.
_COARSE_TICK_NS = 2 * _SECOND_NS  # FAT keeps them to two seconds.


def stamp_of(status: os.stat_result) -> Stamp:
    """Take it before reading. It waits out the file system's tick, so that any later change gives another stamp."""
    changed_ns = status.st_ctime_ns
    tick_ns = _FINE_TICK_NS if changed_ns % _SECOND_NS else _COARSE_TICK_NS
    age_ns = time.time_ns() - changed_ns
    if -tick_ns < age_ns < tick_ns:
        time.sleep((tick_ns - age_ns) / _SECOND_NS)
    return status.st_size, status.st_mtime_ns, changed_ns


def stamp(path: str | os.PathLike[str]) -> Stamp:
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return ABSENT
