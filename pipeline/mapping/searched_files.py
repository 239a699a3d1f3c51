"""The files that a search may find, and what it found."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import Mask
from pipeline.readers.base import Ints
from pipeline.storage.names import Names
from pipeline.storage.tree import Tree
from pipeline.support.filenames import AUDIO_SUFFIXES, is_litter, is_text

NOT_FOUND, AMBIGUOUS = -1, -2
MAX_SHOWN = 3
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
        self.names_by_folder: list[Names] = []
        ending = (extension or "").lower()
        for start in starts:
            for path, folder in tree.walk(start):
                names = Names(
                    name
                    for name in folder.files
                    if name.lower().endswith(ending) and not is_litter(name) and is_text(name)
                )
                if names and is_text(path):
                    self.folders.append(path)
                    self.starts.append(start)
                    self.names_by_folder.append(names)
        counts = list(map(len, self.names_by_folder))
        self.owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        """Each file's folder."""

    def __len__(self) -> int:
        return len(self.owners)

    def names(self) -> Iterator[str]:
        return chain.from_iterable(self.names_by_folder)

    def paths(self, files: Ints) -> list[str]:
        folders, names = self._columns
        parts = folders.take(self.owners[files]), names.take(files), pa.scalar("", pa.large_string())
        return list(pc.binary_join_element_wise(*parts).to_pylist())

    @cached_property
    def _columns(self) -> tuple[pa.Array, pa.Array]:
        return pa.array(self.folders, pa.large_string()), pa.array(self.names(), pa.large_string(), size=len(self))

    @cached_property
    def is_right_kind(self) -> Mask:
        if self._audio is None:
            return np.ones(len(self), bool)
        is_audio = np.fromiter((name.lower().endswith(_AUDIO_ENDINGS) for name in self.names()), bool)
        return is_audio if self._audio else ~is_audio
