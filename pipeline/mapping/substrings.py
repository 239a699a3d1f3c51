"""Finds which of many texts hold which of many needles, in time that grows with their sum.

Every window of each needle length gets a rolling 64-bit hash (Rabin-Karp), a cache-sized piece at a time.
An Aho-Corasick automaton of 500,000 needles outgrows the cache, and its time then grows faster than its size.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
import numpy.typing as npt

from pipeline.readers.base import Ints

Words = npt.NDArray[np.uint64]
_BASE = 0x9E3779B97F4A7C15
_PIECE_TEXTS = 2_000


@lru_cache(maxsize=8)
def _powers(base: int, bits: int) -> Words:
    return np.full(1 << bits, base, np.uint64).cumprod()


class _Piece:
    """Texts end to end, each followed by a NUL."""

    def __init__(self, texts: Sequence[str]) -> None:
        data = np.frombuffer("\0".join([*texts, ""]).encode(), np.uint8)
        self.ends = np.flatnonzero(data == 0)
        bits = len(data).bit_length()
        self._sums = np.concatenate((np.zeros(1, np.uint64), (data * _powers(_BASE, bits)[: len(data)]).cumsum()))
        self._unshift = _powers(pow(_BASE, -1, 2**64), bits)[: len(data)] * np.uint64(_BASE)

    def windows(self, length: int) -> Words:
        hashes: Words = self._sums[length:] - self._sums[:-length]
        return hashes * self._unshift[: len(hashes)]

    def whole_texts(self) -> tuple[Words, Ints]:
        starts = np.concatenate(([0], self.ends[:-1] + 1))
        return (self._sums[self.ends] - self._sums[starts]) * self._unshift[starts], self.ends - starts


def _pieces(texts: Iterable[str]) -> Iterator[_Piece]:
    remaining = iter(texts)
    return map(_Piece, iter(lambda: list(islice(remaining, _PIECE_TEXTS)), []))


def find_needles(needles: Sequence[str], texts: Iterable[str]) -> tuple[Words, Words, Ints]:
    """A key for each needle; and for each time that a text holds one, that key and the text's position."""
    keys, lengths = map(np.concatenate, zip(*(piece.whole_texts() for piece in _pieces(needles)), strict=True))
    shift = np.uint64(64 - len(keys).bit_length() - 4)
    maybe = np.zeros(1 << 64 - int(shift), bool)  # Rules out most windows in one look-up.
    maybe[keys >> shift] = True
    wanted, sizes = np.sort(keys), np.unique(lengths).tolist()
    found, positions, before = [keys[:0]], [lengths[:0]], 0
    for piece in _pieces(texts):
        longest = np.diff(piece.ends, prepend=-1).max()
        for length in (size for size in sizes if size < longest):
            hashes = piece.windows(length)
            at = np.flatnonzero(maybe.take((hashes >> shift).view(np.int64)))
            at = at[hashes[at].argsort()]
            at = np.sort(at[wanted.take(wanted.searchsorted(hashes[at]), mode="clip") == hashes[at]])
            # A hash cannot tell a needle from itself with the NUL after it.
            text = piece.ends.searchsorted(at)
            inside = at + length <= piece.ends[text]
            found.append(hashes[at[inside]])
            positions.append(before + text[inside])
        before += len(piece.ends)
    return keys, np.concatenate(found), np.concatenate(positions)
