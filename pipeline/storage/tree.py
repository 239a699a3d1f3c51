"""A dataset's folders and files. Each folder is listed once, and all that is looked at is stamped."""

import copy
import threading
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from io import BufferedReader
from typing import NamedTuple

import pyarrow as pa

from pipeline.storage.archives.store import Store
from pipeline.storage.archives.urls import member_url, outermost
from pipeline.storage.buckets.connection import BucketError
from pipeline.storage.buckets.objects import object_state
from pipeline.storage.buckets.volume import BucketVolume
from pipeline.storage.disk import Disk
from pipeline.storage.sources import is_file, is_folder
from pipeline.storage.volume import Folder, Volume
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import is_litter
from pipeline.support.fingerprints import Stamped, encode_paths
from pipeline.support.places import BucketPath, Place, is_in_bucket, parse_place
from pipeline.support.problems import Fault, Kind
from pipeline.support.stamps import ABSENT, Stamp, stamp

OUTSIDE = Fault(Kind.OUTSIDE_ROOT, "a link leads outside the dataset, where nothing is read")


class ChangedFileError(CatalogError):
    """What was read so far cannot be trusted, so the run must end."""


class _TextsRead(NamedTuple):
    """The paths of one call of `read_as_utf8`, which are compressed as there may be millions."""

    packed_paths: bytes
    path_bytes: int
    hashes: "array[int]"
    """Of the stamps of those that were reached."""

    @classmethod
    def of(cls, paths: list[str]) -> "_TextsRead":
        encoded = encode_paths(paths)
        return cls(pa.compress(encoded, "zstd", asbytes=True), len(encoded), array("q"))

    def stamped(self) -> Stamped:
        paths = pa.decompress(self.packed_paths, self.path_bytes, "zstd", asbytes=True)
        if paths.count(b"\0") > len(self.hashes):  # The reader stopped early, and the other paths have no stamps.
            unread = paths.split(b"\0", len(self.hashes))[-1]
            paths = paths.removesuffix(unread)
        return Stamped(paths, self.hashes.tobytes())


class Tree:
    """Paths are relative to the root. A folder's path ends in a slash, and the root's is empty."""

    def __init__(self, volume: Volume, store: Store | None = None) -> None:
        """`store` takes the files that a reader finds inside another."""
        self.volume, self.root, self.store = volume, volume.root, store
        self.uploads: BucketPath | None = None
        """Where such files go instead, if the table that names them is to be in a bucket."""
        self.stamps: dict[str, Stamp] = {}
        """Of the folders that this view has listed, and the files that it has opened."""
        self._texts_read: list[_TextsRead] = []
        self._folders: dict[str, Folder] = {}
        self._real_folders: dict[str, str] = {}
        self._listing = threading.Lock()
        self._bucket_errors: list[BucketError] = []

    def fork(self) -> "Tree":
        """A view that shares the listings and keeps its own record of what it looked at."""
        view = copy.copy(self)
        view.stamps, view._texts_read = {}, []
        return view

    def depend_on(self, view: "Tree") -> None:
        """Takes on the record of another view, to which another thread may be adding."""
        self.stamps.update(view.stamps.copy())
        self._texts_read += view._texts_read

    def stamped(self) -> Iterator[Stamped]:
        """All that this view has looked at, which becomes the fingerprint."""
        yield Stamped.of(self.stamps, self.stamps.values())
        distinct = {(it.packed_paths, hash(it.hashes.tobytes())): it for it in self._texts_read}
        for texts in distinct.values():
            yield texts.stamped()

    def stamps_now(self, paths: Sequence[str]) -> Stamped:
        return Stamped.of(paths, map(self.stamp_now, paths))

    def stamp_now(self, path: str) -> Stamp:
        """An absolute path is a folder of the store, and an address in a bucket is one of the uploads."""
        if is_in_bucket(path):
            state = object_state(BucketPath.of(path))
            return state.stamp if state else ABSENT
        return stamp(path) if path.startswith("/") else self.volume.stamp(path)

    def folder(self, path: str) -> Folder:
        if path not in self._folders:
            with self._listing:
                if path not in self._folders:
                    self._folders[path] = self.volume.list(path)
        folder = self._folders[path]
        if path not in self.stamps:
            self.stamps.update(folder.stamps)
        return folder

    def levels(self, start: str = "", aliases: bool = False) -> Iterator[list[str]]:
        """The folders at each depth from `start` down. A folder with two names comes once, by its own if it can.

        With `aliases` it comes by each name, and it is each link that is followed once.
        """
        home = self.real(start)
        followed, seen = [home], {home}
        level = {start: home}
        while level:
            yield list(level)
            parents, level = level, {}
            for path, real in parents.items():
                folder = self.folder(path)
                for name in folder.folders:
                    child = place = f"{real}{name}/"
                    if name in folder.links:
                        child = self.real(path + name)
                        is_repeat = place in seen if aliases else child.startswith(tuple(followed))
                        if is_repeat or home.startswith(child):
                            continue
                        followed.append(child)
                    if (aliases or child not in seen) and not is_litter(name):
                        seen |= {child, place}
                        level[f"{path}{name}/"] = child

    def walk(self, start: str = "", aliases: bool = False) -> Iterator[tuple[str, Folder]]:
        return ((path, self.folder(path)) for level in self.levels(start, aliases) for path in level)

    def real(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = self.volume.real(folder).removesuffix("/") + "/"
        return self._real_folders[folder]

    def may_read(self, path: str) -> bool:
        return self.volume.real(path).startswith(self.volume.readable)

    @contextmanager
    def open(self, path: str) -> Iterator[BufferedReader]:
        """Refuses a file outside the dataset, and one that has changed since this view first opened it."""
        where = self.root.address_of(path)
        if not self.may_read(path):
            raise CatalogError(where, "a link leads outside the dataset", "Copy the file into the dataset.")
        self.check_answers()
        with self._noting_bucket_errors(), self.volume.open(path) as (file, now):
            if self.stamps.setdefault(path, now) != now:
                raise ChangedFileError(where, "the file changed during the run", "Run again once it is written.")
            yield file

    def check_answers(self) -> None:
        """Raises if a bucket failed any view. A reader may have reported that as a bad file, and left its rows out."""
        if self._bucket_errors:
            raise self._bucket_errors[0]

    @contextmanager
    def _noting_bucket_errors(self) -> Iterator[None]:
        try:
            yield
        except BucketError as error:
            self._bucket_errors.append(error)
            raise

    def read_texts(self, paths: list[str], encoding: str, tidy: bool = False) -> Iterator[str | Fault]:
        """The text of each listed file, or why there is none."""
        return (it.decode() if isinstance(it, bytes) else it for it in self.read_as_utf8(paths, encoding, tidy))

    def read_as_utf8(self, paths: list[str], encoding: str, tidy: bool = False) -> Iterator[bytes | Fault]:
        """As `read_texts`, for a text that goes into Arrow as it is."""
        refused = self.outside(paths)
        allowed = [path for path in paths if path not in refused] if refused else paths
        self._texts_read.append(record := _TextsRead.of(allowed))
        hashes = record.hashes
        with self._noting_bucket_errors(), closing(self.volume.read_contents(allowed, encoding, tidy)) as contents:
            for path in paths:
                if path in refused:
                    yield OUTSIDE
                    continue
                stamp_hash, text, fault = next(contents)
                hashes.append(stamp_hash)
                yield Fault(Kind.UNREADABLE_FILE, fault or "") if text is None else text

    def outside(self, paths: list[str]) -> set[str]:
        """Those that a link puts outside the dataset. Only files in a folder with links need a look of their own."""
        readable = self.volume.readable
        homes = {f"{home}/".lstrip("/") for home in {path.rpartition("/")[0] for path in paths}}
        linked = {home for home in homes if self.folder(home).links or not self.real(home).startswith(readable)}
        if not linked:
            return set()
        return {path for path in paths if path[: path.rfind("/") + 1] in linked and not self.may_read(path)}


def folders_above(path: str) -> list[str]:
    """A file's own folder first, and the root last. A folder's path ends in a slash, so it is the first itself."""
    return [*(path[: at + 1] for at in reversed(range(len(path))) if path[at] == "/"), ""]


def is_gone(root: str) -> bool:
    if member_url(root):
        return not is_file(parse_place(outermost(root)))
    return not is_folder(parse_place(root))


def volume_at(root: Place, skip: Place | None = None) -> Volume:
    """`skip` is a folder that is no part of the dataset even if it lies inside: the output."""
    if isinstance(root, BucketPath):
        return BucketVolume(root, skip)
    return Disk(root, skip=skip)


def tree_at(root: str, out: Place) -> Tree:
    """The files below the root that a version records. The output folder is no part of them."""
    if url := member_url(root):
        from pipeline.storage.archives.volume import volume_as_it_is

        return Tree(volume_as_it_is(url.archive, out))
    return Tree(volume_at(parse_place(root), out.resolve()))
