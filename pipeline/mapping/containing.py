"""The `contains` search. A scan reads every file's name, so it answers many values, and the answers are kept."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import numpy.typing as npt

from pipeline.mapping.claims import Likeness, Table, rank_of
from pipeline.mapping.searched_files import AMBIGUOUS, MAX_SHOWN, NOT_FOUND, Found, SearchedFiles
from pipeline.mapping.substrings import Texts, find_needles
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.support.arrays import Flags, Ints, positions_in
from pipeline.support.filenames import fold
from pipeline.support.hashes import Positions

_ANSWER = np.dtype([("file", np.int32), ("rank", np.int16), ("letters_after", np.int16)])
_NEEDLES_AT_ONCE = 2_000


class ContainsSearch:
    """A value comes with the number of its start."""

    def __init__(self, files: SearchedFiles) -> None:
        self._files, self._lock = files, threading.Lock()
        self._asked: NameHashes = np.zeros(0, np.int64)
        """The keys of the values that have an answer, sorted."""
        self._answers: Table = np.zeros(0, _ANSWER)
        self._choices: dict[int, list[int]] = {}
        self._waiting: deque[tuple[NameHashes, Texts]] = deque()

    def find(self, values: Sequence[str], starts: Ints) -> Found:
        """The file whose name holds the value in any case, or else whose path below the searched folder does."""
        keys = hashes_of(values) ^ starts
        distinct, distinct_of = np.unique(keys, return_inverse=True)  # Sorted questions walk the table once.
        with self._lock:
            places, is_known = positions_in(self._asked, distinct)
            if not is_known.all():
                self._queue(values, starts, keys)
                self._answer_waiting()
                places, _ = positions_in(self._asked, distinct)
            answers = self._answers[places][distinct_of]
        found = Found(len(values))
        found.files, found.ranks, found.letters_after = answers["file"], answers["rank"], answers["letters_after"]
        found.choices = {row: self._choices[keys[row]] for row in np.flatnonzero(found.files == AMBIGUOUS).tolist()}
        return found

    def expect(self, values: Sequence[str], starts: Ints) -> None:
        """Has the next scan answer these values too."""
        with self._lock:
            self._queue(values, starts, hashes_of(values) ^ starts)

    def _queue(self, values: Sequence[str], starts: Ints, keys: NameHashes) -> None:
        distinct, firsts = np.unique(keys, return_index=True)
        new = firsts[~positions_in(self._asked, distinct)[1]]
        for first in range(0, len(new), _NEEDLES_AT_ONCE):
            some = new[first : first + _NEEDLES_AT_ONCE]
            # A NUL ends each text, and no path has "//".
            needles = "".join([fold(values[at]).replace("\0", "//") + "\0" for at in some.tolist()])
            self._waiting.append((keys[some], Texts(needles, starts[some].astype(np.int32))))

    def _answer_waiting(self) -> None:
        keys = np.concatenate([keys for keys, _ in self._waiting])
        is_wanted = _one_of_each(keys)  # Several batches may have a value.
        keys = keys[is_wanted]
        best = self._scan(self._take_waiting(is_wanted), len(keys))
        self._choices |= {int(keys[at]): files for at, files in best.choices()}
        self._asked, self._answers = np.append(self._asked, keys), np.append(self._answers, best.answers())
        del keys, best
        self._answers = self._answers[self._asked.argsort()]
        self._asked.sort()

    def _take_waiting(self, is_wanted: Flags) -> Iterator[Texts]:
        while self._waiting:
            _, (needles, starts) = self._waiting.popleft()
            own, is_wanted = is_wanted[: len(starts)], is_wanted[len(starts) :]
            if own.any():
                yield Texts("\0".join([*compress(needles.split("\0"), own.tolist()), ""]), starts[own])

    def _scan(self, needles: Iterable[Texts], count: int) -> "_BestFiles":
        texts = (Texts(fold(paths), starts) for paths, starts in self._files.paths_below_starts())
        best = _BestFiles(count)
        for hits in find_needles(needles, texts):
            name_lengths, suffix_lengths = (lengths[hits.texts] for lengths in self._lengths)
            is_only_suffix = hits.letters_after + hits.lengths <= suffix_lengths
            is_usable = self._files.is_right_kind[hits.texts] & ~is_only_suffix
            in_name = hits.letters_after < name_lengths
            for likeness, is_chosen in ((Likeness.PART_OF_NAME, in_name), (Likeness.PART_OF_FOLDER, ~in_name)):
                chosen = np.flatnonzero(is_chosen & is_usable)
                pairs = hits.needles[chosen].astype(np.int64) * len(self._files) + hits.texts[chosen]
                chosen = chosen[np.unique(pairs, return_index=True)[1]]
                best.offer(hits.needles[chosen], hits.texts[chosen], hits.letters_after[chosen], rank_of(likeness))
        return best

    @cached_property
    def _lengths(self) -> tuple[npt.NDArray[np.int16], npt.NDArray[np.int16]]:
        """The letters in each file's folded name, and in its suffix with the dot."""
        names = np.fromiter(map(len, map(fold, self._files.names())), np.int16)
        dots = np.fromiter((fold(name).rfind(".") for name in self._files.names()), np.int16)
        return names, np.where(dots < 0, 0, names - dots)


class _BestFiles:
    """For each value of a scan, its first few files of the best rank so far."""

    def __init__(self, count: int) -> None:
        self._files = np.zeros((MAX_SHOWN + 1, count), np.int32)  # Rows that are never written take no memory.
        self._counts = np.zeros(count, np.int8)
        self._ranks = np.full(count, np.iinfo(np.int16).max, np.int16)
        self._letters_after = np.zeros(count, np.int16)

    def offer(self, values: Positions, files: Positions, letters_after: Positions, rank: int) -> None:
        """Pairs of a value and a file, in the order of the values. No pair comes twice."""
        improved = values[rank < self._ranks[values]]
        self._ranks[improved], self._counts[improved] = rank, 0
        places = self._counts[values] + np.arange(len(values)) - values.searchsorted(values)
        is_kept = (self._ranks[values] == rank) & (places <= MAX_SHOWN)
        values, places = values[is_kept], places[is_kept]
        self._files[places, values], self._letters_after[values] = files[is_kept], letters_after[is_kept]
        np.maximum.at(self._counts, values, places.astype(np.int8) + 1)

    def answers(self) -> Table:
        answers = np.zeros(len(self._counts), _ANSWER)
        answers["file"], answers["rank"], answers["letters_after"] = self._files[0], self._ranks, self._letters_after
        answers["file"][self._counts == 0] = NOT_FOUND
        answers["file"][self._counts > 1] = AMBIGUOUS
        return answers

    def choices(self) -> Iterator[tuple[int, list[int]]]:
        """Each ambiguous value, with some of its files."""
        for value in np.flatnonzero(self._counts > 1).tolist():
            yield value, self._files[: self._counts[value], value].tolist()


def _one_of_each(keys: NameHashes) -> Flags:
    """Not `is_first`, which takes a key of 0 for no value. Here the empty value has that key, and needs an answer."""
    order, is_chosen = keys.argsort(), np.ones(len(keys), bool)
    in_order = keys[order]
    is_chosen[order[1:][in_order[1:] == in_order[:-1]]] = False
    return is_chosen
