"""A dataset's root, which turns the paths below it into the addresses that are published, and back."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.storage.archives.urls import MEMBER_SCHEMES, member_url
from pipeline.storage.path_columns import surrounded


@dataclass(frozen=True)
class Root:
    address: str
    """Of a folder, or of the top of an archive, as in `zip://::/data/x.zip`."""

    @property
    def name(self) -> str:
        return self.address.rstrip("/").rpartition("/")[2]

    @cached_property
    def archive(self) -> str | None:
        url = member_url(self.address)
        return url.archive if url else None

    @cached_property
    def _tail(self) -> str:
        return f"::{self.archive}" if self.archive else ""

    @cached_property
    def _prefix(self) -> str:
        return self.address.removesuffix(self._tail) if self.archive else os.path.join(self.address, "")

    def address_of(self, path: str) -> str:
        return self._prefix + path + self._tail

    def addresses_of(self, paths: pa.Array) -> pa.Array:
        return surrounded(paths, self._prefix, self._tail)

    def path_of(self, address: str) -> str:
        """An address from elsewhere stays as it is. An inner archive's files lie beside it."""
        if not (url := member_url(address)):
            return address.removeprefix(self._prefix)
        if url.archive == self.archive:
            return url.path
        inner_archive = self.path_of(url.archive)
        if inner_archive == url.archive:
            return address
        return posixpath.join(posixpath.dirname(inner_archive), url.path)

    def paths_of(self, addresses: pa.Array | pa.ChunkedArray) -> pa.Array:
        texts = addresses.cast(pa.string())
        if any(pc.any(pc.starts_with(texts, scheme)).as_py() for scheme in MEMBER_SCHEMES):
            paths = _each(self.path_of, texts)
            return pa.chunked_array([paths]) if isinstance(texts, pa.ChunkedArray) else paths
        return without_prefix(texts, self._prefix)

    def addresses_one_by_one(self, paths: pa.Array) -> pa.Array:
        """For a root whose addresses do not all share one prefix."""
        return _each(self.address_of, paths)


def without_prefix(texts: pa.Array | pa.ChunkedArray, prefix: str) -> pa.Array:
    cut = pc.binary_replace_slice(texts, 0, len(prefix.encode()), "")
    return pc.if_else(pc.starts_with(texts, prefix), cut, texts)


def _each(convert: Callable[[str], str], texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pa.array((None if text is None else convert(text) for text in texts.to_pylist()), pa.string())
