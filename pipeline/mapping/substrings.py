"""Finds which of many texts hold which of many needles, in time that grows with their sum.

Every window of each needle length gets a rolling 64-bit hash (Rabin-Karp), a cache-sized piece at a time, and a window
whose hash is a needle's is then compared with that needle. An Aho-Corasick automaton of 500,000 needles outgrows the
cache, and its time then grows faster than its size.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from pipeline.support.arrays import Flags, Ints, runs_in, spread
from pipeline.support.hashes import Positions, mixed
from pipeline.support.settings import cores
from pipeline.support.threads import in_threads

Words = npt.NDArray[np.uint64]
Letters = npt.NDArray[np.uint32]
Rows = npt.NDArray[np.int32]
_BASE = 0x9E3779B97F4A7C15
_MAX_THREADS = 4


class Texts(NamedTuple):
    """Some thousands of texts. A needle is found only in the texts of its own group."""

    joined: str
    """Each is followed by a NUL."""
    groups: Positions


class Occurrences(NamedTuple):
    """For each time that a text holds a needle: which needle, which text, and the letters in and after the match."""

    needles: Positions
    texts: Positions
    lengths: Positions
    letters_after: Positions


_NOTHING = np.zeros((len(Occurrences._fields), 0), np.int32)


@lru_cache(maxsize=8)
def _powers(base: int, bits: int) -> Words:
    return np.full(1 << bits, base, np.uint64).cumprod()


class _Piece:
    def __init__(self, texts: Texts) -> None:
        self.letters, self.groups = np.frombuffer(texts.joined.encode("utf-32-le"), np.uint32), texts.groups
        self.ends = np.flatnonzero(self.letters == 0)
        self.lengths = np.diff(self.ends, prepend=-1) - 1
        size = len(self.letters)
        weighted = self.letters * _powers(_BASE, size.bit_length())[:size]
        weighted *= (mixed(self.groups) | 1).repeat(self.lengths + 1)  # So one text has another hash in each group.
        self._sums = np.concatenate((np.zeros(1, np.uint64), weighted.cumsum()))
        self._unshift = _powers(pow(_BASE, -1, 2**64), size.bit_length())[:size] * np.uint64(_BASE)

    def window_hashes(self, length: int) -> Words:
        hashes: Words = self._sums[length:] - self._sums[:-length]
        return hashes * self._unshift[: len(hashes)]

    def text_hashes(self) -> Words:
        starts = self.ends - self.lengths
        hashes: Words = self._sums[self.ends] - self._sums[starts]
        hashes *= self._unshift[starts]
        return hashes


def _narrowed(numbers: npt.NDArray[np.integer]) -> npt.NDArray[np.unsignedinteger]:
    """Most letters, lengths and groups need one byte."""
    return numbers.astype(np.min_scalar_type(numbers.max()))


class _Needles:
    def __init__(self, needles: Iterable[Texts]) -> None:
        parts = [
            (piece.text_hashes(), *map(_narrowed, (piece.lengths, piece.groups, piece.letters)))
            for piece in map(_Piece, needles)
        ]
        hashes, self.lengths, self._groups, self._letters = map(np.concatenate, zip(*parts, strict=True))
        del parts
        self._distinct_lengths = np.unique(self.lengths[self.lengths > 0])
        self._ends = _narrowed(self.lengths.cumsum(dtype=np.intp))
        """In `_letters`, leaving out the NUL after each earlier needle."""
        self._order = hashes.argsort().astype(np.int32)
        hashes.sort()
        self._hashes = hashes
        # A Bloom filter: a hash's high bits choose a word, and its low ones are set there. Most windows fail it.
        bits = len(hashes).bit_length()
        self._shift = np.uint64(64 - bits)
        self._filter = np.zeros(1 << bits, np.uint32)
        np.bitwise_or.at(self._filter, self._slots(hashes), hashes.astype(np.uint32))

    def _slots(self, hashes: Words) -> Ints:
        return (hashes >> self._shift).view(np.int64)

    def find_all(self, texts: Texts) -> tuple[int, Rows]:
        """How many texts these are, and their `Occurrences` as the rows of one array."""
        piece, found = _Piece(texts), [_NOTHING]
        for length in self._distinct_lengths[self._distinct_lengths <= piece.lengths.max()].tolist():
            needles, places = self._find(piece, length)
            owners = piece.ends.searchsorted(places)
            after = piece.ends[owners] - places - length
            hits = np.array([needles, owners, self.lengths[needles], after], np.int32)
            found.append(hits[:, self._groups[needles] == piece.groups[owners]])
        return len(piece.ends), np.concatenate(found, axis=1)

    def _find(self, piece: _Piece, length: int) -> tuple[Ints, Ints]:
        """The needles of this length that the piece holds, and where each starts."""
        hashes = piece.window_hashes(length)
        places = np.flatnonzero(hashes.astype(np.uint32) & ~self._filter.take(self._slots(hashes)) == 0)
        owners, members = spread(*runs_in(self._hashes, hashes[places]))
        needles, places = self._order[members], places[owners]
        fits = self.lengths[needles] == length
        needles, places = needles[fits], places[fits]

        steps, starts = np.arange(length), needles + self._ends[needles].astype(np.intp) - length
        found = piece.letters[places[:, None] + steps]
        is_same = (found == self._letters[starts[:, None] + steps]).all(axis=1)
        stands_apart = _stands_apart(piece.letters[places - 1], found, piece.letters[places + length])
        return needles[is_same & stands_apart], places[is_same & stands_apart]


def _stands_apart(before: Letters, found: Letters, after: Letters) -> Flags:
    """False where a match cuts a run of digits (1 in 10) or the name of a folder (bert/1 in albert/1)."""

    def is_digit(letters: Letters) -> Flags:
        return np.char.isdecimal(letters.view("U1"))

    cuts_number = (is_digit(before) & is_digit(found[:, 0])) | (is_digit(found[:, -1]) & is_digit(after))
    slashes = found == ord("/")
    cuts_folder = slashes.any(axis=1) & ~slashes[:, 0] & np.char.isalnum(before.view("U1"))
    is_cut: Flags = cuts_number | cuts_folder
    return ~is_cut


def find_needles(needles: Iterable[Texts], texts: Iterable[Texts]) -> Iterator[Occurrences]:
    """For each piece of the texts. There must be a needle. An empty one is found nowhere."""
    texts_before = 0
    for count, hits in in_threads(_Needles(needles).find_all, texts, min(cores(), _MAX_THREADS)):
        hits[Occurrences._fields.index("texts")] += texts_before
        yield Occurrences(*hits)
        texts_before += count
