"""The `exact` search: by a file's name and its last folders. It never compares each value to each file."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from pipeline.mapping.claims import Likeness, rank_of
from pipeline.mapping.folders import Fit, fit_of
from pipeline.mapping.searched_files import AMBIGUOUS, NOT_FOUND, Found, SearchedFiles
from pipeline.mapping.substrings import spread
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.storage.path_columns import folders_of
from pipeline.support.arrays import Flags, Ints
from pipeline.support.filenames import fold, stem_of
from pipeline.support.hashes import Positions

_MAX_NAMESAKES = 8
NameKey = Callable[[str], str]


class ExactSearch:
    def __init__(self, files: SearchedFiles, strict: bool) -> None:
        self._files, self._strict = files, strict
        self._indexes: dict[tuple[NameKey, int], tuple[NameHashes, Positions]] = {}

    def find(self, values: Sequence[str], extension: str | None = None, anchors: Sequence[str] = ("",)) -> Found:
        """The file that shares the most last folders with the value; then by name, by stem, and in another case."""
        found = Found(len(values))
        names = [value[value.rfind("/") + 1 :] for value in values]
        encoded = pa.array([value[: value.rfind("/") + 1] for value in values], pa.string()).dictionary_encode()
        heads, head_of = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        folders = [folders_of(fold(head)) for head in heads]
        for tail in range(max(map(len, folders)), -1, -1):
            tails = _tail_hashes(folders, tail)
            is_possible = np.isin(tails, self._tails(tail)) & np.array([len(own) >= tail for own in folders])
            for likeness, key_of, suffix in self._ways(extension):
                rows = np.flatnonzero((found.files == NOT_FOUND) & is_possible[head_of])
                if not len(rows):
                    break
                wanted = [names[row] + suffix for row in rows.tolist()]
                if key_of is fold:
                    wanted = list(map(fold, wanted))
                owners, files, is_crowded = self._namesakes(key_of, tail, hashes_of(wanted) ^ tails[head_of[rows]])
                fits = self._fits(heads, head_of[rows[owners]], files, tail, anchors)
                allowed = fits == Fit.AGREES if self._strict else fits != Fit.CONTRADICTS
                found.take(rows[owners[allowed]], files[allowed], rank_of(likeness, tail))
                found.is_respelled[rows[owners[allowed]]] = fits[allowed] == Fit.IN_ANOTHER_CASE
                # Namesakes that were not looked at may fit as well.
                for row in rows[is_crowded & (found.files[rows] >= 0)].tolist():
                    found.choices[row] = [int(found.files[row])]
                    found.files[row] = AMBIGUOUS
        return found

    def _ways(self, extension: str | None) -> Iterator[tuple[Likeness, NameKey, str]]:
        """Each way to match a name: what is made of the file's, and what is added to the value's."""
        yield Likeness.NAME, str, ""
        if extension:
            yield Likeness.NAME_WITH_EXTENSION, str, extension
        yield Likeness.STEM, stem_of, ""
        if not self._strict:
            yield Likeness.OTHER_CASE, fold, ""
            if extension:
                yield Likeness.OTHER_CASE_WITH_EXTENSION, fold, extension

    @cached_property
    def _folded_folders(self) -> list[list[str]]:
        return [folders_of(fold(folder)) for folder in self._files.folders]

    def _tails(self, tail: int) -> NameHashes:
        return _tail_hashes(self._folded_folders, tail)

    def _namesakes(self, key_of: NameKey, tail: int, wanted: NameHashes) -> tuple[Ints, Ints, Flags]:
        """Pairs of a position in `wanted` and a file with that key; and which keys have more files than are given."""
        if (key_of, tail) not in self._indexes:
            keys = (
                np.fromiter(map(hash, map(key_of, self._files.names())), np.int64)
                ^ self._tails(tail)[self._files.owners]
            )
            files = keys.argsort().astype(np.int32)
            if key_of is stem_of:
                files = files[self._files.is_right_kind[files]]
            self._indexes[key_of, tail] = keys[files], files
        keys, files = self._indexes[key_of, tail]
        order = wanted.argsort()  # Sorted questions walk the table once.
        starts, stops = np.empty((2, len(wanted)), np.intp)
        starts[order], stops[order] = keys.searchsorted(wanted[order]), keys.searchsorted(wanted[order], "right")
        owners, members = spread(starts, np.minimum(stops - starts, _MAX_NAMESAKES))
        return owners, files[members].astype(np.intp), stops - starts > _MAX_NAMESAKES

    def _fits(self, heads: list[str], head_of: Ints, files: Ints, tail: int, anchors: Sequence[str]) -> Ints:
        """A `Fit` for each pair of a value and a file, worked out once for each pair of their folders."""
        if heads == [""]:
            return np.full(len(files), Fit.AGREES)
        count = len(self._files.folders)
        pairs, pair_of = np.unique(head_of.astype(np.int64) * count + self._files.owners[files], return_inverse=True)
        fits = []
        for pair in pairs.tolist():
            head, folder = divmod(pair, count)
            fits.append(
                fit_of(
                    self._files.tree,
                    heads[head],
                    self._files.folders[folder],
                    tail,
                    self._files.starts[folder],
                    anchors,
                )
            )
        return np.array(fits, np.intp)[pair_of]


def _tail_hashes(paths: Sequence[list[str]], tail: int) -> NameHashes:
    """A hash of the last `tail` folders of each path."""
    if not tail:
        return np.zeros(len(paths), np.int64)
    return hashes_of(["/".join(folders[-tail:]) + "/" for folders in paths])
