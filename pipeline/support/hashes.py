"""Millions of paths and texts are held as 64-bit hashes, and found again by sorting."""

from collections.abc import Callable, Iterable

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from pipeline.support.arrays import Flags

Hashes = npt.NDArray[np.uint64]
Positions = npt.NDArray[np.int32]

NO_VALUE = 0
"""The hash of a null or empty text."""
NOWHERE = -1
_HASHES_AT_ONCE = 1 << 18


def text_hashes(texts: Iterable[str | None]) -> Hashes:
    return np.array([xxh3_64_intdigest(text.encode()) if text else NO_VALUE for text in texts], np.uint64)


def column_hashes(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """As `text_hashes`, with no text decoded."""
    encoded = texts.cast(pa.binary()).fill_null(b"")
    hashes = np.fromiter(map(xxh3_64_intdigest, encoded.to_numpy(zero_copy_only=False)), np.uint64, len(texts))
    hashes[pc.equal(encoded, b"").to_numpy(zero_copy_only=False)] = NO_VALUE
    return hashes


def plain_hashes(texts: pa.Array | pa.ChunkedArray, plain: Callable[[str], str]) -> Hashes:
    """Of each text's plain form, which is made once for texts that repeat."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    encoded = texts.cast(pa.string()).fill_null("").dictionary_encode()
    hashes: Hashes = text_hashes(map(plain, encoded.dictionary.to_pylist()))[encoded.indices.to_numpy()]
    return hashes


class HashIndex:
    def __init__(self, hashes: Hashes) -> None:
        self._order = np.argsort(hashes, kind="stable").astype(np.int32)
        self._sorted = hashes[self._order]

    def find(self, wanted: Hashes) -> Positions:
        """The first position of each hash, or `NOWHERE`."""
        positions = np.full(len(wanted), NOWHERE, np.int32)
        if not len(self._sorted):
            return positions
        for start in range(0, len(wanted), _HASHES_AT_ONCE):
            order = start + wanted[start : start + _HASHES_AT_ONCE].argsort()  # Sorted questions walk the table once.
            some = wanted[order]
            places = np.searchsorted(self._sorted, some).clip(max=len(self._sorted) - 1)
            is_found = (self._sorted[places] == some) & (some != NO_VALUE)
            positions[order] = np.where(is_found, self._order[places], NOWHERE)
        return positions


def first_equal(hashes: Hashes) -> Positions:
    """For each hash, where it first occurs; `NOWHERE` for `NO_VALUE`."""
    return HashIndex(hashes).find(hashes)


def is_first(hashes: Hashes) -> Flags:
    flags: Flags = first_equal(hashes) == np.arange(len(hashes), dtype=np.int32)
    return flags


def mixed(*columns: npt.NDArray[np.integer]) -> Hashes:
    """One hash for each row of several columns. The steps are SplitMix64's, which spread each bit over all."""
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= column.astype(np.uint64, copy=False)
        hashes += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            hashes ^= hashes >> shift
            hashes *= np.uint64(factor)
        hashes ^= hashes >> 31
    return hashes
