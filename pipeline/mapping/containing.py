"""The `contains` search. A scan reads every file's name, so it answers many values, and the answers are kept."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import numpy.typing as npt

from pipeline.mapping.claims import Likeness, Table, positions_in, rank_of
from pipeline.mapping.searched_files import AMBIGUOUS, NOT_FOUND, Found, SearchedFiles
from pipeline.mapping.substrings import find_needles
from pipeline.storage.names import NameHashes, hashes_of
from pipeline.support.filenames import fold

_VALUES_A_SCAN = 900_000
_ANSWER = np.dtype([("file", np.int32), ("rank", np.int16), ("letters_after", np.int16)])


def in_portions(values_by_start: Iterable[tuple[str, list[str]]]) -> Iterator[dict[str, list[str]]]:
    """As many values at a time as memory allows, gathered by the folder that their search starts from."""
    portion: dict[str, list[str]] = defaultdict(list)
    count = 0
    for start, values in values_by_start:
        portion[start] += values
        count += len(values)
        if count >= _VALUES_A_SCAN:
            yield portion
            portion.clear()
            count = 0
    yield portion


class ContainsSearch:
    def __init__(self, files: SearchedFiles) -> None:
        self._files, self._lock = files, threading.Lock()
        self._asked: NameHashes = np.zeros(0, np.int64)
        """The values that have an answer, sorted."""
        self._answers: Table = np.zeros(0, _ANSWER)
        self._choices: dict[int, list[int]] = {}

    def find(self, values: Sequence[str]) -> Found:
        """The file whose name holds the value in any case, or else whose path below the searched folder does."""
        keys = hashes_of(values)
        distinct, distinct_of = np.unique(keys, return_inverse=True)  # Sorted questions walk the table once.
        with self._lock:
            places, is_known = positions_in(self._asked, distinct)
            if not is_known.all():
                self._answer(values, keys)
                places, _ = positions_in(self._asked, distinct)
            answers = self._answers[places][distinct_of]
        found = Found(len(values))
        found.files, found.ranks, found.letters_after = answers["file"], answers["rank"], answers["letters_after"]
        found.choices = {row: self._choices[keys[row]] for row in np.flatnonzero(found.files == AMBIGUOUS).tolist()}
        return found

    def prepare(self, values: Sequence[str]) -> None:
        """Answers values that will be asked later, in fewer scans than their batches would take."""
        with self._lock:
            self._answer(values, hashes_of(values))

    def _answer(self, values: Sequence[str], keys: NameHashes) -> None:
        keys, firsts = np.unique(keys, return_index=True)
        is_new = ~positions_in(self._asked, keys)[1]
        if not is_new.any():
            return
        keys = keys[is_new]
        # A NUL parts the texts, and no path has "//".
        found = self._scan((fold(values[at]).replace("\0", "//") for at in firsts[is_new]), len(keys))
        answers = np.zeros(len(keys), _ANSWER)
        answers["file"], answers["rank"], answers["letters_after"] = found.files, found.ranks, found.letters_after
        places = self._asked.searchsorted(keys)
        self._asked, self._answers = np.insert(self._asked, places, keys), np.insert(self._answers, places, answers)
        self._choices |= {int(keys[at]): files for at, files in found.choices.items()}

    def _scan(self, needles: Iterable[str], count: int) -> Found:
        found = Found(count)
        hits = find_needles(needles, map(fold, self._files.paths_below_starts()))
        name_lengths, suffix_lengths = (lengths[hits.texts] for lengths in self._lengths)
        is_only_suffix = hits.letters_after + hits.lengths <= suffix_lengths
        is_usable = self._files.is_right_kind[hits.texts] & ~is_only_suffix
        in_name = hits.letters_after < name_lengths
        for likeness, is_chosen in ((Likeness.PART_OF_NAME, in_name), (Likeness.PART_OF_FOLDER, ~in_name)):
            chosen = np.flatnonzero(is_chosen & is_usable & (found.files[hits.needles] == NOT_FOUND))
            pairs = hits.needles[chosen].astype(np.int64) * len(self._files) + hits.texts[chosen]
            chosen = chosen[np.unique(pairs, return_index=True)[1]]
            found.take(hits.needles[chosen], hits.texts[chosen], rank_of(likeness))
            found.letters_after[hits.needles[chosen]] = hits.letters_after[chosen]
        return found

    @cached_property
    def _lengths(self) -> tuple[npt.NDArray[np.int16], npt.NDArray[np.int16]]:
        """The letters in each file's folded name, and in its suffix with the dot."""
        names = np.fromiter(map(len, map(fold, self._files.names())), np.int16)
        dots = np.fromiter((fold(name).rfind(".") for name in self._files.names()), np.int16)
        return names, np.where(dots < 0, 0, names - dots)
