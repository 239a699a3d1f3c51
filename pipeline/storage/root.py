"""A dataset's root, which turns the paths below it into the addresses that are published, and back."""

import os
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Root:
    address: str

    @cached_property
    def _prefix(self) -> str:
        return os.path.join(self.address, "")

    def address_of(self, path: str) -> str:
        return self._prefix + path

    def addresses_of(self, paths: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(self._prefix, paths, "")

    def path_of(self, address: str) -> str:
        """An address from elsewhere stays as it is."""
        return address.removeprefix(self._prefix)

    def paths_of(self, addresses: pa.Array | pa.ChunkedArray) -> pa.Array:
        return without_prefix(addresses.cast(pa.string()), self._prefix)


def without_prefix(texts: pa.Array | pa.ChunkedArray, prefix: str) -> pa.Array:
    cut = pc.binary_replace_slice(texts, 0, len(prefix.encode()), "")
    return pc.if_else(pc.starts_with(texts, prefix), cut, texts)
