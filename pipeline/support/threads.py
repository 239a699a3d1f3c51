"""Overlaps the stages of a stream. Arrow and NumPy release the GIL, so threads use more cores."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """Yields `items` in order, making the next in another thread while the caller uses this one."""
    with closing(items), ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(lambda: next(items, None))
        while (item := upcoming.result()) is not None:
            upcoming = pool.submit(lambda: next(items, None))
            yield item
