"""Gives members in the order in which they are asked for, having read them in the order in which they are stored."""

import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from pipeline.storage.addresses import open_address, read_address
from pipeline.storage.archives.member import CHUNK_BYTES
from pipeline.storage.archives.order import is_slow_to_reach, size_and_place

_MAX_MEMBERS = 500_000


def read_members(addresses: Iterable[str], scratch: Path) -> Generator[bytes, None, None]:
    """Those that are slow to reach wait in one file in `scratch`, which takes up to a third of its free space."""
    remaining = iter(addresses)
    while True:
        portion, places = _next_portion(remaining, shutil.disk_usage(scratch).free // 3)
        if not portion:
            return
        with tempfile.TemporaryFile(dir=scratch) as spool:
            spans = {}
            for address in sorted(places, key=places.__getitem__):
                start = spool.tell()
                with open_address(address) as member:
                    shutil.copyfileobj(member, spool, CHUNK_BYTES)
                spans[address] = start, spool.tell() - start
            for address in portion:
                if address in spans:
                    start, size = spans[address]
                    spool.seek(start)
                    yield spool.read(size)
                else:
                    yield read_address(address)


def _next_portion(addresses: Iterator[str], room: int) -> tuple[list[str], dict[str, tuple[str, int]]]:
    """The next addresses, and the places of those among them that have to wait."""
    portion, places = [], {}
    for address in addresses:
        portion.append(address)
        if address not in places and is_slow_to_reach(address):
            size, places[address] = size_and_place(address)
            room -= size
        if room <= 0 or len(portion) >= _MAX_MEMBERS:
            break
    return portion, places
