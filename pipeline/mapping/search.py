"""The `exact` and `contains` searches, over the files below a folder. Neither compares each name to each file."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.mapping.claims import Likeness, Mask, rank_of
from pipeline.mapping.folders import Fit, fit_of
from pipeline.mapping.substrings import find_needles, spread
from pipeline.readers.base import Ints
from pipeline.storage.names import Hashes, Names, hashes_of
from pipeline.storage.path_columns import folders_of
from pipeline.storage.tree import Tree
from pipeline.support.filenames import AUDIO_SUFFIXES, fold, is_litter, is_text, stem_of

NOT_FOUND, AMBIGUOUS = -1, -2
MAX_SHOWN = 3
_MAX_NAMESAKES = 8
_AUDIO_ENDINGS = tuple(AUDIO_SUFFIXES)
NameKey = Callable[[str], str]


class Found:
    """For each value, its file as a position in `Search.paths`, and how well it names that file."""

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


class Search:
    def __init__(
        self, tree: Tree, folders: Sequence[str], extension: str | None, strict: bool, audio: bool | None = None
    ) -> None:
        """With an `extension`, only files that have it are searched.

        Without one, `audio` says whether a part of a name, such as a stem, may find only audio or only other files.
        """
        self._tree, self._strict = tree, strict
        self._audio = None if extension else audio
        self._folders: list[str] = []
        self._starts: list[str] = []
        self._files: list[Names] = []
        ending = (extension or "").lower()
        for start in folders:
            for path, folder in tree.walk(start):
                names = [name for name in folder.files if name.lower().endswith(ending) and not is_litter(name)]
                if not is_text(path + "".join(names)):
                    names = [name for name in names if is_text(path + name)]
                if names:
                    self._folders.append(path)
                    self._starts.append(start)
                    self._files.append(Names(names))
        self._owners = np.repeat(np.arange(len(self._files), dtype=np.int32), [len(names) for names in self._files])
        self._indexes: dict[tuple[NameKey, int], tuple[Hashes, Ints]] = {}

    def _names(self) -> Iterator[str]:
        return chain.from_iterable(self._files)

    @cached_property
    def paths(self) -> pa.Array:
        folders = pa.array(self._folders, pa.large_string()).take(self._owners)
        names = pa.array(self._names(), pa.large_string(), size=len(self._owners))
        return pc.binary_join_element_wise(folders, names, pa.scalar("", pa.large_string()))

    @cached_property
    def _is_right_kind(self) -> Mask:
        if self._audio is None:
            return np.ones(len(self._owners), bool)
        is_audio = np.fromiter((name.lower().endswith(_AUDIO_ENDINGS) for name in self._names()), bool)
        return is_audio if self._audio else ~is_audio

    def exact(self, values: Sequence[str], extension: str | None = None, anchors: Sequence[str] = ("",)) -> Found:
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
        return [folders_of(fold(folder)) for folder in self._folders]

    def _tails(self, tail: int) -> Hashes:
        return _tail_hashes(self._folded_folders, tail)

    def _namesakes(self, key_of: NameKey, tail: int, wanted: Hashes) -> tuple[Ints, Ints, Mask]:
        """Pairs of a position in `wanted` and a file with that key; and which keys have more files than are given."""
        if (key_of, tail) not in self._indexes:
            keys = np.fromiter(map(hash, map(key_of, self._names())), np.int64) ^ self._tails(tail)[self._owners]
            files = keys.argsort()
            if key_of is stem_of:
                files = files[self._is_right_kind[files]]
            self._indexes[key_of, tail] = keys[files], files
        keys, files = self._indexes[key_of, tail]
        order = wanted.argsort()  # Sorted questions walk the table once.
        starts, stops = np.empty((2, len(wanted)), np.intp)
        starts[order], stops[order] = keys.searchsorted(wanted[order]), keys.searchsorted(wanted[order], "right")
        owners, members = spread(starts, np.minimum(stops - starts, _MAX_NAMESAKES))
        return owners, files[members], stops - starts > _MAX_NAMESAKES

    def _fits(self, heads: list[str], head_of: Ints, files: Ints, tail: int, anchors: Sequence[str]) -> Ints:
        """A `Fit` for each pair of a value and a file, worked out once for each pair of their folders."""
        if heads == [""]:
            return np.full(len(files), Fit.AGREES)
        count = len(self._folders)
        pairs, pair_of = np.unique(head_of.astype(np.int64) * count + self._owners[files], return_inverse=True)
        fits = []
        for pair in pairs.tolist():
            head, folder = divmod(pair, count)
            fits.append(fit_of(self._tree, heads[head], self._folders[folder], tail, self._starts[folder], anchors))
        return np.array(fits, np.intp)[pair_of]

    def contains(self, values: Sequence[str]) -> Found:
        """The file whose name holds the value in any case, or else whose path below the searched folder does."""
        found = Found(len(values))
        # A NUL parts the texts, and no path has "//".
        encoded = pa.array([fold(value).replace("\0", "//") for value in values], pa.large_string()).dictionary_encode()
        needles, needle_of = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        hits = find_needles(needles, self._folded_paths())
        name_lengths, suffix_lengths = (lengths[hits.texts] for lengths in self._lengths)
        is_only_suffix = (
            hits.letters_after + pc.utf8_length(encoded.dictionary).to_numpy()[hits.needles] <= suffix_lengths
        )
        is_usable = self._is_right_kind[hits.texts] & ~is_only_suffix
        in_name = hits.letters_after < name_lengths
        for likeness, is_chosen in ((Likeness.PART_OF_NAME, in_name), (Likeness.PART_OF_FOLDER, ~in_name)):
            chosen = np.flatnonzero(is_chosen & is_usable & (found.files[hits.needles] == NOT_FOUND))
            pairs = hits.needles[chosen] * len(self._owners) + hits.texts[chosen]
            chosen = chosen[np.unique(pairs, return_index=True)[1]]
            found.take(hits.needles[chosen], hits.texts[chosen], rank_of(likeness))
            found.letters_after[hits.needles[chosen]] = hits.letters_after[chosen]
        # So far a position was a needle's. Values that repeat share one.
        found.files, found.ranks = found.files[needle_of], found.ranks[needle_of]
        found.letters_after = found.letters_after[needle_of]
        found.choices = {
            row: found.choices[needle_of[row]] for row in np.flatnonzero(found.files == AMBIGUOUS).tolist()
        }
        return found

    def _folded_paths(self) -> Iterator[str]:
        for folder, start, names in zip(self._folders, self._starts, self._files, strict=True):
            yield from map(fold(folder[len(start) :]).__add__, names.folded)

    @cached_property
    def _lengths(self) -> tuple[Ints, Ints]:
        """The letters in each file's folded name, and in its suffix with the dot."""
        names = pa.array(chain.from_iterable(names.folded for names in self._files), pa.large_string())
        before_dot = pc.find_substring(pc.utf8_reverse(names), ".")
        return pc.utf8_length(names).to_numpy().astype(np.int16), before_dot.to_numpy().astype(np.int16) + 1


def _tail_hashes(paths: Sequence[list[str]], tail: int) -> Hashes:
    """A hash of the last `tail` folders of each path."""
    if not tail:
        return np.zeros(len(paths), np.int64)
    return hashes_of(["/".join(folders[-tail:]) + "/" for folders in paths])
