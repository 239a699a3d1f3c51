"""Says of many pairs of a folder and a name at once whether the file is there."""

import threading
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.storage.names import NameHashes, Names, hashes_of
from pipeline.storage.tree import Tree
from pipeline.storage.volume import NO_NAMES
from pipeline.support.arrays import Flags, Ints, distinct_numbers
from pipeline.support.filenames import fold
from pipeline.support.hash_set import HashSet

_NOT_ADDED, _NO_FILES = -1, -2


class FileIndex:
    """A dataset's sources share it. A folder goes by its number, which `number_of` gives."""

    def __init__(self) -> None:
        self._folders: list[str] = []
        self._folder_column = pa.array([], pa.string())
        self._listings: list[Names] = []
        self._numbers: dict[str, int] = {}
        self._lock = threading.Lock()
        self._as_stored = _Tables(self._listings, lambda files: files)
        self._refolded = _Tables(self._listings, lambda files: NO_NAMES if files.folded is files else files.folded)

    def number_of(self, tree: Tree, folder: str) -> int:
        files = tree.folder(folder).files
        with self._lock:
            if folder not in self._numbers:
                self._numbers[folder] = len(self._folders)
                self._folders.append(folder)
                self._listings.append(files)
            return self._numbers[folder]

    def folders_of(self, numbers: Ints) -> str | pa.Array:
        """One text if they are all the same."""
        if len(numbers) and (numbers == numbers[0]).all():
            return self._folders[numbers[0]]
        with self._lock:
            if new := self._folders[len(self._folder_column) :]:
                self._folder_column = pa.concat_arrays([self._folder_column, pa.array(new, pa.string())])
            return self._folder_column.take(numbers)

    def holds(self, folders: Ints, names: NameHashes) -> Flags:
        return self._as_stored.hold(folders, names)

    def spellings(self, folders: Ints, names: Sequence[str]) -> tuple[Ints, list[str]]:
        """Pairs of a position in `names` and a path that differs from it at most in case or Unicode form."""
        folded, numbers = list(map(fold, names)), folders.tolist()
        hashes = hashes_of(folded)
        positions = np.flatnonzero(self._as_stored.hold(folders, hashes)).tolist()
        paths = [self._folders[numbers[at]] + folded[at] for at in positions]
        for at in np.flatnonzero(self._refolded.hold(folders, hashes)).tolist():
            for name in self._listings[numbers[at]].other_spellings(folded[at]):
                positions.append(at)
                paths.append(self._folders[numbers[at]] + name)
        return np.array(positions, np.intp), paths


class _Tables:
    """Sorted hashes of a folder and a name. Folders are added when first asked about, and tables of a size merge."""

    def __init__(self, listings: list[Names], names_of: Callable[[Names], Names]) -> None:
        self._listings, self._names_of, self._lock = listings, names_of, threading.Lock()
        self._tables: list[HashSet] = []
        self._table_of: Ints = np.zeros(0, np.intp)
        """By folder."""

    def hold(self, folders: Ints, names: NameHashes) -> Flags:
        with self._lock:
            self._table_of = np.append(self._table_of, np.full(len(self._listings) - len(self._table_of), _NOT_ADDED))
            if (is_new := self._table_of[folders] == _NOT_ADDED).any():
                self._add(distinct_numbers(folders[is_new]))
            tables, table_of = list(self._tables), self._table_of[folders]
        wanted = names ^ _folder_hashes(folders)
        found = np.zeros(len(wanted), bool)
        for number, table in enumerate(tables):
            own = np.flatnonzero(table_of == number)
            found[own] = table.holds(wanted[own])
        return found

    def _add(self, folders: Ints) -> None:
        listings = [self._names_of(self._listings[number]) for number in folders.tolist()]
        counts = np.array(list(map(len, listings)))
        table = np.fromiter(map(hash, chain.from_iterable(listings)), np.int64, counts.sum())
        table ^= _folder_hashes(folders).repeat(counts)
        while self._tables and len(self._tables[-1]) <= 2 * len(table):
            table = np.concatenate((self._tables.pop().hashes, table))
        self._table_of.clip(max=len(self._tables), out=self._table_of)  # The merged tables are now this one.
        self._table_of[folders] = np.where(counts, len(self._tables), _NO_FILES)
        if len(table):
            self._tables.append(HashSet(table))


def _folder_hashes(folders: Ints) -> NameHashes:
    """They give one name quite another hash in each folder. The product wraps around."""
    return folders * 0x5851F42D4C957F2D
