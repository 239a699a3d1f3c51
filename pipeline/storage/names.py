"""The file names of one folder, kept small and asked about in bulk.

A Python set of five million names takes 600 MB, and each look-up misses the processor's cache several times.
Here the names are joined into a few long strings and found by their sorted 64-bit hashes. A missing name is taken
for present about once in 10^12 look-ups in a folder of that size; a present one is always found.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
import numpy.typing as npt

from pipeline.support.arrays import Flags
from pipeline.support.filenames import fold
from pipeline.support.hash_set import HashSet
from pipeline.support.stopping import stop_if_interrupted

NameHashes = npt.NDArray[np.int64]
"""Python's own, which are the quickest to get. They differ between processes, so none is ever stored."""
_CHUNK_NAMES = 4_096


def hashes_of(names: Sequence[str]) -> NameHashes:
    return np.fromiter(map(hash, names), np.int64, len(names))


def names_in(chunk: str) -> list[str]:
    stop_if_interrupted()
    return chunk.split("/")


class Names:
    def __init__(self, names: Iterable[str] = ()) -> None:
        remaining = iter(names)
        chunks = []
        while chunk := "/".join(islice(remaining, _CHUNK_NAMES)):
            chunks.append(chunk)
        self.chunks = tuple(chunks)  # The garbage collector stops visiting a tuple of strings.

    @classmethod
    def of_chunks(cls, chunks: Iterable[str]) -> "Names":
        """Each chunk is up to some thousands of names, joined by slashes."""
        names = cls.__new__(cls)
        names.chunks = tuple(filter(None, chunks))
        return names

    @classmethod
    def joined(cls, parts: Iterable["Names"]) -> "Names":
        return cls.of_chunks(chunk for part in parts for chunk in part.chunks)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(names_in, self.chunks))

    def __len__(self) -> int:
        return sum(chunk.count("/") + 1 for chunk in self.chunks)

    def __contains__(self, name: object) -> bool:
        return hash(name) in self._hashes

    def holds(self, hashes: NameHashes) -> Flags:
        return self._hashes.holds(hashes)

    @cached_property
    def _hashes(self) -> HashSet:
        return HashSet(np.fromiter(map(hash, self), np.int64))

    @cached_property
    def folded(self) -> "Names":
        if all(fold(chunk) == chunk for chunk in self.chunks):
            return self
        return Names.of_chunks(map(fold, self.chunks))

    def alike(self, folded: str) -> list[str]:
        """The names that fold to `folded`."""
        others = self.other_spellings(folded)
        return [folded, *others] if folded in self else others

    def other_spellings(self, folded: str) -> list[str]:
        """Those of them that folding changes."""
        return self._refolded.get(folded, [])

    @cached_property
    def _refolded(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, folded in zip(self, self.folded, strict=True):
            if name != folded:
                names.setdefault(folded, []).append(name)
        return names
