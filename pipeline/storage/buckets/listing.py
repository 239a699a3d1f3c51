"""What is below a prefix. It is listed once, in pages, and kept in about 24 bytes an object beside its name."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import xxhash

from pipeline.storage.buckets.connection import request
from pipeline.storage.buckets.objects import ObjectState, object_state
from pipeline.support.filenames import suffix_of
from pipeline.support.places import BucketPath
from pipeline.support.stamps import ABSENT, Stamp
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.threads import in_threads

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import S3Store

_PAGE_OBJECTS = 1_000


class Children(NamedTuple):
    folders: list[str]
    files: dict[str, "ObjectMeta"]


def children_of(place: BucketPath) -> Children:
    """One level, as it is now."""
    found = request(place, lambda store: store.list_with_delimiter(place.key or None))
    start = len(place.prefix)
    files = {meta["path"][start:]: meta for meta in found["objects"] if meta["path"] != place.key}
    return Children([folder[start:] for folder in found["common_prefixes"]], files)


def objects_below(place: BucketPath) -> Iterator[tuple[str, "ObjectMeta"]]:
    """Each with its path below the place. A listing that breaks off goes on from its last page."""
    pages: Iterator[Sequence[ObjectMeta]] | None = None
    page: Sequence[ObjectMeta] = []

    def next_page(store: "S3Store") -> Sequence["ObjectMeta"]:
        nonlocal pages
        unbroken, pages = pages, None
        if unbroken is None:
            # A folder's marker is empty, and has lost the slash that gave it its place in the order.
            after = [meta["path"] for meta in page if meta["size"]] or [meta["path"] for meta in page]
            unbroken = store.list(place.key or None, offset=after[-1] if after else None, chunk_size=_PAGE_OBJECTS)
        following = next(unbroken, [])
        pages = unbroken
        return following

    start = len(place.prefix)
    while following := request(place, next_page):
        repeated = {meta["path"] for meta in page} | {place.key}
        yield from ((meta["path"][start:], meta) for meta in following if meta["path"] not in repeated)
        page = following


def _has_visible_objects(place: BucketPath) -> bool:
    return any(not path.startswith(".") for path, _ in objects_below(place))


@dataclass(slots=True)
class ListedFolder:
    runs: list[str] = field(default_factory=list)
    """The names of its files, joined by slashes into a few long strings."""
    folders: set[str] = field(default_factory=set)

    def files(self) -> Iterator[str]:
        for run in self.runs:
            yield from run.split("/")

    def stamp(self) -> Stamp:
        """As on a disk, it changes when a name comes or goes."""
        names = xxhash.xxh3_64()
        for run in self.runs:
            names.update(f"{run}/".encode())
        return 0, names.intdigest() >> 1, xxhash.xxh3_64_intdigest("/".join(sorted(self.folders)).encode()) >> 1


class Listing:
    """Paths are relative to the root. A folder's path ends in a slash, and the root's is empty."""

    def __init__(self, root: BucketPath) -> None:
        import numpy as np

        self.folders: dict[str, ListedFolder] = {}
        self.changed_at = 0.0
        """When the newest object was written."""
        self._waiting: dict[str, list[str]] = defaultdict(list)
        self._hashes, self._sizes, self._etags = array("q"), array("q"), array("q")
        self._read(root)
        hashes = np.frombuffer(self._hashes, np.int64)
        self._order = hashes.argsort().astype(np.uint32)
        hashes.sort()
        self._sorted_hashes = hashes

    def __len__(self) -> int:
        return len(self._hashes)

    def stamp(self, path: str) -> Stamp:
        if path in self.folders:
            return self.folders[path].stamp()
        at = int(self._sorted_hashes.searchsorted(hash(path)))
        if at == len(self._hashes) or self._hashes[at] != hash(path):
            return ABSENT
        position = int(self._order[at])
        return self._sizes[position], self._etags[position], 0

    def _read(self, root: BucketPath) -> None:
        # Consoles make an empty object for each folder, and obstore drops the slash that marks it.
        doubtful: dict[str, ObjectState] = {}
        for path, meta in objects_below(root):
            stop_if_interrupted()
            self.changed_at = max(self.changed_at, meta["last_modified"].timestamp())
            if meta["size"] or suffix_of(path):
                self._add(path, ObjectState.of(meta))
            else:
                doubtful[path] = ObjectState.of(meta)
        self._flush()
        unknown = [path for path in doubtful if f"{path}/" not in self.folders]
        for path, state in zip(unknown, in_threads(lambda path: object_state(root / path), unknown), strict=True):
            if state:
                self._add(path, state)
            else:
                self._folder(f"{path}/")
        self._flush()
        self._drop_markers_with_a_suffix()

    def _add(self, path: str, state: ObjectState) -> None:
        size, etag, _ = state.stamp
        self._hashes.append(hash(path))
        self._sizes.append(size)
        self._etags.append(etag)
        cut = path.rfind("/") + 1
        self._waiting[path[:cut]].append(path[cut:])
        if len(self._hashes) % _PAGE_OBJECTS == 0:
            self._flush()

    def _flush(self) -> None:
        for path, names in self._waiting.items():
            self._folder(path).runs.append("/".join(names))
        self._waiting.clear()

    def _folder(self, path: str) -> ListedFolder:
        if path not in self.folders:
            self.folders[path] = ListedFolder()
            if path:
                cut = path.rfind("/", 0, -1) + 1
                self._folder(path[:cut]).folders.add(path[cut:-1])
        return self.folders[path]

    def _drop_markers_with_a_suffix(self) -> None:
        """Such as that of `release-1.0/`. As on a disk, a name is a folder's or a file's."""
        for folder in self.folders.values():
            if dotted := {name for name in folder.folders if "." in name}:
                runs = ("/".join(name for name in run.split("/") if name not in dotted) for run in folder.runs)
                folder.runs = [run for run in runs if run]


class Listings:
    """Remembers the levels that it was asked for, and the whole listings of one dataset."""

    def __init__(self) -> None:
        self.children = lru_cache(maxsize=None)(children_of)
        self.state = lru_cache(maxsize=None)(object_state)
        self.has_visible_objects = lru_cache(maxsize=None)(_has_visible_objects)
        self._whole: dict[BucketPath, Listing] = {}
        self._lock = threading.Lock()

    def below(self, root: BucketPath, still_needed: Collection[str] = ()) -> Listing:
        """A new listing takes the place of the others, but for those whose addresses are `still_needed`."""
        with self._lock:
            if root not in self._whole:
                self._whole = {other: it for other, it in self._whole.items() if f"{other}/" in still_needed}
                self._whole[root] = Listing(root)
            return self._whole[root]


_SHARED: ContextVar[Listings | None] = ContextVar("listings", default=None)


@contextmanager
def listing_once() -> Iterator[None]:
    """Inside the block, source data in a bucket is listed once, however many steps ask. Keep it to one command."""
    with _sharing(listings()):
        yield


@contextmanager
def listing_anew() -> Iterator[None]:
    """As `listing_once`, for a step that must not go by what was listed before it began."""
    with _sharing(Listings()):
        yield


@contextmanager
def _sharing(shared: Listings) -> Iterator[None]:
    token = _SHARED.set(shared)
    try:
        yield
    finally:
        _SHARED.reset(token)


def shared_listings() -> Listings | None:
    return _SHARED.get()


def listings() -> Listings:
    return shared_listings() or Listings()
