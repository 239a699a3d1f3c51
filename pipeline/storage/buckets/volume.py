"""A prefix in a bucket as a volume."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import BufferedReader

from pipeline.storage.buckets.connection import BucketError
from pipeline.storage.buckets.listing import Listing, listings
from pipeline.storage.buckets.objects import ObjectState, open_object, read_object
from pipeline.storage.contents import MAX_FILE_BYTES, TOO_LARGE, Content, content_of, no_content
from pipeline.storage.names import Names
from pipeline.storage.root import Root
from pipeline.storage.volume import Folder, Volume
from pipeline.support.errors import disk_errors
from pipeline.support.places import BucketPath, Place
from pipeline.support.stamps import ABSENT, Stamp
from pipeline.support.threads import in_threads

_MAX_FETCHED_BYTES = 1 << 18
_MAX_KEPT_BYTES = 16 << 20
_MAX_KEPT_FILES = 20_000
_MISSING = "No such file or directory"


class BucketVolume(Volume):
    def __init__(self, root: BucketPath, skip: Place | None = None) -> None:
        self.root = Root(str(root))
        self.readable = (self.root.address_of(""),)
        self._place, self._skip = root, f"{skip}/"
        self._listings = listings()
        self._fetched: dict[str, tuple[bytes, ObjectState]] = {}
        self._kept: dict[str, tuple[bytes, ObjectState]] = {}
        """The first small files, as an index is read more than once: for its columns, their types and its rows."""
        self._kept_bytes = 0

    @cached_property
    def _listing(self) -> Listing:
        return self._listings.below(self._place)

    def list(self, folder: str) -> Folder:
        stamps = {folder: self.stamp(folder)}
        if not (listed := self._listing.folders.get(folder)):
            return Folder(stamps, error=_MISSING)
        folders = sorted(name for name in listed.folders if self.real(f"{folder}{name}/") != self._skip)
        return Folder(stamps, Names(listed.files()), Names(folders))

    def stamp(self, path: str) -> Stamp:
        return self._listing.stamp(path)

    @contextmanager
    def open(self, path: str) -> Iterator[tuple[BufferedReader, Stamp]]:
        content, state = self._fetched.get(path, (b"", None))
        with disk_errors(self.real(path)), open_object(self._place / path, state, content) as file:
            yield file, file.state.stamp

    def in_turn(self, paths: Sequence[str]) -> Iterator[str]:
        for path, fetched in zip(paths, in_threads(self._fetch_if_small, paths), strict=True):
            if fetched:
                self._fetched[path] = fetched
            try:
                yield path
            finally:
                self._fetched.pop(path, None)

    def _fetch_if_small(self, path: str) -> tuple[bytes, ObjectState] | None:
        if path in self._kept:
            return self._kept[path]
        if self.stamp(path)[0] > _MAX_FETCHED_BYTES:
            return None
        try:
            content, state = read_object(self._place / path)
        except (FileNotFoundError, BucketError):
            return None  # `open` meets it again, and reports it.
        if self._kept_bytes < _MAX_KEPT_BYTES and len(self._kept) < _MAX_KEPT_FILES:
            self._kept[path] = content, state
            self._kept_bytes += len(content)
        return content, state

    def read_contents(self, paths: Sequence[str], encoding: str, tidy: bool) -> Generator[Content, None, None]:
        def read(path: str) -> Content:
            if (listed := self.stamp(path))[0] > MAX_FILE_BYTES:
                return no_content(listed, TOO_LARGE)
            try:
                content, state = read_object(self._place / path)
            except FileNotFoundError:
                return no_content(ABSENT, _MISSING)
            return content_of(state.stamp, content, encoding, tidy)

        return in_threads(read, paths)

    def real(self, path: str) -> str:
        return self.root.address_of(path)

    def inner_folder(self, absolute: str) -> str | None:
        return None  # It starts with a slash, so it is on a disk.
