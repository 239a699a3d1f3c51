"""The `exact` search: by a file's name and its last folders. It never compares each value to each file."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count

import numpy as np

from pipeline.mapping.claims import Likeness, rank_of
from pipeline.mapping.folders import Fit, fit_of
from pipeline.mapping.route import Route, tail_hash
from pipeline.mapping.routing import Routed
from pipeline.mapping.searched_files import AMBIGUOUS, NOT_FOUND, Found, SearchedFiles
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.support.arrays import Flags, Ints, runs_in, spread
from pipeline.support.filenames import fold, stem_of
from pipeline.support.hashes import Positions

_MAX_NAMESAKES = 8
_FITS_KEPT = 1 << 17
NameKey = Callable[[str], str]


class ExactSearch:
    """Threads share it with no lock. At worst two of them build one index."""

    def __init__(self, files: SearchedFiles, strict: bool) -> None:
        self._files, self._strict = files, strict
        self._indexes: dict[tuple[NameKey, int], tuple[NameHashes, Positions]] = {}
        self._folder_tails: dict[int, NameHashes] = {}
        self._fit = lru_cache(_FITS_KEPT)(partial(_fit, files))

    def find(self, names: Sequence[str], sought: Routed, starts: Ints, extension: str | None) -> Found:
        """The file that shares the most last folders with the value; then by name, by stem, and in another case."""
        found = Found(len(names))
        for tail, tails, is_possible in reversed(list(self._shared_tails(sought, starts))):
            for likeness, key_of, suffix in self._ways(extension):
                rows = np.flatnonzero((found.files == NOT_FOUND) & is_possible)
                if not len(rows):
                    break
                wanted = [names[row] + suffix for row in rows.tolist()]
                if key_of is fold:
                    wanted = list(map(fold, wanted))
                owners, files, is_crowded = self._namesakes(key_of, tail, hashes_of(wanted) ^ tails[rows])
                fits = self._fits(sought, rows[owners], files, tail)
                allowed = fits == Fit.AGREES if self._strict else fits != Fit.CONTRADICTS
                found.take(rows[owners[allowed]], files[allowed], rank_of(likeness, tail))
                found.is_respelled[rows[owners[allowed]]] = fits[allowed] == Fit.IN_ANOTHER_CASE
                # Namesakes that were not looked at may fit as well.
                for row in rows[is_crowded & (found.files[rows] >= 0)].tolist():
                    found.choices[row] = [int(found.files[row])]
                    found.files[row] = AMBIGUOUS
        return found

    def _shared_tails(self, sought: Routed, starts: Ints) -> Iterator[tuple[int, NameHashes, Flags]]:
        """For none of the values' last folders, then one, and so on: their hashes, and which some folder ends in."""
        depths = sought.each(Route.depth)
        is_possible = np.ones(len(sought), bool)
        yield 0, starts, is_possible
        for tail in count(1):
            is_possible = is_possible & (depths >= tail)
            if not is_possible.any():
                return
            tails = sought.each(Route.tail_hash, tail) ^ starts
            is_possible &= np.isin(tails, self._tails(tail))
            yield tail, tails, is_possible

    def _tails(self, tail: int) -> NameHashes:
        """For each folder, a hash of its start and the last names of its path."""
        if tail not in self._folder_tails:
            hashes = np.array([tail_hash(folder, tail) for folder in self._files.folders], np.int64)
            self._folder_tails[tail] = hashes ^ self._files.starts
        return self._folder_tails[tail]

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

    def _namesakes(self, key_of: NameKey, tail: int, wanted: NameHashes) -> tuple[Ints, Ints, Flags]:
        """Pairs of a position in `wanted` and a file with that key; and which keys have more files than are given."""
        if (key_of, tail) not in self._indexes:
            keys = np.fromiter(map(hash, map(key_of, self._files.names())), np.int64, len(self._files))
            keys ^= self._tails(tail)[self._files.owners]
            files = keys.argsort(kind="stable").astype(np.int32)  # So that every run reports the same namesakes.
            if key_of is stem_of:
                files = files[self._files.is_right_kind[files]]
            self._indexes[key_of, tail] = keys[files], files
        keys, files = self._indexes[key_of, tail]
        starts, counts = runs_in(keys, wanted)
        owners, members = spread(starts, np.minimum(counts, _MAX_NAMESAKES))
        return owners, files[members].astype(np.intp), counts > _MAX_NAMESAKES

    def _fits(self, sought: Routed, values: Ints, files: Ints, tail: int) -> Ints:
        """A `Fit` for each pair of a value and a file, worked out once for each pair of their folders."""
        if not len(files) or not sought.each(Route.depth).any():
            return np.full(len(files), Fit.AGREES)
        folder_count = len(self._files.folders)
        pairs, pair_of = np.unique(
            sought.route_numbers[values] * folder_count + self._files.owners[files], return_inverse=True
        )
        routes, folders = np.divmod(pairs, folder_count)
        fits = [
            self._fit(route, folder, tail)
            for route, folder in zip(sought.routes(routes), folders.tolist(), strict=True)
        ]
        return np.array(fits, np.intp)[pair_of]


def _fit(files: SearchedFiles, route: Route, folder: int, tail: int) -> Fit:
    return fit_of(files.tree, route.head, files.folders[folder], tail, files.tops[folder], route.anchors)
