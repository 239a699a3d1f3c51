"""A folder on a disk as a volume."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from io import BufferedReader
from pathlib import Path

from pipeline.storage.contents import Content, read_contents
from pipeline.storage.entries import list_entries
from pipeline.storage.names import Names
from pipeline.storage.root import Root
from pipeline.storage.volume import Folder, Volume
from pipeline.support.errors import disk_errors
from pipeline.support.places import Place
from pipeline.support.stamps import Stamp, stamp, stamp_of
from pipeline.support.workers import in_a_worker, on_all_cores

_FILES_WORTH_WORKERS = 12_000
# About 50,000 names. Listing takes the GIL for each, so beside the threads that read the index it is half as fast.
_FOLDER_BYTES_WORTH_A_WORKER = 2 << 20


class Disk(Volume):
    def __init__(self, root: Path, also_readable: Sequence[Path] = (), skip: Place | None = None) -> None:
        """`skip` is a folder that is no part of the dataset even if it lies inside: the output."""
        self.root = Root(str(root))
        self.readable = tuple(os.path.join(folder, "") for folder in (root, *also_readable))
        self._prefix = self.readable[0]
        self._skip = str(skip)

    def list(self, folder: str) -> Folder:
        stamped, home = self.stamp(folder), self._prefix + folder
        listing, is_large = Folder({folder: stamped}), stamped[0] >= _FOLDER_BYTES_WORTH_A_WORKER
        chunks, folders, links = [], [], []
        with closing(in_a_worker(list_entries, home, is_worth_it=is_large)) as parts:
            for some_files, some_folders, some_links, error in parts:
                if error:
                    listing.error = error
                    return listing
                chunks.append(some_files)
                folders += some_folders
                links += some_links
        listing.files = Names.of_chunks(chunks)
        if links:
            # A target comes and goes without a trace in this folder.
            listing.stamps |= {folder + name: stamp(home + name) for name in links}
            listing.files = Names.joined([listing.files, Names(name for name in links if os.path.isfile(home + name))])
            folders += [name for name in links if os.path.isdir(home + name)]
            listing.links = frozenset(links)
        if folders:
            listing.folders = Names(sorted(name for name in folders if home + name != self._skip))
        return listing

    def stamp(self, path: str) -> Stamp:
        return stamp(self._prefix + path)

    @contextmanager
    def open(self, path: str) -> Iterator[tuple[BufferedReader, Stamp]]:
        with disk_errors(self._prefix + path), open(self._prefix + path, "rb") as file:
            yield file, stamp_of(os.fstat(file.fileno()))

    def read_contents(self, paths: Sequence[str], encoding: str, tidy: bool) -> Generator[Content, None, None]:
        return on_all_cores(read_contents, [*paths], self._prefix, encoding, tidy, worth=_FILES_WORTH_WORKERS)

    def real(self, path: str) -> str:
        return os.path.realpath(self._prefix + path)

    def inner_folder(self, absolute: str) -> str | None:
        folder = os.path.join(os.path.normpath(absolute), "")
        if not folder.startswith(self._prefix):
            folder = os.path.join(os.path.realpath(folder), "")  # The root may go by another name.
        return folder[len(self._prefix) :] if folder.startswith(self._prefix) else None
