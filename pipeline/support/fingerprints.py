"""Short digests of values, and of the stamps of many files."""

import hashlib
import os
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.support.stamps import Stamp


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Stamped(NamedTuple):
    """Many paths and their stamps, in a tenth of the memory that a dict of them takes."""

    paths: bytes
    """Each is ended by a NUL."""
    hashes: bytes
    """Of the stamps. Hashes of integers are the same in every process."""

    @classmethod
    def of(cls, paths: Iterable[str], stamps: Iterable[Stamp]) -> "Stamped":
        return cls(encode_paths(paths), array("q", map(hash, stamps)).tobytes())


def encode_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join([*paths, ""]))


def digest_stamps(parts: Iterable[Stamped]) -> str:
    """The same however the paths are cut into parts."""
    paths, hashes = hashlib.sha256(), hashlib.sha256()
    for part in parts:
        paths.update(part.paths)
        hashes.update(part.hashes)
    return digest(paths.digest(), hashes.digest())
