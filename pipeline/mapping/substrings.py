"""Finds which of many texts hold which of many needles, in time that grows with their sum.

Every window of each needle length gets a rolling 64-bit hash (Rabin-Karp), a cache-sized piece at a time, and a window
whose hash is a needle's is then compared with that needle. An Aho-Corasick automaton of 500,000 needles outgrows the
cache, and its time then grows faster than its size.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from pipeline.support.arrays import Flags, Ints
from pipeline.support.settings import cores
from pipeline.support.threads import in_threads

Words = npt.NDArray[np.uint64]
Letters = npt.NDArray[np.uint32]
Rows = npt.NDArray[np.int32]
_BASE = 0x9E3779B97F4A7C15
_STIR = np.uint64(0xBF58476D1CE4E5B9)
_PIECE_TEXTS = 2_000
_MAX_THREADS = 4


class Occurrences(NamedTuple):
    """For each time that a text holds a needle: which needle, which text, and the letters in and after the match."""

    needles: Ints
    texts: Ints
    lengths: Ints
    letters_after: Ints


_NOTHING = np.zeros((len(Occurrences._fields), 0), np.int32)


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Spells out ranges: starts [5, 9] and counts [2, 1] give the owners [0, 0, 1] and the members [5, 6, 9]."""
    owners = np.repeat(np.arange(len(starts)), counts)
    firsts = counts.cumsum() - counts
    return owners, starts[owners] + np.arange(len(owners)) - firsts[owners]


@lru_cache(maxsize=8)
def _powers(base: int, bits: int) -> Words:
    return np.full(1 << bits, base, np.uint64).cumprod()


class _Piece:
    """Texts end to end, each followed by a NUL."""

    def __init__(self, texts: str) -> None:
        self.letters = np.frombuffer(texts.encode("utf-32-le"), np.uint32)
        self.ends = np.flatnonzero(self.letters == 0)
        self.lengths = np.diff(self.ends, prepend=-1) - 1
        size = len(self.letters)
        weighted = self.letters * _powers(_BASE, size.bit_length())[:size]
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


def _pieces(texts: Iterable[str]) -> Iterator[_Piece]:
    remaining = iter(texts)
    while some := list(islice(remaining, _PIECE_TEXTS)):
        yield _Piece("\0".join([*some, ""]))


def _narrowed(letters: Letters) -> npt.NDArray[np.unsignedinteger]:
    """Most names need one byte a letter."""
    return letters.astype(np.min_scalar_type(letters.max()))


class _Needles:
    def __init__(self, needles: Iterable[str]) -> None:
        parts = [(piece.text_hashes(), piece.lengths, _narrowed(piece.letters)) for piece in _pieces(needles)]
        hashes, self.lengths, self._letters = map(np.concatenate, zip(*parts, strict=True))
        del parts
        self._distinct_lengths = np.unique(self.lengths[self.lengths > 0])
        self._starts = (self.lengths + 1).cumsum() - self.lengths - 1
        self._order = hashes.argsort().astype(np.int32)
        self._hashes = hashes[self._order]
        bits = len(hashes).bit_length() + 4
        self._shift = np.uint64(64 - bits)
        self._maybe = np.zeros(1 << bits, bool)  # A Bloom filter, which rules out most windows in two look-ups.
        self._maybe[self._slots(hashes)] = True
        self._maybe[self._slots(hashes * _STIR)] = True

    def _slots(self, hashes: Words) -> Ints:
        return (hashes >> self._shift).view(np.int64)

    def find_all(self, texts: str) -> tuple[int, Rows]:
        """How many texts these are, and their `Occurrences` as the rows of one array."""
        piece, found = _Piece(texts), [_NOTHING]
        for length in self._distinct_lengths[self._distinct_lengths <= piece.lengths.max()].tolist():
            needles, places = self._find(piece, length)
            owners = piece.ends.searchsorted(places)
            after = piece.ends[owners] - places - length
            found.append(np.array([needles, owners, self.lengths[needles], after], np.int32))
        return len(piece.ends), np.concatenate(found, axis=1)

    def _find(self, piece: _Piece, length: int) -> tuple[Ints, Ints]:
        """The needles of this length that the piece holds, and where each starts."""
        hashes = piece.window_hashes(length)
        places = np.flatnonzero(self._maybe.take(self._slots(hashes)))
        places = places[self._maybe.take(self._slots(hashes[places] * _STIR))]
        places = places[hashes[places].argsort()]  # Sorted questions walk the table once.
        firsts = self._hashes.searchsorted(hashes[places])
        is_hit = self._hashes.take(firsts, mode="clip") == hashes[places]
        places, firsts = places[is_hit], firsts[is_hit]
        owners, members = spread(firsts, self._hashes.searchsorted(hashes[places], "right") - firsts)
        needles, places = self._order[members], places[owners]
        fits = self.lengths[needles] == length
        needles, places = needles[fits], places[fits]

        steps = np.arange(length)
        found = piece.letters[places[:, None] + steps]
        is_same = (found == self._letters[self._starts[needles, None] + steps]).all(axis=1)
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


def find_needles(needles: Iterable[str], texts: Iterable[str]) -> Occurrences:
    """`texts` come some thousands at a time, each followed by a NUL.

    There must be a needle, and none may hold a NUL. An empty one is found nowhere.
    """
    found = [_NOTHING]
    texts_before = 0
    for count, hits in in_threads(_Needles(needles).find_all, texts, min(cores(), _MAX_THREADS)):
        hits[Occurrences._fields.index("texts")] += texts_before
        found.append(hits)
        texts_before += count
    return Occurrences(*np.concatenate(found, axis=1))
