"""The files that a search may find, and what it found."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.storage.tree import Tree
from pipeline.support.arrays import Flags, Ints
from pipeline.support.filenames import AUDIO_SUFFIXES, is_litter, is_text

NOT_FOUND, AMBIGUOUS = -1, -2
MAX_SHOWN = 3
_FILES_AT_ONCE = 4_096
_BYTES_WORTH_RELEASING = 32 << 20
_AUDIO_ENDINGS = tuple(AUDIO_SUFFIXES)


class Found:
    """For each value, its file as a position in `SearchedFiles`, and how well it names that file."""

    def __init__(self, count: int) -> None:
        self.files = np.full(count, NOT_FOUND)
        self.ranks = np.zeros(count, np.int16)
        self.letters_after = np.zeros(count, np.int16)
        self.is_respelled = np.zeros(count, bool)
        """Whether the value has the file's folders in another case."""
        self.choices: dict[int, list[int]] = {}
        """Some of the files of each ambiguous value."""

    def take(self, rows: Ints, files: Ints, rank: int) -> None:
        """Records pairs of a value and a file. They are in the order of the values, and no pair comes twice."""
        self.files[rows], self.ranks[rows] = files, rank
        repeated = np.unique(rows[1:][rows[1:] == rows[:-1]])
        self.files[repeated] = AMBIGUOUS
        for row, first in zip(repeated.tolist(), rows.searchsorted(repeated).tolist(), strict=True):
            some = slice(first, first + MAX_SHOWN + 1)
            self.choices[row] = files[some][rows[some] == row].tolist()


class SearchedFiles:
    def __init__(self, tree: Tree, starts: Sequence[str], extension: str | None, audio: bool | None = None) -> None:
        """With an `extension`, only files that have it are searched.

        Without one, `audio` says whether a part of a name, such as a stem, may find only audio or only other files.
        """
        self.tree = tree
        self._audio = None if extension else audio
        self.folders: list[str] = []
        self.starts: list[str] = []
        """For each folder, the one that the search began in."""
        ending = (extension or "").lower()
        columns, counts = [], []
        for start in starts:
            for path, folder in tree.walk(start):
                count = 0
                for some in folder.files.lists():
                    names = [name for name in some if name.lower().endswith(ending) and not is_litter(name)]
                    if not is_text(path + "".join(names)):
                        names = [name for name in names if is_text(path + name)]
                    columns.append(pa.array(names, pa.large_string()))
                    count += len(names)
                if count:
                    self.folders.append(path)
                    self.starts.append(start)
                    counts.append(count)
        self._names = pa.chunked_array(columns, pa.large_string()).combine_chunks()
        if self._names.nbytes > _BYTES_WORTH_RELEASING:
            columns.clear()
            pa.default_memory_pool().release_unused()
        self._folder_paths = pa.array(self.folders, pa.large_string())
        self.owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        """Each file's folder."""

    def __len__(self) -> int:
        return len(self.owners)

    def names(self) -> Iterator[str]:
        starts = range(0, len(self), _FILES_AT_ONCE)
        return chain.from_iterable(self._names.slice(start, _FILES_AT_ONCE).to_pylist() for start in starts)

    def paths(self, files: Ints) -> list[str]:
        return list(_joined(self._folder_paths.take(self.owners[files]), self._names.take(files)).to_pylist())

    def paths_below_starts(self) -> Iterator[str]:
        """Of all the files, some at a time. Each path is followed by a NUL."""
        folders = pa.array(map(str.removeprefix, self.folders, self.starts), pa.large_string())
        for start in range(0, len(self), _FILES_AT_ONCE):
            some = slice(start, start + _FILES_AT_ONCE)
            paths = _joined(folders.take(self.owners[some]), self._names[some])
            yield _end_to_end(paths) + "\0"

    @cached_property
    def is_right_kind(self) -> Flags:
        if self._audio is None:
            return np.ones(len(self), bool)
        is_audio = np.fromiter((name.lower().endswith(_AUDIO_ENDINGS) for name in self.names()), bool)
        return is_audio if self._audio else ~is_audio


def _joined(folders: pa.Array, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(folders, names, pa.scalar("", pa.large_string()))


def _end_to_end(paths: pa.Array) -> str:
    as_one_list = pa.ListArray.from_arrays([0, len(paths)], paths)
    return str(pc.binary_join(as_one_list, pa.scalar("\0", pa.large_string()))[0].as_py())
