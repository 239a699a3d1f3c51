"""The files that a search may find, and what it found."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from pipeline.storage.names import names_in
from pipeline.storage.tree import Tree
from pipeline.support.arrays import Flags, Ints
from pipeline.support.filenames import AUDIO_SUFFIXES, is_litter, is_text, may_hold_litter
from pipeline.support.hashes import Positions

NOT_FOUND, AMBIGUOUS = -1, -2
MAX_SHOWN = 3
_FILES_AT_ONCE = 3_000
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


class _Chunk(NamedTuple):
    """A chunk of a folder's listing, which is not copied, and a flag for each name that is searched."""

    folder: int
    joined: str
    is_searched: bytes

    def names(self) -> Iterator[str]:
        return compress(names_in(self.joined), self.is_searched)


class SearchedFiles:
    def __init__(
        self, tree: Tree, starts: dict[int, list[str]], extension: str | None, audio: bool | None = None
    ) -> None:
        """`starts` gives the folders that each start stands for, by number. A value finds only files below its own.

        With an `extension`, only files that have it are searched. Without one, `audio` says whether a part of a name,
        such as a stem, may find only audio or only other files.
        """
        self.tree = tree.fork()
        self.views = {start: tree.fork() for start in starts}
        """By start, the view that has listed all below it."""
        self._audio = None if extension else audio
        self.folders: list[str] = []
        self.tops: list[str] = []
        """For each folder, the one that the search began in."""
        self._chunks: list[_Chunk] = []
        ending, numbers = (extension or "").lower(), []
        for start, top in ((start, top) for start, tops in starts.items() for top in tops):
            for path, folder in self.views[start].walk(top):
                chunks = [_Chunk(len(self.folders), it, _searched(path, it, ending)) for it in folder.files.chunks]
                if chunks := [chunk for chunk in chunks if any(chunk.is_searched)]:
                    self._chunks += chunks
                    self.folders.append(path)
                    self.tops.append(top)
                    numbers.append(start)
        self.starts = np.array(numbers, np.int32)
        """For each folder, its start's number."""
        counts = np.array([chunk.is_searched.count(True) for chunk in self._chunks], np.intp)
        self._chunk_ends = counts.cumsum()
        self.owners = np.array([chunk.folder for chunk in self._chunks], np.int32).repeat(counts)
        """Each file's folder."""

    def __len__(self) -> int:
        return len(self.owners)

    def names(self) -> Iterator[str]:
        return chain.from_iterable(map(_Chunk.names, self._chunks))

    def paths(self, files: Ints) -> list[str]:
        order = files.argsort()  # Going through the chunks in turn misses the processor's cache less often.
        chunks = map(self._chunks.__getitem__, self._chunk_ends.searchsorted(files[order], "right").tolist())
        lefts, rights = self._spans[files[order]].T.tolist()
        paths = np.empty(len(files), object)
        paths[order] = [
            self.folders[folder] + joined[left:right]
            for (folder, joined, _), left, right in zip(chunks, lefts, rights, strict=True)
        ]
        return list(paths)

    @cached_property
    def _spans(self) -> Positions:
        """Where each file's name starts and stops in its chunk."""
        spans = np.empty((len(self), 2), np.int32)
        for chunk, end in zip(self._chunks, self._chunk_ends.tolist(), strict=True):
            letters = np.frombuffer(f"/{chunk.joined}/".encode("utf-32-le", "surrogatepass"), np.uint32)
            slashes, searched = np.flatnonzero(letters == ord("/")), np.flatnonzero(bytearray(chunk.is_searched))
            own = spans[end - len(searched) : end]
            own[:, 0], own[:, 1] = slashes[searched], slashes[searched + 1] - 1
        return spans

    def paths_below_starts(self) -> Iterator[tuple[str, Positions]]:
        """Of all the files, some at a time, with the number of each one's start. Each path is followed by a NUL."""
        texts, first = [], 0
        for chunk, end in zip(self._chunks, self._chunk_ends.tolist(), strict=True):
            folder = self.folders[chunk.folder].removeprefix(self.tops[chunk.folder])
            texts.append(folder + f"\0{folder}".join(chunk.names()) + "\0")
            if end - first >= _FILES_AT_ONCE or end == len(self):
                yield "".join(texts), self.starts[self.owners[first:end]]
                texts, first = [], end

    @cached_property
    def is_right_kind(self) -> Flags:
        if self._audio is None:
            return np.ones(len(self), bool)
        is_audio = np.fromiter((name.lower().endswith(_AUDIO_ENDINGS) for name in self.names()), bool)
        return is_audio if self._audio else ~is_audio


def _searched(folder: str, chunk: str, ending: str) -> bytes:
    is_searched = [name.endswith(ending) for name in names_in(chunk.lower())]
    if may_hold_litter(chunk) or not is_text(folder + chunk):
        names = zip(names_in(chunk), is_searched, strict=True)
        is_searched = [has_ending and is_text(folder + name) and not is_litter(name) for name, has_ending in names]
    return bytes(is_searched)
