"""A set of 64-bit hashes that is asked about many at once."""

from functools import cached_property

import numpy as np
import numpy.typing as npt

from pipeline.support.arrays import Flags, Ints

_COUNTED_AT_ONCE = 1 << 16


class HashSet:
    """The hashes are kept sorted. They must be evenly spread, since their first bits are to say nearly where they are.

    A binary search would miss the processor's cache more often as the set grows. This misses it twice.
    """

    def __init__(self, hashes: npt.NDArray[np.int64]) -> None:
        """Sorts the array in place, and keeps it."""
        hashes.sort()
        self.hashes = hashes
        self._bucket_bits = max(1, len(hashes).bit_length() - 1)

    def __len__(self) -> int:
        return len(self.hashes)

    def __contains__(self, wanted: int) -> bool:
        place = self.hashes.searchsorted(wanted)
        return bool(place < len(self) and self.hashes[place] == wanted)

    def holds(self, wanted: npt.NDArray[np.int64]) -> Flags:
        if not len(self):
            return np.zeros(len(wanted), bool)
        within = np.minimum(wanted, self.hashes[-1])  # So that no step goes past the end.
        places = self._bucket_starts.take(self._buckets_of(within)).astype(np.intp)
        behind = np.flatnonzero(self.hashes.take(places) < within)
        while len(behind):
            places[behind] += 1
            behind = behind.compress(self.hashes.take(places.take(behind)) < within.take(behind))
        is_held: Flags = self.hashes.take(places) == wanted
        return is_held

    def _buckets_of(self, hashes: npt.NDArray[np.int64]) -> Ints:
        """Their first bits, counted from 0 for the most negative."""
        return (hashes >> (64 - self._bucket_bits)) + (1 << (self._bucket_bits - 1))

    @cached_property
    def _bucket_starts(self) -> npt.NDArray[np.int32]:
        starts = np.zeros((1 << self._bucket_bits) + 1, np.int32)
        for first in range(0, len(self), _COUNTED_AT_ONCE):
            buckets = self._buckets_of(self.hashes[first : first + _COUNTED_AT_ONCE])
            sizes = np.bincount(buckets - buckets[0])
            starts[buckets[0] + 1 : buckets[-1] + 2] += sizes  # Each adds to the start of the next.
        return starts.cumsum(dtype=np.int32, out=starts)
