"""Work on many members goes through each archive from start to end, since a jump costs inflating or a request."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from pipeline.storage.addresses import FileState
from pipeline.storage.archives.releases import Release, in_use, opened
from pipeline.storage.archives.urls import Pin, member_url
from pipeline.support.workers import on_all_cores

Position = tuple[str, int]
"""An archive, and an offset in it."""


def size_and_place(address: str) -> tuple[int, Position]:
    """Whatever is in no archive comes first."""
    url = member_url(address)
    if url and url.archive in in_use and (entry := opened(in_use[url.archive]).index.entry_at(url)):
        return entry.extent.size, (url.archive, entry.extent.offset)
    return 0, ("", 0)


def place_in_archive(address: str) -> Position:
    return size_and_place(address)[1]


def is_slow_to_reach(address: str) -> bool:
    """False for a file, and for a member of a .zip or a plain .tar on a disk."""
    if not (url := member_url(address)) or url.archive not in in_use:
        return False
    return not url.archive.startswith("/") or opened(in_use[url.archive]).index.facts.is_gzip


def in_stored_order(
    work: Callable[..., Iterator[list[Any]]], items: list[Any], *more: Any, worth: int, address_of: Callable[[Any], str]
) -> Iterator[Any]:
    """As `on_all_cores`, but the work goes through each archive from start to end."""
    places = [place_in_archive(address_of(item)) for item in items]
    order = sorted(range(len(items)), key=places.__getitem__)
    results = _on_all_cores(work, [items[at] for at in order], *more, worth=worth)
    by_position = dict(zip(order, results, strict=True))
    return map(by_position.pop, range(len(items)))


def _on_all_cores(work: Callable[..., Iterator[list[Any]]], items: list[Any], *more: Any, worth: int) -> Iterator[Any]:
    """As `on_all_cores`, with workers that read the same releases as this process does."""
    releases = [(tuple(pin), tuple(state)) for pin, state in in_use.values()]
    return on_all_cores(_work_with, items, releases, work.__module__, work.__name__, *more, worth=worth)


def _work_with(items: list[Any], releases: list[Any], module: str, name: str, *more: Any) -> Any:
    for pin, state in releases:
        in_use.setdefault(Pin(*pin).archive, Release(Pin(*pin), FileState(*state)))
    return getattr(import_module(module), name)(items, *more)
