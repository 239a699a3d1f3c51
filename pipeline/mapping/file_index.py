"""Says of many pairs of a folder and a name at once whether the file is there."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from pipeline.storage.names import NameHashes, Names, hashes_of
from pipeline.storage.tree import Tree
from pipeline.storage.volume import NO_NAMES
from pipeline.support.arrays import Flags, Ints, positions_in
from pipeline.support.filenames import fold


class FileIndex:
    """A dataset's sources share it. A folder goes by its number, which is its position in `folders`."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self._listings: list[Names] = []
        self._numbers: dict[str, int] = {}
        self._lock = threading.Lock()
        self._as_stored = _Tables(self._listings, lambda files: files)
        self._refolded = _Tables(self._listings, lambda files: NO_NAMES if files.folded is files else files.folded)

    def number_of(self, tree: Tree, folder: str) -> int:
        files = tree.folder(folder).files
        with self._lock:
            if folder not in self._numbers:
                self._numbers[folder] = len(self.folders)
                self.folders.append(folder)
                self._listings.append(files)
            return self._numbers[folder]

    def holds(self, folders: Ints, names: NameHashes) -> Flags:
        return self._as_stored.hold(folders, names)

    def spellings(self, folders: Ints, names: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Each position in `names` with each path that differs from it at most in case or Unicode form."""
        folded, numbers = list(map(fold, names)), folders.tolist()
        hashes = hashes_of(folded)
        for at in np.flatnonzero(self._as_stored.hold(folders, hashes)).tolist():
            yield at, self.folders[numbers[at]] + folded[at]
        for at in np.flatnonzero(self._refolded.hold(folders, hashes)).tolist():
            for name in self._listings[numbers[at]].other_spellings(folded[at]):
                yield at, self.folders[numbers[at]] + name


class _Tables:
    """Sorted hashes of a folder and a name. Folders are added when first asked about, and tables of a size merge."""

    def __init__(self, listings: list[Names], names_of: Callable[[Names], Names]) -> None:
        self._listings, self._names_of, self._lock = listings, names_of, threading.Lock()
        self._is_added: Flags = np.zeros(0, bool)
        self._tables: list[NameHashes] = []

    def hold(self, folders: Ints, names: NameHashes) -> Flags:
        with self._lock:
            self._is_added = np.append(self._is_added, np.zeros(len(self._listings) - len(self._is_added), bool))
            if len(new := np.unique(folders[~self._is_added[folders]])):
                self._add(new)
            newest_first = self._tables[::-1]
        wanted = names ^ folders
        found = np.zeros(len(wanted), bool)
        unfound = wanted.argsort()  # Sorted questions walk a table once.
        for table in newest_first:
            is_there = positions_in(table, wanted[unfound])[1]
            found[unfound[is_there]] = True
            unfound = unfound[~is_there]
        return found

    def _add(self, folders: Ints) -> None:
        listings = [self._names_of(self._listings[number]) for number in folders.tolist()]
        counts = list(map(len, listings))
        table = np.fromiter(map(hash, chain.from_iterable(listings)), np.int64, sum(counts))
        table ^= folders.repeat(counts)
        while self._tables and len(self._tables[-1]) <= 2 * len(table):
            table = np.concatenate((self._tables.pop(), table))
        if len(table):
            table.sort()
            self._tables.append(table)
        self._is_added[folders] = True
