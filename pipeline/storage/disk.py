"""A folder on a disk as a volume."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice
from pathlib import Path

from pipeline.storage.contents import Content, read_contents
from pipeline.storage.names import Names
from pipeline.storage.root import Root
from pipeline.storage.volume import Folder, Volume
from pipeline.support.errors import disk_errors
from pipeline.support.places import Place
from pipeline.support.stamps import Stamp, stamp, stamp_of
from pipeline.support.stopping import stop_if_interrupted
from pipeline.support.workers import on_all_cores

_FILES_WORTH_WORKERS = 12_000
_ENTRIES_AT_ONCE = 4_096


class Disk(Volume):
    def __init__(self, root: Path, also_readable: Sequence[Path] = (), skip: Place | None = None) -> None:
        """`skip` is a folder that is no part of the dataset even if it lies inside: the output."""
        self.root = Root(str(root))
        self.readable = tuple(os.path.join(folder, "") for folder in (root, *also_readable))
        self._prefix = self.readable[0]
        self._skip = str(skip)

    def list(self, folder: str) -> Folder:
        listing, home = Folder({folder: self.stamp(folder)}), self._prefix + folder
        try:
            files, folders, links = _entries(home)
        except OSError as error:
            listing.error = error.strerror
            return listing
        for name in links:
            # A target comes and goes without a trace in this folder.
            listing.stamps[folder + name] = stamp(home + name)
        files.append(Names(name for name in links if os.path.isfile(home + name)))
        folders += [name for name in links if os.path.isdir(home + name)]
        listing.files = Names.joined(files)
        if folders:
            listing.folders = Names(sorted(name for name in folders if home + name != self._skip))
        if links:
            listing.links = frozenset(links)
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


def _entries(folder: str) -> tuple[list[Names], list[str], list[str]]:
    """Its plain files, its folders and its links."""
    files, folders, links = [], [], []
    with os.scandir(folder) as entries:
        while some := list(islice(entries, _ENTRIES_AT_ONCE)):
            stop_if_interrupted()
            names = [entry.name for entry in some if entry.is_file(follow_symlinks=False)]
            files.append(Names(names))
            if len(names) < len(some):
                folders += [entry.name for entry in some if entry.is_dir(follow_symlinks=False)]
                links += [entry.name for entry in some if entry.is_symlink()]
    return files, folders, links
