"""Holds decoded samples to be read again: in memory if they are few, and otherwise on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
"""A row for each instant, and a column for each channel."""

_MEMORY_BYTES = 32_000_000
_BLOCK_SAMPLES = 1 << 16


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.length = 0
        self.channels = 1
        self.dtype: np.dtype[Any] = np.dtype(np.float32)

    def append(self, samples: Samples) -> None:
        self.dtype, self.channels = samples.dtype, samples.shape[1]
        self._file.write(np.ascontiguousarray(samples).data)
        self.length += len(samples)

    def read(self, start: int, stop: int) -> Samples:
        width = self.dtype.itemsize * self.channels
        self._file.seek(start * width)
        return np.frombuffer(self._file.read((stop - start) * width), self.dtype).reshape(-1, self.channels)


class Stretch(NamedTuple):
    spool: Spool
    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def blocks(self) -> Iterator[Samples]:
        for at in range(self.start, self.stop, _BLOCK_SAMPLES):
            yield self.spool.read(at, min(at + _BLOCK_SAMPLES, self.stop))


@contextmanager
def spool_beside(target: Path) -> Iterator[Spool]:
    """Not in the system's folder for such files, which may be in memory."""
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(target.parent)) as file:
        yield Spool(file)
